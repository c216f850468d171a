#include "parquet/write/sorting.h"

#include "base/interrupt.h"

batten_status bt_pqw_sort_keys_of(const bt_pqw_column *columns, size_t count, bt_vec *out,
                                  batten_error *err) {
    /* The order ends at the first key that the schema lacks. */
    for (int place = 1;; place++) {
        size_t i = 0;
        while (i < count && columns[i].options->sort_key != place) i++;
        if (i == count) return bt_vec_check(out, err);
        bt_pq_sort_key key = {i, columns[i].options->descending, columns[i].options->nulls_first};
        bt_vec_append(out, &key, sizeof key);
    }
}

void bt_pqw_put_sort_keys(bt_thrift_writer *entry, const bt_pq_sort_key *keys, size_t count) {
    if (count == 0) return;
    bt_thrift_put_list(entry, BT_PQ_SORTING_FIELD, BT_THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        bt_thrift_writer key = bt_thrift_begin(entry->out);
        bt_thrift_put_i32(&key, 1, (int32_t)keys[i].column);
        bt_thrift_put_bool(&key, 2, keys[i].descending);
        bt_thrift_put_bool(&key, 3, keys[i].nulls_first);
        bt_thrift_end(&key);
    }
}

/* ---- Checking ---- */

typedef struct key_value {
    bool is_null;
    batten_bytes bytes; /* As Arrow holds them. */
} key_value;

static key_value value_at(const bt_pqw_column *column, const batten_array *rows, int64_t row) {
    static const uint8_t booleans[] = {0, 1};
    bt_pqw_slice slice = {rows, row, 1};
    while (!bt_array_is_null(slice.array, slice.start)) {
        const batten_array *array = slice.array;
        if (bt_is_encoded(array->schema)) {
            slice = bt_pqw_slice_resolve(slice);
        } else if (slice.depth < column->leaf_depth) {
            slice = bt_pqw_slice_descend(column, slice);
        } else if (column->conversion == BT_PQW_BITS) {
            bool bit = bt_bit(array->values.data, array->offset + slice.start);
            return (key_value){false, {&booleans[bit], 1}};
        } else {
            return (key_value){false, bt_array_bytes_at(array, slice.start)};
        }
    }
    return (key_value){.is_null = true};
}

static int compare_integers(batten_bytes a, batten_bytes b, bool is_signed) {
    unsigned flipped = is_signed ? 0x80 : 0;
    for (size_t i = a.size; i-- > 0; flipped = 0) {
        if (a.data[i] != b.data[i]) return (a.data[i] ^ flipped) < (b.data[i] ^ flipped) ? -1 : 1;
    }
    return 0;
}

/* An integer that orders as the float does, and is the same for both zeros. */
static int64_t rank_of_float(batten_bytes value) {
    int64_t bits = bt_load_signed(value.data, value.size, 0);
    return bits < 0 ? -(bits & INT64_MAX >> (64 - 8 * value.size)) : bits;
}

static int compare_values(const bt_pqw_column *column, batten_bytes a, batten_bytes b) {
    if (column->order == BT_PQW_FLOATING)
        return (rank_of_float(a) > rank_of_float(b)) - (rank_of_float(a) < rank_of_float(b));
    if (column->order != BT_PQW_BYTEWISE)
        return compare_integers(a, b, column->order != BT_PQW_UNSIGNED);
    size_t shared = BT_MIN(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Negative if `a` belongs before `b`. */
static int compare(const bt_pqw_column *column, bt_pq_sort_key key, key_value a, key_value b) {
    if (a.is_null || b.is_null) return (a.is_null - b.is_null) * (key.nulls_first ? -1 : 1);
    return key.descending ? compare_values(column, b.bytes, a.bytes)
                          : compare_values(column, a.bytes, b.bytes);
}

/* `is_decided` tells, for each row, whether an earlier key already puts it after the row before. */
static bool is_sorted_by(const bt_pqw_column *column, bt_pq_sort_key key, bt_pqw_rows rows,
                         bool *is_decided) {
    if (column->max_repetition > 0 || column->order == BT_PQW_UNORDERED ||
        column->conversion == BT_PQW_NO_VALUES) {
        return false;
    }
    key_value previous = {0};
    for (size_t i = 0, row = 0; i < rows.count; i++) {
        for (int64_t k = 0; k < rows.arrays[i]->length; k++, row++) {
            key_value value = value_at(column, rows.arrays[i], k);
            if (column->is_float && bt_pqw_count_nans(value.bytes, column->width) > 0) return false;
            if (row > 0 && !is_decided[row]) {
                int order = compare(column, key, previous, value);
                if (order > 0) return false;
                is_decided[row] = order < 0;
            }
            previous = value;
        }
    }
    return true;
}

batten_status bt_pqw_count_sorted_keys(const bt_pqw_column *columns, const bt_vec *keys,
                                       bt_pqw_rows rows, size_t *out, batten_error *err) {
    *out = 0;
    if (keys->size == 0) return BATTEN_OK;
    size_t row_count = 0;
    for (size_t i = 0; i < rows.count; i++) row_count += (size_t)rows.arrays[i]->length;
    bool *is_decided = bt_alloc_zeroed(row_count, sizeof *is_decided);
    if (!is_decided) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (; *out < BT_VEC_COUNT(keys, bt_pq_sort_key) && status == BATTEN_OK; ++*out) {
        bt_pq_sort_key key = BT_VEC_ITEMS(keys, bt_pq_sort_key)[*out];
        if (!is_sorted_by(&columns[key.column], key, rows, is_decided)) break;
        status = bt_check_interrupt(err);
    }
    bt_free(is_decided);
    return status;
}
