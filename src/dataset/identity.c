#include "dataset/identity.h"

#include "codec/checksum.h"
#include "format_api/lineage.h"

batten_status bt_identify_file_rows(bt_term_finder *file, bt_span rows, bt_identity *out,
                                    batten_error *err) {
    const bt_reader *reader = file->snapshot->reader;
    *out = (bt_identity){.rows = rows};
    BT_TRY(bt_digest_rows(file->snapshot, rows, &out->digest, err));
    if (rows.count == 0) return BATTEN_OK;
    /* All of another library's rows have one digest, so their term needs no second reading. */
    uint64_t fingerprint;
    bool has_checksums;
    int64_t last = bt_span_end(rows) - 1;
    BT_TRY(reader->ops->fingerprint(reader, bt_reader_batch_of(reader, last), &fingerprint,
                                    &has_checksums, err));
    if (has_checksums) return bt_find_term(file, last, &out->term, err);
    out->term = bt_term_of_hash(out->digest);
    return BATTEN_OK;
}

batten_status bt_identify_file(const bt_snapshot *snapshot, bt_identity *out, batten_error *err) {
    bt_term_finder file = {snapshot};
    bt_span rows = {0, bt_reader_rows(snapshot->reader)};
    batten_status status = bt_identify_file_rows(&file, rows, out, err);
    bt_vec_free(&file.terms.runs);
    return status;
}

static batten_status follow_history(const bt_snapshot *snapshot, bt_position *position,
                                    bt_vec *dropped, batten_error *err) {
    bt_vec history = {0};
    batten_status status = bt_reader_history(snapshot->reader, &history, err);
    if (status == BATTEN_OK)
        status = bt_history_follow(bt_vec_bytes(&history), position, dropped, err);
    bt_vec_free(&history);
    return status;
}

batten_status bt_find_position(bt_term_finder *file, bt_position *position, bool *is_found,
                               batten_error *err) {
    *is_found = position->rows == 0;
    if (*is_found || position->term == BT_NO_TERM) return BATTEN_OK;
    BT_TRY(follow_history(file->snapshot, position, NULL, err));
    uint64_t term = BT_NO_TERM;
    if (position->rows > 0 && position->rows <= bt_reader_rows(file->snapshot->reader))
        BT_TRY(bt_find_term(file, position->rows - 1, &term, err));
    *is_found = position->rows == 0 || (term != BT_NO_TERM && term == position->term);
    return BATTEN_OK;
}

/* The digest is tried first, since it takes time only for the batches that hold the rows. */
batten_status bt_check_file_rows(const bt_snapshot *snapshot, const bt_identity *identity,
                                 batten_error *err) {
    const char *path = snapshot->reader->source->file->path;
    int64_t end = bt_span_end(identity->rows);
    if (bt_reader_rows(snapshot->reader) < end)
        return bt_stale(path, "it has fewer rows than it had", err);
    uint64_t digest;
    BT_TRY(bt_digest_rows(snapshot, identity->rows, &digest, err));
    if (digest == identity->digest) return BATTEN_OK;

    bt_term_finder file = {snapshot};
    bt_position position = {end, identity->term};
    bool is_found;
    batten_status status = bt_find_position(&file, &position, &is_found, err);
    bt_vec_free(&file.terms.runs);
    BT_TRY(status);
    if (!is_found) return bt_stale(path, "its rows were replaced", err);
    return position.rows == end ? BATTEN_OK : bt_stale(path, "some of its rows were removed", err);
}

batten_status bt_check_file_columns(const bt_snapshot *snapshot, const bt_identity *identity,
                                    const batten_schema *columns, batten_error *err) {
    bt_position position = {bt_span_end(identity->rows), identity->term};
    bt_vec dropped = {0};
    batten_status status = follow_history(snapshot, &position, &dropped, err);
    for (size_t at = 0; status == BATTEN_OK && at < dropped.size;) {
        const char *name = (const char *)dropped.data + at;
        at += strlen(name) + 1;
        if (bt_find_child(columns, name, 0) == SIZE_MAX) continue;
        status = bt_fail(err, BATTEN_STALE,
                         "%s: its column '%s' was dropped; open it again to read what is there now",
                         snapshot->reader->source->file->path, name);
    }
    bt_vec_free(&dropped);
    return status;
}

