#include "loader/block.h"

#include "array/check_views.h"
#include "array/take.h"
#include "array/trim.h"
#include "tensor/stack.h"

/* An array may keep this much alive beyond twice its own rows. */
#define MOST_UNUSED (4 * BT_MIB)

static uint64_t owned_size(const bt_buffer *buffer) {
    return bt_buffer_is_borrowed(buffer) ? 0 : buffer->size;
}

static uint64_t owned_bytes(const batten_array *array) {
    uint64_t size =
        owned_size(&array->validity) + owned_size(&array->offsets) + owned_size(&array->values);
    for (size_t i = 0; i < array->block_count; i++) size += owned_size(&array->blocks[i]);
    for (size_t i = 0; i < array->schema->child_count; i++) size += owned_bytes(array->children[i]);
    return size;
}

/* A slice of a decoded Arrow batch would keep the whole batch in memory, so it is copied. */
static batten_status cut_loose(batten_array **array, uint64_t *owned, batten_error *err) {
    bt_run all = {*array, 0, (*array)->length};
    batten_array *rows = NULL;
    BT_TRY(bt_array_trim_keeping_shared(*array, (bt_span){0, all.count}, &rows, err));
    *owned = owned_bytes(rows);
    batten_array_release(rows);
    if (owned_bytes(*array) <= 2 * *owned + MOST_UNUSED) return BATTEN_OK;
    BT_TRY(bt_array_take(all.array->schema, &all, 1, &rows, err));
    batten_array_release(*array);
    *array = rows;
    *owned = owned_bytes(rows);
    return BATTEN_OK;
}

static batten_status find_flat_rows(const bt_batch_field *field, bt_run values, bt_flat_rows *out,
                                    batten_error *err) {
    if (field->column.form != BATTEN_FORM_STACKED) return BATTEN_OK;
    batten_tensor stack;
    BT_TRY(bt_stack_in_place(field->column.schema, values, &stack, err));
    if (!stack.data) return BATTEN_OK;
    *out = (bt_flat_rows){stack.data, batten_dtype_size(stack.dtype)};
    for (int32_t axis = 1; axis < stack.rank; axis++) out->row_size *= (size_t)stack.shape[axis];
    return BATTEN_OK;
}

static void end_block(void *object) {
    bt_block *block = object;
    bt_array_list_free(&block->arrays);
    bt_free(block->flat);
}

batten_status bt_block_of(const bt_batch_fields *fields, bt_array_list *arrays, bt_block **out,
                          batten_error *err) {
    *out = NULL;
    bt_block *block = bt_shared_new(sizeof *block + arrays->count * sizeof(int64_t), end_block);
    if (!block) {
        bt_array_list_free(arrays);
        return bt_no_memory(err);
    }
    block->arrays = *arrays;
    *arrays = (bt_array_list){0};
    size_t columns = block->column_count = bt_batch_field_count(fields);
    block->flat = bt_alloc_zeroed(block->arrays.count, columns * sizeof *block->flat);
    int64_t rows = 0;
    batten_status status;
    BT_TRY_OR_DONE(block->flat ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < block->arrays.count; i++) {
        batten_array **array = &block->arrays.items[i];
        uint64_t owned;
        BT_TRY_OR_DONE(bt_array_check_views(*array, err));
        BT_TRY_OR_DONE(cut_loose(array, &owned, err));
        BT_TRY_OR_DONE(bt_batch_fields_unwrap(fields, array, err));
        bt_run all = {*array, 0, (*array)->length};
        for (size_t k = 0; k < columns; k++) {
            BT_TRY_OR_DONE(find_flat_rows(bt_batch_field_at(fields, k), bt_column_run(all, k),
                                          &block->flat[i * columns + k], err));
        }
        /* Small pages make many arrays, whose own structs then count. */
        block->owned_bytes += owned + (1 + 2 * columns) * sizeof **array;
        block->starts[i] = rows;
        rows += (*array)->length;
    }
    *out = bt_retain(block);
done:
    bt_release(block);
    return status;
}
