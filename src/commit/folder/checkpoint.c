#include "commit/folder/checkpoint.h"

#include <inttypes.h>

#include "codec/json.h"
#include "commit/folder/line.h"
#include "commit/folder/segments.h"

/* Costs count parts to parse. Keys, terms and segments are far cheaper than a part. */
enum { NEGLIGIBLE_COST = 32, SMALL_ITEMS_PER_PART = 32 };

/* The manifest's numbers, which are members of the first line. Versions are stored plus one,
 * so that all of them are counts. */
enum {
    LOG_SIZE,
    LAST_SIZE,
    LAST_CRC,
    LINE_COUNT,
    LAST_CONTENT,
    LAST_ROWS,
    LAST_EDIT,
    LAST_COLUMN_DROP,
    FORMAT,
    NUMBER_COUNT
};

static const char *const number_names[NUMBER_COUNT] = {
    "log_size",   "last_line_size", "last_line_crc",     "lines", "after_content",
    "after_rows", "after_edit",     "after_column_drop", "format"};

bool bt_checkpoint_would_help(const bt_manifest *manifest) {
    return manifest->load_cost > manifest->part_count + NEGLIGIBLE_COST;
}

bool bt_checkpoint_is_due(const bt_manifest *manifest, const bt_keys *keys) {
    size_t small_items =
        BT_VEC_COUNT(&keys->seen, bt_seen_key) + manifest->term_count + manifest->segment_count;
    return manifest->load_cost >
           2 * manifest->part_count + small_items / SMALL_ITEMS_PER_PART + NEGLIGIBLE_COST;
}

uint64_t bt_checkpoint_estimate_size(const bt_manifest *manifest, const bt_keys *keys) {
    enum { PART_SIZE = 256, SMALL_ITEM_SIZE = 16 };
    return manifest->part_count * PART_SIZE + keys->seen.size +
           (manifest->term_count + manifest->segment_count) * SMALL_ITEM_SIZE;
}

static void print_state(const bt_manifest *manifest, bt_vec *out) {
    const bt_log_position *position = &manifest->position;
    BT_ASSERT(!position->is_within_line);
    const int64_t numbers[NUMBER_COUNT] = {
        [LOG_SIZE] = (int64_t)position->size,
        [LAST_SIZE] = (int64_t)position->last_size,
        [LAST_CRC] = position->last_crc,
        [LINE_COUNT] = position->line_count,
        [LAST_CONTENT] = manifest->last.content + 1,
        [LAST_ROWS] = manifest->last.rows + 1,
        [LAST_EDIT] = manifest->last.edit + 1,
        [LAST_COLUMN_DROP] = manifest->last.column_drop + 1,
        [FORMAT] = manifest->format,
    };
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        bt_vec_printf(out, ", \"%s\": %" PRId64, number_names[i], numbers[i]);
    bt_line_put_hex(out, "log_digest", &position->digest, sizeof position->digest);
    bt_line_put_bytes(out, "column_terms", bt_buffer_bytes(&manifest->column_terms));
    bt_line_put_bytes(out, "terms",
                      (batten_bytes){(const uint8_t *)manifest->terms,
                                     manifest->term_count * sizeof *manifest->terms});
}

batten_status bt_checkpoint_print(const bt_manifest *manifest, const bt_keys *keys, bt_vec *out,
                                  batten_error *err) {
    bt_commit all = {manifest->version, BT_COMMIT_RESTORE};
    size_t start = out->size;
    batten_status status = bt_commit_add_all(&all, manifest, err);
    if (status == BATTEN_OK) status = bt_commit_print(&all, out, err);
    bt_commit_free(&all);
    BT_TRY(status);
    print_state(manifest, out);
    BT_TRY(bt_line_seal(out, start, err));
    start = out->size;
    bt_vec_printf(out, "{\"commit\": %" PRId64, manifest->version);
    bt_line_put_bytes(out, "keys", bt_vec_bytes(&keys->seen));
    return bt_line_seal(out, start, err);
}

static batten_status damaged(batten_error *err) {
    return bt_corrupt(err, "the checkpoint is damaged");
}

/* Parses the next line of `text`. End `*out` with bt_free(). */
static batten_status take_line(batten_bytes *text, bt_json **out, batten_error *err) {
    const uint8_t *newline = text->size > 0 ? memchr(text->data, '\n', text->size) : NULL;
    if (!newline) return damaged(err);
    batten_bytes line = {text->data, (size_t)(newline - text->data)};
    bt_bytes_take(text, line.size + 1);
    return bt_line_seal_of(line) == BT_SEAL_INTACT ? bt_json_parse(line, out, err) : damaged(err);
}