/* A partition's values are in its path, and not in its parts. */
static batten_bytes partition_of(const bt_listing *listing, const bt_part *part) {
    size_t size =
        listing->manifest->partition_by ? (size_t)(bt_path_name(part->file) - part->file) : 0;
    return (batten_bytes){(const uint8_t *)part->file, size};
}

static uint64_t digest_segments(const bt_listing *listing, bt_span rows) {
    uint64_t digest = 0;
    if (rows.count == 0) return digest;
    const bt_segment *last = bt_manifest_segment_of(listing->manifest, bt_span_end(rows) - 1);
    for (const bt_segment *at = bt_manifest_segment_of(listing->manifest, rows.start); at <= last;
         at++) {
        bt_segment segment = *at;
        digest = bt_digest_mix(digest, (uint64_t)segment.first_row, (uint64_t)segment.rows);
        digest = bt_hash(segment.part->sha256, BT_SHA256_SIZE, digest);
        batten_bytes partition = partition_of(listing, segment.part);
        if (partition.size > 0)
            digest = bt_hash(partition.data, partition.size, digest + (uint64_t)segment.part_row);
    }
    return digest;
}

static uint64_t last_term(const bt_listing *listing, bt_span rows) {
    return rows.count > 0 ? bt_manifest_term_of(listing->manifest, bt_span_end(rows) - 1)
                          : BT_NO_TERM;
}

bt_identity bt_identify_folder_rows(const bt_listing *listing, bt_span rows) {
    return (bt_identity){rows, last_term(listing, rows), digest_segments(listing, rows),
                         bt_manifest_columns_term(listing->manifest),
                         (uint64_t)(listing->manifest->last.column_drop + 1)};
}

batten_status bt_check_folder_rows(const bt_listing *listing, const char *path,
                                   const bt_identity *identity, batten_error *err) {
    const bt_manifest *manifest = listing->manifest;
    if (bt_span_end(identity->rows) > manifest->rows)
        return bt_stale(path, "it has fewer rows than it had", err);
    if (identity->term != BT_NO_TERM && identity->term == last_term(listing, identity->rows) &&
        bt_manifest_keeps_columns(manifest, identity->columns_term)) {
        return BATTEN_OK;
    }
    if (identity->column_drops < (uint64_t)(manifest->last.column_drop + 1))
        return bt_stale(path, "a column was dropped", err);
    bool is_same = identity->digest == digest_segments(listing, identity->rows);
    return is_same ? BATTEN_OK : bt_stale(path, "its rows were replaced", err);
}

static int64_t common_by_terms(const bt_manifest *earlier, const bt_manifest *later) {
    if (!bt_manifest_keeps_columns(later, bt_manifest_columns_term(earlier))) return 0;
    int64_t common = 0;
    for (int64_t high = BT_MIN(earlier->rows, later->rows); common < high;) {
        int64_t rows = high - (high - common) / 2;
        if (bt_manifest_term_of(earlier, rows - 1) == bt_manifest_term_of(later, rows - 1)) {
            common = rows;
        } else {
            high = rows - 1;
        }
    }
    return common;
}

int64_t bt_common_folder_rows(const bt_listing *earlier, const bt_listing *later) {
    int64_t most = BT_MIN(earlier->manifest->rows, later->manifest->rows);
    int64_t common = common_by_terms(earlier->manifest, later->manifest);
    while (common < most) {
        bt_span next = {common, 1};
        if (digest_segments(earlier, next) != digest_segments(later, next)) break;
        bt_segment same = *bt_manifest_segment_of(earlier->manifest, common);
        common = same.first_row + same.rows;
    }
    return common;
}
