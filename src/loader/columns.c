#include "loader/columns.h"

#include "cast/cast.h"
#include "state/layout.h"
#include "type/class.h"

typedef struct lister {
    const batten_schema *rows;
    const batten_array *pad;
    bt_batch_fields *out;
    const char *names[BATTEN_MAX_DEPTH];
    size_t children[BATTEN_MAX_DEPTH];
    bool has_records;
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

static batten_status add_column(lister *self, size_t depth, const bt_path *path) {
    const char **names = bt_arena_alloc(&self->out->arena, depth, sizeof *names);
    size_t *children = bt_arena_alloc(&self->out->arena, depth, sizeof *children);
    if (!names || !children || !bt_vec_reserve(&self->out->items, sizeof(bt_batch_field)))
        return bt_no_memory(self->err);
    memcpy((void *)names, (const void *)self->names, depth * sizeof *names);
    memcpy(children, self->children, depth * sizeof *children);
    bt_struct_path place = {children, depth};
    batten_schema *schema;
    BT_TRY(bt_unwrap_schema(self->rows, place, &schema, self->err));
    bt_batch_field *made = (void *)bt_vec_extend(&self->out->items, sizeof *made);
    *made = (bt_batch_field){{{names, depth}, schema, best_form(schema, self->pad)}, place};
    if (made->column.form != BATTEN_FORM_PADDED) return BATTEN_OK;
    return find_fill(self->pad, batten_schema_dtype(schema), path, made->fill, self->err);
}

/* The records that the field holds, alone or in lists, if they are to be taken apart. A state is
 * stored as a record, but only makes sense whole. */
static const batten_schema *records_of(const batten_schema *field) {
    while (bt_is_list(field->type) && bt_class_of(field) == BT_CLASS_LIST)
        field = field->children[0];
    bool is_plain = field->type == BATTEN_TYPE_STRUCT && field->child_count > 0 &&
                    batten_schema_kind(field) == BATTEN_KIND_RECORD && !bt_state_is_struct(field);
    return is_plain ? field : NULL;
}

static batten_status add_fields(lister *self, const batten_schema *record, size_t depth,
                                const bt_path *parent) {
    for (size_t i = 0, found; i < record->child_count; i++) {
        const batten_schema *field = record->children[i], *records = records_of(field);
        BT_TRY(batten_schema_find(record, field->name, &found, self->err)); /* Refuses twins. */
        self->names[depth] = field->name;
        self->children[depth] = i;
        self->has_records |= records != NULL;
        bt_path path = {parent, field->name};
        BT_TRY(records ? add_fields(self, records, depth + 1, &path)
                       : add_column(self, depth + 1, &path));
    }
    return BATTEN_OK;
}

batten_status bt_batch_fields_list(const batten_schema *schema, const batten_array *pad,
                                   bt_batch_fields *out, batten_error *err) {
    lister self = {schema, pad, out, .err = err};
    BT_TRY(add_fields(&self, schema, 0, NULL));
    if (!self.has_records) return BATTEN_OK;
    size_t count = bt_batch_field_count(out);
    batten_schema **columns = (batten_schema **)bt_arena_alloc(&out->arena, count, sizeof *columns);
    if (!columns) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++)
        columns[i] = (batten_schema *)bt_batch_field_at(out, i)->column.schema;
    return bt_schema_with_children(schema, columns, count, &out->unwrapped, err);
}

void bt_batch_fields_free(bt_batch_fields *fields) {
    for (size_t i = 0; i < bt_batch_field_count(fields); i++)
        batten_schema_release(bt_batch_field_at(fields, i)->column.schema);
    batten_schema_release(fields->unwrapped);
    bt_vec_free(&fields->items);
    bt_arena_free(&fields->arena);
}

batten_status bt_batch_fields_unwrap(const bt_batch_fields *fields, batten_array **rows,
                                     batten_error *err) {
    if (!fields->unwrapped) return BATTEN_OK;
    size_t count = bt_batch_field_count(fields);
    batten_array **columns = (batten_array **)bt_alloc_zeroed(count, sizeof *columns), *made;
    if (!columns) return bt_no_memory(err);
    batten_array plan = {
        .schema = fields->unwrapped, .length = (*rows)->length, .children = columns};
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        const bt_batch_field *field = bt_batch_field_at(fields, i);
        BT_TRY_OR_DONE(
            bt_unwrap_array(*rows, field->place, field->column.schema, &columns[i], err));
    }
    BT_TRY_OR_DONE(bt_array_new(&plan, &made, err));
    batten_array_release(*rows);
    *rows = made;
done:
    bt_arrays_free(columns, count);
    return status;
}