static batten_status parse_parts(const bt_json *line, bt_manifest *manifest, batten_error *err) {
    bt_commit all;
    bt_gaps gaps = {0};
    batten_status status = bt_commit_parse(line, true, manifest, &all, err);
    if (status == BATTEN_OK) status = bt_segments_apply(manifest, &gaps, &all, err);
    bt_segments_close_gaps(manifest, &gaps);
    manifest->version = all.version;
    manifest->schema = bt_retain(all.schema);
    manifest->partition_by = bt_retain(all.partition_by);
    manifest->is_complete = manifest->schema && manifest->unhashed_count == 0;
    manifest->load_cost = manifest->part_count;
    const bt_part *newest = NULL;
    for (size_t i = 0; i < bt_commit_part_count(&all); i++) {
        const bt_part *part = bt_commit_part(&all, i);
        if (!newest || part->version >= newest->version) newest = part;
    }
    manifest->newest = bt_retain(newest);
    bt_commit_free(&all);
    return status;
}

static batten_status parse_state(const bt_json *line, bt_manifest *manifest, batten_error *err) {
    int64_t numbers[NUMBER_COUNT] = {0};
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        BT_TRY(bt_line_count(line, number_names[i], &numbers[i], err));
    if (numbers[LAST_SIZE] == 0 || numbers[LAST_SIZE] > numbers[LOG_SIZE] ||
        numbers[LINE_COUNT] > numbers[LOG_SIZE] || numbers[FORMAT] > BATTEN_FORMAT_ARROW_STREAM) {
        return damaged(err);
    }
    bt_log_position *position = &manifest->position;
    *position = (bt_log_position){.size = (uint64_t)numbers[LOG_SIZE],
                                  .last_size = (uint64_t)numbers[LAST_SIZE],
                                  .last_crc = (uint32_t)numbers[LAST_CRC],
                                  .line_count = numbers[LINE_COUNT]};
    manifest->last = (bt_last_changes){
        numbers[LAST_CONTENT] - 1, numbers[LAST_ROWS] - 1, numbers[LAST_EDIT] - 1,
        numbers[LAST_COLUMN_DROP] - 1,
        .sweep = manifest->version}; /* Only uploads that come later depend on it. */
    manifest->format = (batten_format)numbers[FORMAT];
    return bt_line_hex(line, "log_digest", &position->digest, sizeof position->digest, err);
}

static batten_status adopt_terms(const bt_vec *stored, bt_manifest *manifest, batten_error *err) {
    const bt_term_run *terms = BT_VEC_ITEMS(stored, bt_term_run);
    size_t count = BT_VEC_COUNT(stored, bt_term_run);
    bool is_sound = count == 0 ? manifest->rows == 0
                               : terms[0].start == 0 && terms[count - 1].start < manifest->rows;
    for (size_t i = 0; i < count; i++)
        is_sound &= terms[i].term != 0 && (i == 0 || terms[i - 1].start < terms[i].start);
    if (!is_sound) return damaged(err);
    BT_TRY(bt_shared_vec_own(&manifest->term_list, &bt_term_list_kind, 0, count, err));
    bt_copy(BT_VEC_ITEMS(&manifest->term_list, bt_term_run), terms, count * sizeof *terms);
    manifest->terms = BT_VEC_ITEMS(&manifest->term_list, bt_term_run);
    manifest->term_count = count;
    return BATTEN_OK;
}

static batten_status parse_keys(const bt_json *line, const bt_manifest *manifest, bt_keys *keys,
                                batten_error *err) {
    BT_TRY(bt_line_bytes(line, "keys", &keys->seen, err));
    if (keys->seen.size % sizeof(bt_seen_key) != 0) return damaged(err);
    int64_t end = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&keys->seen, bt_seen_key); i++) {
        bt_span rows = BT_VEC_ITEMS(&keys->seen, bt_seen_key)[i].rows;
        if (rows.start < end ||
            !bt_fits((uint64_t)rows.start, (uint64_t)rows.count, (uint64_t)manifest->rows))
            return damaged(err);
        end = rows.start + rows.count;
    }
    return BATTEN_OK;
}

batten_status bt_checkpoint_parse(batten_bytes text, bt_manifest *manifest, bt_keys *keys,
                                  batten_error *err) {
    BT_ASSERT(manifest->version < 0);
    bt_json *first = NULL, *second = NULL;
    bt_vec terms = {0};
    batten_status status;
    BT_TRY_OR_DONE(take_line(&text, &first, err));
    BT_TRY_OR_DONE(parse_parts(first, manifest, err));
    BT_TRY_OR_DONE(parse_state(first, manifest, err));
    BT_TRY_OR_DONE(bt_line_bytes(first, "terms", &terms, err));
    BT_TRY_OR_DONE(adopt_terms(&terms, manifest, err));
    terms.size = 0;
    BT_TRY_OR_DONE(bt_line_bytes(first, "column_terms", &terms, err));
    terms.size -= terms.size % sizeof(uint64_t);
    BT_TRY_OR_DONE(bt_vec_to_buffer(&terms, &manifest->column_terms, err));
    if (!keys) goto done;
    BT_TRY_OR_DONE(take_line(&text, &second, err));
    status = parse_keys(second, manifest, keys, err);
done:
    bt_vec_free(&terms);
    bt_free(first);
    bt_free(second);
    return status;
}
