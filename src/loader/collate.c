#include "loader/collate.h"

#include "array/take.h"
#include "base/cpu.h"
#include "batten/ragged.h"
#include "tensor/dense.h"
#include "tensor/stack.h"

/* A minibatch is made ahead of its use, so a large one would have left the cache by then. Long rows
 * are therefore copied past it, which is faster, and keeps the running step's data in it. */
#define LARGE_MINIBATCH (2 * BT_MIB)
#define LONG_RUN (16 * BT_KIB)

void batten_minibatch_columns_release(batten_minibatch_column *columns, size_t count) {
    for (batten_minibatch_column *column = columns; column < columns + count; column++) {
        batten_owner_release(column->tensor.owner);
        batten_owner_release(column->lengths.owner);
        batten_array_release(column->array);
        column->tensor.owner = column->lengths.owner = NULL;
        column->array = NULL;
    }
}

static void end_batch(void *object) {
    bt_batch *batch = object;
    batten_minibatch_columns_release(batch->columns, batch->column_count);
}

static batten_status take_ragged(const batten_schema *schema, const bt_run *runs, size_t count,
                                 batten_array **out, batten_error *err) {
    batten_array *values = NULL;
    batten_table *column = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_array_take(schema, runs, count, &values, err));
    BT_TRY_OR_DONE(batten_table_new(schema, &values, 1, &column, err));
    status = batten_ragged_from_column(column, out, err);
done:
    batten_table_release(column);
    batten_array_release(values);
    return status;
}

static batten_status take_padded(const bt_batch_field *field, const bt_run *runs, size_t count,
                                 batten_minibatch_column *out, batten_error *err) {
    batten_array *ragged = NULL;
    BT_TRY(take_ragged(field->column.schema, runs, count, &ragged, err));
    batten_status status =
        batten_ragged_padded(ragged, field->fill, &out->tensor, &out->lengths, err);
    batten_array_release(ragged);
    return status;
}

static batten_status collate_column(const bt_batch_field *field, const bt_vec *values,
                                    batten_minibatch_column *out, batten_error *err) {
    BT_TRY(bt_vec_check(values, err));
    const batten_schema *schema = field->column.schema;
    const bt_run *runs = BT_VEC_ITEMS(values, bt_run);
    size_t count = BT_VEC_COUNT(values, bt_run);
    switch (field->column.form) {
    case BATTEN_FORM_STACKED:
    case BATTEN_FORM_MASKED: return bt_stack_runs(schema, runs, count, &out->tensor, err);
    case BATTEN_FORM_RAGGED: return take_ragged(schema, runs, count, &out->array, err);
    case BATTEN_FORM_PADDED:
    case BATTEN_FORM_PADDED_MASKED: return take_padded(field, runs, count, out, err);
    case BATTEN_FORM_VALUES: break;
    }
    return bt_array_take(schema, runs, count, &out->array, err);
}

static bool is_flat(const bt_block_run *runs, size_t count, size_t column) {
    size_t row_size = runs->flat[column].row_size;
    for (size_t i = 0; i < count; i++) {
        if (!runs[i].flat[column].data || runs[i].flat[column].row_size != row_size) return false;
    }
    return true;
}

static const uint8_t *flat_start(const bt_block_run *run, size_t column) {
    return run->flat[column].data + (size_t)run->rows.start * run->flat[column].row_size;
}

static batten_status stack_flat(const bt_batch_field *field, size_t column,
                                const bt_block_run *runs, size_t count, bt_batch *batch,
                                batten_error *err) {
    enum { PREFETCH_DISTANCE = 4 };
    batten_tensor *out = &batch->columns[column].tensor;
    BT_TRY(bt_stack_in_place(field->column.schema, bt_column_run(runs->rows, column), out, err));
    out->shape[0] = batch->rows;
    bt_dense dense = {out->dtype};
    if (!bt_shape_size(out->rank, out->shape, &dense.size)) return bt_no_memory(err);
    BT_TRY(bt_dense_start(&dense, err));
    uint8_t *to = (uint8_t *)dense.data.data;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(flat_start(&runs[i + PREFETCH_DISTANCE], column));
        size_t size = (size_t)runs[i].rows.count * runs->flat[column].row_size;
        if (dense.data.size >= LARGE_MINIBATCH && size >= LONG_RUN) {
            bt_cpu_kernels()->copy_past_cache(to,
                                              (batten_bytes){flat_start(&runs[i], column), size});
        } else {
            memcpy(to, flat_start(&runs[i], column), size);
        }
        to += size;
    }
    return bt_dense_finish(&dense, out, err);
}

batten_status bt_collate(const bt_batch_fields *fields, const bt_block_run *runs, size_t count,
                         bt_batch **out, batten_error *err) {
    *out = NULL;
    size_t columns = bt_batch_field_count(fields);
    bt_batch *batch = bt_shared_new(sizeof *batch + columns * sizeof *batch->columns, end_batch);
    if (!batch) return bt_no_memory(err);
    batch->column_count = columns;
    for (size_t i = 0; i < count; i++) batch->rows += runs[i].rows.count;
    bt_vec values = {0};
    batten_status status = BATTEN_OK;
    for (size_t column = 0; column < columns && status == BATTEN_OK; column++) {
        const bt_batch_field *field = bt_batch_field_at(fields, column);
        if (is_flat(runs, count, column)) {
            status = stack_flat(field, column, runs, count, batch, err);
            continue;
        }
        values.size = 0;
        for (size_t i = 0; i < count; i++)
            bt_runs_push(&values, bt_column_run(runs[i].rows, column));
        status = collate_column(field, &values, &batch->columns[column], err);
    }
    bt_vec_free(&values);
    if (status == BATTEN_OK) *out = bt_retain(batch);
    bt_release(batch);
    return status;
}
