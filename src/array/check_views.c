#include "array/check_views.h"

#include "batten/tensor.h"
#include "codec/deferred.h"

batten_status bt_array_check_views(const batten_array *array, batten_error *err) {
    BT_TRY(bt_deferred_check(bt_buffer_bytes(&array->validity), err));
    BT_TRY(bt_deferred_check(bt_buffer_bytes(&array->offsets), err));
    BT_TRY(bt_deferred_check(bt_buffer_bytes(&array->values), err));
    for (size_t i = 0; i < array->block_count; i++)
        BT_TRY(bt_deferred_check(bt_buffer_bytes(&array->blocks[i]), err));
    for (size_t i = 0; i < array->schema->child_count; i++)
        BT_TRY(bt_array_check_views(array->children[i], err));
    return BATTEN_OK;
}

batten_status bt_table_check_views(const batten_table *table, batten_error *err) {
    for (size_t i = 0; i < batten_table_num_chunks(table); i++)
        BT_TRY(bt_array_check_views(batten_table_chunk(table, i), err));
    return BATTEN_OK;
}

batten_status batten_check_view(const void *address, batten_error *err) {
    return bt_deferred_check((batten_bytes){address, 1}, err);
}
