#include "writer/store/change.h"

#include <inttypes.h>

#include "array/check_views.h"
#include "array/stream.h"
#include "base/interrupt.h"
#include "cast/cast.h"
#include "format_api/history.h"
#include "metadata/categories.h"
#include "metadata/foreign.h"
#include "writer/store/metadata.h"

batten_status bt_row_feed_open(bt_row_feed *feed, struct ArrowArrayStream *stream,
                               batten_error *err) {
    feed->stream = stream;
    BT_TRY(bt_stream_schema(stream, &feed->given, err));
    feed->schema = bt_retain(feed->given);
    return BATTEN_OK;
}

/* Leaves `feed->rest` NULL only at the end of the stream. */
static batten_status fill(bt_row_feed *feed, batten_error *err) {
    while (!feed->rest || feed->rest->length == 0) {
        bt_release(feed->rest);
        feed->rest = NULL;
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_stream_next(feed->stream, feed->given, &feed->rest, err));
        if (!feed->rest) return BATTEN_OK;
        /* Damage that went unnoticed must not get a fresh checksum. */
        BT_TRY(bt_array_check_views(feed->rest, err));
    }
    if (feed->rest->null_count == 0) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named columns");
}

batten_status bt_row_feed_describe(bt_row_feed *feed, batten_schema **out, batten_error *err) {
    *out = NULL;
    bool lacks_note = bt_lacks_category_note(feed->given);
    if (lacks_note) BT_TRY(fill(feed, err));
    batten_array *noted = NULL;
    if (lacks_note && feed->rest) BT_TRY(bt_note_categories(feed->rest, &noted, err));
    *out = bt_retain(noted ? noted->schema : feed->given);
    bt_release(noted);
    return BATTEN_OK;
}

void bt_row_feed_cast_to(bt_row_feed *feed, const batten_schema *schema) {
    batten_schema *before = feed->schema;
    feed->schema = bt_retain(schema);
    bt_release(before);
}

/* The schema is written before the rows are, so its lists cannot change as they do in an append. */
static batten_status check_categories(const bt_row_feed *feed, const batten_array *rows,
                                      batten_error *err) {
    bt_vec unheard = {0};
    bt_addition addition = {feed->given, rows, .keeps_types = true, .warning = &unheard};
    batten_schema *combined = bt_retain(feed->schema);
    batten_status status = bt_categories_combine(&combined, &addition, err);
    for (size_t i = 0; status == BATTEN_OK && i < combined->child_count; i++) {
        if (bt_same_type_and_metadata(combined->children[i], feed->schema->children[i])) continue;
        status = bt_fail(err, BATTEN_SCHEMA,
                         "field '%s': its batches do not share one ordered list of categories",
                         combined->children[i]->name);
    }
    bt_release(combined);
    bt_vec_free(&unheard);
    return status;
}

static batten_status cast_rows(const bt_row_feed *feed, const batten_array *rows,
                               batten_array **out, batten_error *err) {
    if (!bt_has_categories(feed->schema))
        return bt_array_cast(rows, feed->schema, BT_EXACT, out, err);
    BT_TRY(check_categories(feed, rows, err));
    batten_array *cast;
    BT_TRY(bt_array_cast(rows, feed->schema, BT_EXACT, &cast, err));
    batten_status status = bt_categories_encode(cast, feed->schema, out, err);
    bt_release(cast);
    return status;
}

batten_status bt_row_feed_next(bt_row_feed *feed, int64_t most, batten_array **out,
                               batten_error *err) {
    *out = NULL;
    BT_TRY(fill(feed, err));
    batten_array *rows = feed->rest, *rest, *taken = NULL;
    if (!rows) {
        return bt_fail(err, BATTEN_SCHEMA,
                       "the new columns have %" PRId64 " rows, which is fewer than are stored",
                       feed->taken);
    }
    int64_t count = BT_MIN(most, rows->length);
    BT_TRY(batten_array_slice(rows, count, rows->length - count, &rest, err));
    batten_status status = batten_array_slice(rows, 0, count, &taken, err);
    if (status == BATTEN_OK) status = cast_rows(feed, taken, out, err);
    bt_release(taken);
    bt_release(rows);
    feed->rest = rest;
    feed->taken += count;
    return status;
}

batten_status bt_row_feed_finish(bt_row_feed *feed, batten_error *err) {
    BT_TRY(fill(feed, err));
    if (!feed->rest) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA,
                   "the new columns have more rows than the %" PRId64 " that are stored",
                   feed->taken);
}

void bt_row_feed_free(bt_row_feed *feed) {
    bt_release(feed->given);
    bt_release(feed->schema);
    bt_release(feed->rest);
}

