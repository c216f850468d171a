#include "dataset/follow/changes.h"

#include "cast/widen.h"
#include "dataset/identity.h"
#include "dataset/read/query.h"

static bool same_value(const batten_array *a, int64_t i, const batten_array *b, int64_t k);

static bool same_values(const batten_array *a, bt_span left, const batten_array *b, bt_span right) {
    if (left.count != right.count) return false;
    size_t width = bt_value_width(a->schema);
    if (bt_layout_of(a->schema) == BT_LAYOUT_FIXED && !a->validity.data && !b->validity.data) {
        return left.count == 0 || width == 0 ||
               memcmp(bt_array_bytes_at(a, left.start).data, bt_array_bytes_at(b, right.start).data,
                      (size_t)left.count * width) == 0;
    }
    for (int64_t i = 0; i < left.count && a->schema->type != BATTEN_TYPE_NULL; i++) {
        if (!same_value(a, left.start + i, b, right.start + i)) return false;
    }
    return true;
}

/* Both arrays have one type. Floats are compared as bits. */
static bool same_value(const batten_array *a, int64_t i, const batten_array *b, int64_t k) {
    a = bt_array_resolve(a, &i);
    b = bt_array_resolve(b, &k);
    bool is_null = bt_array_is_null(a, i);
    if (is_null || bt_array_is_null(b, k)) return is_null == bt_array_is_null(b, k);
    if (!bt_schema_same_type(a->schema, b->schema)) return false; /* A union's other child. */
    switch (bt_layout_of(a->schema)) {
    case BT_LAYOUT_BITS:
        return bt_bit(a->values.data, a->offset + i) == bt_bit(b->values.data, b->offset + k);
    case BT_LAYOUT_LIST:
    case BT_LAYOUT_LIST_VIEW:
    case BT_LAYOUT_FIXED_LIST:
        return same_values(a->children[0], bt_array_list_at(a, i), b->children[0],
                           bt_array_list_at(b, k));
    case BT_LAYOUT_STRUCT:
        for (size_t c = 0; c < a->schema->child_count; c++) {
            if (!same_value(a->children[c], a->offset + i, b->children[c], b->offset + k))
                return false;
        }
        return true;
    default: return bt_bytes_equal(bt_array_bytes_at(a, i), bt_array_bytes_at(b, k));
    }
}

/* Moves `*intact` past those of `rows`, which start there, that `later` has too. */
static batten_status compare_rows(const batten_array *rows, const batten_dataset *later,
                                  int64_t *intact, batten_error *err) {
    batten_array *widened = NULL;
    batten_status status = bt_array_cast(rows, later->schema, BT_EXACT, &widened, err);
    if (status != BATTEN_OK) return status == BATTEN_SCHEMA ? BATTEN_OK : status;
    bt_array_list now = {0};
    bt_fields all = {.schema = later->schema};
    status = bt_read_spans(later, &all, &(bt_span){*intact, rows->length}, 1, true, &now, err);
    int64_t row = 0, end = 0;
    for (size_t i = 0; i < now.count && status == BATTEN_OK && row == end; i++) {
        int64_t start = end;
        end += now.items[i]->length;
        while (row < end && same_value(widened, row, now.items[i], row - start)) row++;
    }
    *intact += row;
    bt_array_list_free(&now);
    batten_array_release(widened);
    return status;
}

static batten_status compare_values(const batten_dataset *earlier, const batten_dataset *later,
                                    int64_t *intact, batten_error *err) {
    bt_query *query = NULL;
    BT_TRY(bt_query_new(earlier, NULL, &query, err));
    int64_t reached = *intact, stop = BT_MIN(earlier->rows, later->rows);
    bt_cursor cursor = bt_cursor_over(query, (bt_span){reached, stop - reached});
    batten_status status = BATTEN_OK;
    while (status == BATTEN_OK && *intact == reached && reached < stop) {
        bt_array_list rows = {0};
        bool is_done;
        status = bt_cursor_read(&cursor, true, &rows, &is_done, err);
        for (size_t i = 0; i < rows.count && status == BATTEN_OK && *intact == reached; i++) {
            reached += rows.items[i]->length;
            if (rows.items[i]->length > 0) status = compare_rows(rows.items[i], later, intact, err);
        }
        bt_array_list_free(&rows);
    }
    bt_cursor_free(&cursor);
    bt_release(query);
    return status;
}

typedef enum likeness { DIFFERENT, SAME_PLACE, SAME_CONTENT } likeness;

typedef struct batch_facts {
    uint64_t fingerprint;
    bool has_fingerprint;
    bt_extent place; /* Only where there is no fingerprint. */
} batch_facts;

static batten_status facts_of(const bt_reader *reader, int64_t batch, batch_facts *out,
                              batten_error *err) {
    *out = (batch_facts){0};
    BT_TRY(reader->ops->fingerprint(reader, batch, &out->fingerprint, &out->has_fingerprint, err));
    return out->has_fingerprint ? BATTEN_OK : reader->ops->extent(reader, batch, &out->place, err);
}

