#include "dataset/follow/compare.h"

#include "cast/cast.h"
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

batten_status bt_compare_values(const batten_dataset *earlier, const batten_dataset *later,
                                int64_t stop, int64_t *intact, batten_error *err) {
    bt_query *query = NULL;
    BT_TRY(bt_query_new(earlier, NULL, &query, err));
    int64_t reached = *intact;
    stop = BT_MIN(stop, later->rows);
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

static batten_status match_rows(const batten_array *rows, const batten_dataset *later,
                                int64_t *matched, batten_error *err) {
    bt_span next = {*matched, BT_MIN(rows->length, later->rows - *matched)};
    if (next.count == 0) return BATTEN_OK;
    batten_array *widened;
    BT_TRY(bt_array_cast(rows, later->schema, BT_EXACT, &widened, err));
    bt_array_list now = {0};
    bt_fields all = {.schema = later->schema};
    batten_status status = bt_read_spans(later, &all, &next, 1, true, &now, err);
    int64_t row = 0;
    for (size_t i = 0; i < now.count && status == BATTEN_OK; i++) {
        int64_t found = 0;
        for (; row < rows->length && found < now.items[i]->length; row++)
            found += same_value(widened, row, now.items[i], found);
        *matched += found;
    }
    bt_array_list_free(&now);
    batten_array_release(widened);
    return status;
}

batten_status bt_match_survivors(const batten_dataset *earlier, bt_span rows,
                                 const batten_dataset *later, int64_t *matched, batten_error *err) {
    bt_query *query = NULL;
    BT_TRY(bt_query_new(earlier, NULL, &query, err));
    bt_cursor cursor = bt_cursor_over(query, rows);
    batten_status status = BATTEN_OK;
    for (bool is_done = false; status == BATTEN_OK && !is_done && *matched < later->rows;) {
        bt_array_list read = {0};
        status = bt_cursor_read(&cursor, true, &read, &is_done, err);
        for (size_t i = 0; i < read.count && status == BATTEN_OK; i++)
            status = match_rows(read.items[i], later, matched, err);
        bt_array_list_free(&read);
    }
    bt_cursor_free(&cursor);
    bt_release(query);
    return status;
}