static batten_status with_columns(const batten_schema *current, const bt_vec *columns,
                                  batten_schema **out, batten_error *err) {
    BT_TRY(bt_vec_check(columns, err));
    return bt_schema_with_children(current, BT_VEC_ITEMS(columns, batten_schema *),
                                   BT_VEC_COUNT(columns, batten_schema *), out, err);
}

static batten_status add_columns(const batten_schema *current, const batten_schema *added,
                                 bt_vec *columns, batten_error *err) {
    if (added->type != BATTEN_TYPE_STRUCT)
        return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named columns");
    if (added->child_count == 0) return bt_fail(err, BATTEN_SCHEMA, "there is no column to add");
    for (size_t i = 0; i < added->child_count; i++) {
        const char *name = added->children[i]->name;
        if (bt_find_child(current, name, 0) != SIZE_MAX || bt_find_child(added, name, 0) != i)
            return bt_fail(err, BATTEN_SCHEMA, "there is a column '%s' already", name);
    }
    bt_vec_append(columns, (const void *)current->children,
                  current->child_count * sizeof *current->children);
    bt_vec_append(columns, (const void *)added->children,
                  added->child_count * sizeof *added->children);
    return BATTEN_OK;
}

static batten_status drop_columns(const batten_schema *current, const bt_change *change,
                                  bt_vec *columns, batten_error *err) {
    for (size_t i = 0; i < change->count; i++) {
        if (bt_find_child(current, change->dropped[i], 0) == SIZE_MAX)
            return bt_fail(err, BATTEN_SCHEMA, "there is no column '%s' at the top level",
                           change->dropped[i]);
    }
    for (size_t i = 0; i < current->child_count; i++) {
        bool is_kept = true;
        for (size_t k = 0; k < change->count && is_kept; k++)
            is_kept = strcmp(current->children[i]->name, change->dropped[k]) != 0;
        if (is_kept)
            bt_vec_append(columns, (const void *)&current->children[i], sizeof *current->children);
    }
    if (columns->size > 0 || columns->failed || change->count == 0) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "at least one column must stay");
}

static batten_status update_metadata(const batten_schema *current, const bt_change *change,
                                     batten_schema **out, batten_error *err) {
    for (size_t i = 0; i < change->count; i++) {
        batten_bytes key = change->pairs[i].key;
        if (bt_bytes_equal(key, bt_text("ARROW:schema")) ||
            bt_bytes_equal(key, bt_text(BT_HISTORY_KEY))) {
            return bt_fail(err, BATTEN_INVALID, "the metadata key '%.*s' is reserved",
                           (int)key.size, (const char *)key.data);
        }
    }
    bt_vec pairs = {0};
    bt_vec_append(&pairs, current->metadata, current->metadata_count * sizeof *current->metadata);
    for (const batten_key_value *given = change->pairs; given < change->pairs + change->count;
         given++) {
        batten_key_value *items = BT_VEC_ITEMS(&pairs, batten_key_value);
        size_t kept = 0;
        bool is_placed = !given->value.data;
        for (size_t i = 0; i < BT_VEC_COUNT(&pairs, batten_key_value); i++) {
            bool matches = bt_bytes_equal(items[i].key, given->key);
            if (!matches || !is_placed) items[kept++] = matches ? *given : items[i];
            is_placed |= matches;
        }
        pairs.size = kept * sizeof *items;
        if (!is_placed) bt_vec_append(&pairs, given, sizeof *given);
    }
    batten_status status = bt_schema_new_with_pairs(*current, &pairs, out, err);
    bt_vec_free(&pairs);
    return status;
}

batten_status bt_change_schema(const bt_change *change, const batten_schema *current,
                               batten_schema **out, batten_error *err) {
    *out = NULL;
    if (change->kind == BT_CHANGE_METADATA) return update_metadata(current, change, out, err);
    if (change->kind == BT_CHANGE_KEEP_LAST || change->kind == BT_CHANGE_DELETE || change->schema) {
        *out = bt_retain(change->schema ? change->schema : current);
        return BATTEN_OK;
    }
    bt_vec columns = {0};
    batten_schema *changed = NULL;
    batten_status status = change->kind == BT_CHANGE_ADD_COLUMNS
                               ? add_columns(current, change->added->schema, &columns, err)
                               : drop_columns(current, change, &columns, err);
    if (status == BATTEN_OK) status = with_columns(current, &columns, &changed, err);
    if (status == BATTEN_OK) status = bt_foreign_metadata_revise(current, changed, out, err);
    if (status == BATTEN_OK && change->kind == BT_CHANGE_ADD_COLUMNS) {
        batten_schema *revised = *out;
        status = bt_foreign_metadata_adopt(revised, change->added->schema, out, err);
        bt_release(revised);
    }
    bt_release(changed);
    bt_vec_free(&columns);
    return status;
}
