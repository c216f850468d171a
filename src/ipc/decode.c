#include "ipc/decode.h"

#include <inttypes.h>

#include "array/take.h"
#include "array/trim.h"
#include "array/validate.h"
#include "base/parallel.h"
#include "ipc/load.h"

enum { PARALLEL_MIN_ROWS = 16384 };

typedef struct assembler {
    bt_ipc_body *body;
    const bt_ipc_buffer *next, *end;
} assembler;

static batten_status assemble_field(assembler *assembly, const bt_ipc_field *field,
                                    const bt_projection *projection, const batten_schema *schema,
                                    batten_array **out, batten_error *err);

static batten_status assemble_children(assembler *assembly, const bt_ipc_field *fields,
                                       const bt_projection *projection, const batten_schema *parent,
                                       batten_array **children, batten_error *err) {
    for (size_t i = 0; i < parent->child_count; i++) {
        bt_kept_child kept = bt_ipc_projected_child(projection, i);
        BT_TRY(assemble_field(assembly, &fields[kept.child], kept.within, parent->children[i],
                              &children[i], err));
    }
    return BATTEN_OK;
}

/* A stream need not send a dictionary for as long as every index into it is null. */
static batten_status find_values(const bt_ipc_body *body, size_t index, const batten_schema *schema,
                                 batten_array **out, batten_error *err) {
    batten_array *values;
    BT_TRY(body->find_dictionary(body->context, index, &values, err));
    if (!values) return bt_array_of_nulls(schema, 0, out, err);
    if (values->schema == schema) {
        *out = values;
        return BATTEN_OK;
    }
    batten_status status = bt_array_relabel(values, schema, out, err);
    batten_array_release(values);
    return status;
}

/* Lends the field's buffers to its plan. */
static void lend_buffers(assembler *assembly, const bt_ipc_field *field, batten_array *plan,
                         bt_vec *blocks) {
    static const int64_t only_offset[1] = {0};
    for (; assembly->next != assembly->end && assembly->next->field == field; assembly->next++) {
        bt_buffer bytes = assembly->next->bytes;
        switch (assembly->next->role) {
        case BT_IPC_VALIDITY: plan->validity = bytes.size > 0 ? bytes : (bt_buffer){0}; break;
        case BT_IPC_OFFSETS:
            /* Writers differ on whether an empty array has its one offset. */
            if (plan->length == 0)
                bytes = (bt_buffer){(const uint8_t *)only_offset, sizeof only_offset};
            plan->offsets = bytes;
            break;
        case BT_IPC_VALUES: plan->values = bytes; break;
        case BT_IPC_BLOCK: bt_vec_append(blocks, &bytes, sizeof bytes); break;
        }
    }
    plan->blocks = BT_VEC_ITEMS(blocks, bt_buffer);
    plan->block_count = BT_VEC_COUNT(blocks, bt_buffer);
}

static batten_status set_null_count(batten_array *plan, int64_t claimed, batten_error *err) {
    if (!bt_has_validity(plan->schema)) {
        plan->null_count = plan->schema->type == BATTEN_TYPE_NULL ? plan->length : 0;
    } else if (claimed > plan->length || (claimed > 0 && !plan->validity.data)) {
        return bt_corrupt(err, "field '%s': it cannot have %" PRId64 " nulls", plan->schema->name,
                          claimed);
    } else if (plan->validity.data) {
        plan->null_count = claimed < 0 ? BT_COUNT_NULLS : claimed;
    }
    return BATTEN_OK;
}