static batten_status compare_batch(const bt_reader *before, const bt_reader *now, int64_t batch,
                                   likeness *out, batten_error *err) {
    *out = DIFFERENT;
    if (batch >= now->batch_count || before->row_starts[batch + 1] != now->row_starts[batch + 1]) {
        return BATTEN_OK;
    }
    batch_facts was, is;
    batten_status status = facts_of(before, batch, &was, err);
    if (status == BATTEN_CORRUPT || status == BATTEN_STALE) return BATTEN_OK; /* Overwritten. */
    BT_TRY(status);
    BT_TRY(facts_of(now, batch, &is, err));
    if (was.has_fingerprint && is.has_fingerprint) {
        if (was.fingerprint == is.fingerprint) *out = SAME_CONTENT;
    } else if (was.has_fingerprint == is.has_fingerprint && was.place.offset == is.place.offset &&
               was.place.size == is.place.size) {
        *out = SAME_PLACE;
    }
    return BATTEN_OK;
}

/* Counts the leading rows whose batches are at least this alike. */
static batten_status alike_rows(const bt_reader *before, const bt_reader *now, likeness least,
                                int64_t *out, batten_error *err) {
    *out = 0;
    if (before->format != now->format || !bt_schema_same_type(before->schema, now->schema)) {
        return BATTEN_OK;
    }
    for (int64_t batch = 0; batch < before->batch_count; batch++) {
        likeness found;
        BT_TRY(compare_batch(before, now, batch, &found, err));
        if (found < least) break;
        *out = before->row_starts[batch + 1];
    }
    return BATTEN_OK;
}

/* The earlier bytes of a file that was changed in place cannot be read. It was appended to if its
 * batches lie where they lay, and it grew or has a writer; else another program overwrote it. */
static batten_status intact_in_place(const bt_snapshot *before, const bt_snapshot *now,
                                     int64_t *out, batten_error *err) {
    const bt_reader *reader = before->reader;
    bool has_grown =
        now->is_live || before->is_live || now->reader->batch_count > reader->batch_count;
    /* The reader of a stream that only grew takes its schema over from the earlier one. */
    bool is_continued =
        now->tail.continues || (has_grown && reader->format == BATTEN_FORMAT_ARROW_STREAM &&
                                now->reader->schema == reader->schema);
    *out = is_continued ? bt_reader_rows(reader) : 0;
    if (is_continued ||
        (now->reader->source->size < reader->source->size && now->info.size < before->info.size)) {
        return BATTEN_OK;
    }
    return alike_rows(reader, now->reader, has_grown ? SAME_PLACE : SAME_CONTENT, out, err);
}

static batten_status intact_in_file(const batten_dataset *earlier, const batten_dataset *later,
                                    int64_t *out, batten_error *err) {
    const bt_snapshot *before = earlier->fragments->snapshot, *now = later->fragments->snapshot;
    if (bt_same_file(&before->info, &now->info)) return intact_in_place(before, now, out, err);
    BT_TRY(alike_rows(before->reader, now->reader, SAME_CONTENT, out, err));
    return compare_values(earlier, later, out, err);
}

/* Whether the later fragment starts with all the rows of the earlier. */
static batten_status continues(const bt_fragment *before, const batten_dataset *later, size_t index,
                               bool *out, batten_error *err) {
    const bt_fragment *now = &later->fragments[index];
    if (before->part && now->part && before->part->has_sha256) {
        *out = memcmp(before->part->sha256, now->part->sha256, BT_SHA256_SIZE) == 0;
        return BATTEN_OK;
    }
    *out = before->has_digest && now->has_digest && before->digest == now->digest;
    if (*out || !before->has_digest || now->rows < before->rows) return BATTEN_OK;
    bt_opened file;
    BT_TRY(bt_fragment_open(later, index, &file, err));
    uint64_t digest;
    batten_status status = bt_digest_rows(file.snapshot, before->digested, &digest, err);
    *out = status == BATTEN_OK && digest == before->digest;
    bt_opened_release(&file);
    return bt_in_file(status, now->location.path, err);
}

batten_status bt_intact_rows(const batten_dataset *earlier, const batten_dataset *later,
                             int64_t *out, batten_error *err) {
    *out = 0;
    if (earlier->is_pinned && later->is_pinned) {
        return bt_in_dataset(intact_in_file(earlier, later, out, err), later, err);
    }
    if (earlier->failure && earlier->failure->status != BATTEN_STALE) {
        if (err) *err = *earlier->failure;
        return earlier->failure->status;
    }
    size_t count = earlier->failure ? 0 : BT_MIN(earlier->fragment_count, later->fragment_count);
    for (size_t i = 0; i < count && later->fragments[i].first_row == *out; i++) {
        bool is_same;
        BT_TRY(continues(&earlier->fragments[i], later, i, &is_same, err));
        if (!is_same) break;
        *out += earlier->fragments[i].rows;
    }
    if (earlier->listing && later->listing) {
        *out = BT_MAX(*out, BT_MIN(later->listing->manifest->intact_rows, earlier->rows));
    }
    return BATTEN_OK;
}
