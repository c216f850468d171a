#include "loader/columns.h"

#include "cast/cast.h"
#include "state/layout.h"
#include "tensor/stack.h"
#include "type/class.h"

typedef struct lister {
    const batten_array *pad;
    bt_batch_fields *out;
    const char *names[BATTEN_MAX_DEPTH];
    size_t children[BATTEN_MAX_DEPTH];
    batten_error *err;
} lister;

static batten_form best_form(const batten_schema *field, bool pads) {
    int32_t depth;
    bool has_tensors = bt_tensor_form_of(bt_list_leaf(field, &depth)) != BT_TENSOR_NONE;
    if (batten_schema_dtype(field) == BATTEN_DTYPE_NONE) return BATTEN_FORM_VALUES;
    if (has_tensors && (depth > 0 || bt_is_encoded(field))) return BATTEN_FORM_VALUES;
    return pads && (depth > 0 || has_tensors) ? BATTEN_FORM_PADDED : BATTEN_FORM_STACKED;
}

static batten_status copy_element(const batten_array *value, uint8_t *out, batten_error *err) {
    batten_tensor tensor;
    BT_TRY(batten_array_to_tensor(value, NULL, &tensor, err));
    bool is_one = tensor.rank == 1 && tensor.shape[0] == 1 && !tensor.mask;
    if (is_one) memcpy(out, tensor.data, batten_dtype_size(tensor.dtype));
    batten_owner_release(tensor.owner);
    return is_one ? BATTEN_OK : bt_fail(err, BATTEN_INVALID, "pad must be one number");
}

static batten_status find_fill(const batten_array *pad, batten_dtype dtype, const bt_path *path,
                               uint8_t *out, batten_error *err) {
    static const uint8_t zero[BT_LARGEST_ELEMENT];
    if (batten_schema_dtype(pad->schema) == BATTEN_DTYPE_NONE)
        return bt_fail(err, BATTEN_INVALID, "pad must be one number");
    BT_TRY(copy_element(pad, out, err));
    if (memcmp(out, zero, sizeof zero) == 0) return BATTEN_OK;
    batten_schema *element = NULL;
    batten_array *fill = NULL;
    BT_TRY(batten_schema_of_dtype(dtype, &element, err));
    batten_status status = bt_array_cast(pad, element, BT_ROUND_FLOATS, &fill, err);
    if (status == BATTEN_OK) status = copy_element(fill, out, err);
    if (status == BATTEN_SCHEMA) {
        status = bt_fail(err, BATTEN_INVALID, "pad does not fit %s", batten_dtype_name(dtype));
        status = bt_at_path(status, path, err);
    }
    batten_array_release(fill);
    batten_schema_release(element);
    return status;
}

static batten_status add_column(lister *self, const batten_schema *field, size_t depth,
                                bool may_be_null, const bt_path *path) {
    const char **names = bt_arena_alloc(&self->out->arena, depth, sizeof *names);
    size_t *children = bt_arena_alloc(&self->out->arena, depth, sizeof *children);
    if (!names || !children || !bt_vec_reserve(&self->out->items, sizeof(bt_batch_field)))
        return bt_no_memory(self->err);
    memcpy((void *)names, (const void *)self->names, depth * sizeof *names);
    memcpy(children, self->children, depth * sizeof *children);
    bt_batch_field made = {{{names, depth}, .form = best_form(field, self->pad)}, children};
    if (made.column.form == BATTEN_FORM_PADDED)
        BT_TRY(find_fill(self->pad, batten_schema_dtype(field), path, made.fill, self->err));
    batten_schema plan = *field, *schema;
    plan.nullable = may_be_null;
    BT_TRY(bt_schema_new(&plan, &schema, self->err));
    made.column.schema = schema;
    bt_vec_append(&self->out->items, &made, sizeof made);
    return BATTEN_OK;
}

/* A state is stored as a record, but only makes sense whole. */
static bool is_plain_record(const batten_schema *field) {
    return field->type == BATTEN_TYPE_STRUCT && field->child_count > 0 &&
           batten_schema_kind(field) == BATTEN_KIND_RECORD && !bt_state_is_struct(field);
}

static batten_status add_fields(lister *self, const batten_schema *record, size_t depth,
                                bool may_be_null, const bt_path *parent) {
    for (size_t i = 0, found; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        BT_TRY(batten_schema_find(record, field->name, &found, self->err)); /* Refuses twins. */
        self->names[depth] = field->name;
        self->children[depth] = i;
        BT_TRY((is_plain_record(field) ? add_fields : add_column)(self, field, depth + 1,
                                                                  may_be_null || field->nullable,
                                                                  &(bt_path){parent, field->name}));
    }
    return BATTEN_OK;
}

batten_status bt_batch_fields_list(const batten_schema *schema, const batten_array *pad,
                                   bt_batch_fields *out, batten_error *err) {
    lister self = {.pad = pad, .out = out, .err = err};
    return add_fields(&self, schema, 0, false, NULL);
}

void bt_batch_fields_free(bt_batch_fields *fields) {
    for (size_t i = 0; i < bt_batch_field_count(fields); i++)
        batten_schema_release(bt_batch_field_at(fields, i)->column.schema);
    bt_vec_free(&fields->items);
    bt_arena_free(&fields->arena);
}

void bt_push_field_runs(bt_run rows, const size_t *children, size_t depth, bt_vec *runs) {
    const batten_array *record = rows.array;
    if (depth == 0) {
        bt_runs_push(runs, rows);
        return;
    }
    int64_t step = record->null_count > 0 ? 1 : rows.count;
    for (int64_t row = rows.start; row < rows.start + rows.count; row += step) {
        if (bt_array_is_null(record, row)) {
            bt_runs_push(runs, (bt_run){.count = 1});
        } else {
            bt_run below = {record->children[*children], record->offset + row, step};
            bt_push_field_runs(below, children + 1, depth - 1, runs);
        }
    }
}

batten_status bt_field_in_place(const bt_batch_field *field, bt_run rows, batten_tensor *out,
                                batten_error *err) {
    out->data = NULL;
    for (size_t i = 0; i < field->column.path.depth; i++) {
        const batten_array *record = rows.array;
        if (record->null_count > 0) return BATTEN_OK;
        rows =
            (bt_run){record->children[field->children[i]], record->offset + rows.start, rows.count};
    }
    return bt_stack_in_place(field->column.schema, rows, out, err);
}