static batten_status assemble_field(assembler *assembly, const bt_ipc_field *field,
                                    const bt_projection *projection, const batten_schema *schema,
                                    batten_array **out, batten_error *err) {
    bt_ipc_node node = bt_ipc_node_of(assembly->body->message, field);
    if (node.length < 0) return bt_corrupt(err, "field '%s': its length is negative", schema->name);
    batten_array **children = NULL;
    if (schema->child_count > 0) {
        children = bt_alloc_zeroed(schema->child_count, sizeof *children);
        if (!children) return bt_no_memory(err);
    }
    batten_array plan = {.schema = schema, .length = node.length, .children = children};
    bt_vec blocks = {0};
    lend_buffers(assembly, field, &plan, &blocks);
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&blocks, err));
    BT_TRY_OR_DONE(set_null_count(&plan, node.null_count, err));
    if (children && schema->type == BATTEN_TYPE_DICTIONARY) {
        BT_TRY_OR_DONE(
            find_values(assembly->body, field->dictionary, schema->children[0], children, err));
    } else if (children) {
        BT_TRY_OR_DONE(
            assemble_children(assembly, field->children, projection, schema, children, err));
    }
    BT_TRY_OR_DONE(bt_array_check_sizes(&plan, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_vec_free(&blocks);
    bt_arrays_free(children, schema->child_count);
    return status;
}

static batten_status load_columns(bt_ipc_body *body, const bt_ipc_columns *columns,
                                  const bt_projection *projection, bt_ipc_selection *selection,
                                  assembler *out, batten_error *err) {
    BT_TRY(bt_ipc_selection_begin(selection, body->message, columns, err));
    BT_TRY(bt_ipc_select(selection, columns->fields, columns->count, projection, err));
    BT_TRY(bt_ipc_load(body, selection, err));
    const bt_ipc_buffer *buffers = BT_VEC_ITEMS(&selection->buffers, bt_ipc_buffer);
    *out = (assembler){body, buffers,
                       buffers ? buffers + BT_VEC_COUNT(&selection->buffers, bt_ipc_buffer) : NULL};
    return BATTEN_OK;
}

static batten_status check_column_lengths(const batten_array *plan, batten_error *err) {
    for (size_t i = 0; i < plan->schema->child_count; i++) {
        const batten_array *column = plan->children[i];
        if (column->length == plan->length) continue;
        return bt_corrupt(err, "field '%s': it has %" PRId64 " rows, but its batch has %" PRId64,
                          column->schema->name, column->length, plan->length);
    }
    return BATTEN_OK;
}

batten_status bt_ipc_decode_batch(bt_ipc_body *body, const bt_projection *projection,
                                  const batten_schema *projected, batten_array **out,
                                  batten_error *err) {
    *out = NULL;
    batten_array **children = bt_alloc_zeroed(projected->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    const bt_ipc_columns *columns = &body->layout->columns;
    batten_array plan = {
        .schema = projected, .length = body->message->length, .children = children};
    bt_ipc_selection selection;
    assembler assembly;
    batten_status status;
    BT_TRY_OR_DONE(load_columns(body, columns, projection, &selection, &assembly, err));
    BT_TRY_OR_DONE(
        assemble_children(&assembly, columns->fields, projection, projected, children, err));
    BT_TRY_OR_DONE(check_column_lengths(&plan, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_ipc_selection_free(&selection);
    bt_arrays_free(children, projected->child_count);
    return status;
}

batten_status bt_ipc_decode_dictionary(bt_ipc_body *body, size_t index, batten_array **out,
                                       batten_error *err) {
    *out = NULL;
    const bt_ipc_columns *columns = &body->layout->dictionaries[index].values;
    bt_span all = {0, body->message->length};
    batten_array *values = NULL;
    bt_ipc_selection selection;
    assembler assembly;
    batten_status status;
    BT_TRY_OR_DONE(load_columns(body, columns, NULL, &selection, &assembly, err));
    BT_TRY_OR_DONE(
        assemble_field(&assembly, columns->fields, NULL, columns->fields->schema, &values, err));
    BT_TRY_OR_DONE(bt_array_validate_trusting_dictionaries(values, all, err));
    status = bt_array_trim_keeping_shared(values, all, out, err);
done:
    bt_ipc_selection_free(&selection);
    batten_array_release(values);
    return status;
}

typedef struct row_check {
    const batten_array *batch;
    bt_span rows;
} row_check;

static batten_status check_column(void *context, size_t index, batten_error *err) {
    const row_check *check = context;
    return bt_array_validate_trusting_dictionaries(check->batch->children[index], check->rows, err);
}

batten_status bt_ipc_validate_rows(const batten_array *batch, bt_span rows, int threads,
                                   batten_error *err) {
    if (rows.count < PARALLEL_MIN_ROWS)
        return bt_array_validate_trusting_dictionaries(batch, rows, err);
    row_check check = {batch, rows};
    return bt_parallel_for(threads, batch->schema->child_count, check_column, &check, err);
}
