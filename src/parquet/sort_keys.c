#include "parquet/sort_keys.h"

static bool parse_key(bt_thrift *in, size_t column_count, bt_pq_sort_key *out) {
    *out = (bt_pq_sort_key){SIZE_MAX};
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: out->column = (size_t)bt_thrift_i32(in, field.type); break;
        case 2: out->descending = bt_thrift_bool(in, field.type); break;
        case 3: out->nulls_first = bt_thrift_bool(in, field.type); break;
        default: bt_thrift_skip(in, field.type);
        }
    }
    return !in->failed && out->column < column_count;
}

batten_status bt_pq_sort_keys_parse(const bt_pq_metadata *file, size_t row_group, bt_vec *out,
                                    batten_error *err) {
    bt_thrift in = bt_thrift_over(bt_pq_row_group_entry(file, row_group));
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id != BT_PQ_SORTING_FIELD) {
            bt_thrift_skip(&in, field.type);
            continue;
        }
        /* More keys than columns could only repeat some, and each costs a pass over the rows. */
        size_t count = bt_thrift_structs(&in, field.type);
        count = BT_MIN(count, file->column_count);
        for (bt_pq_sort_key key; count > 0 && parse_key(&in, file->column_count, &key); count--)
            bt_vec_append(out, &key, sizeof key);
        break;
    }
    return bt_vec_check(out, err);
}
