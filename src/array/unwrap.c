#include "array/unwrap.h"

#include "array/take.h"
#include "array/trim.h"

bt_struct_path bt_only_field(size_t depth) {
    static const size_t first_children[BATTEN_MAX_DEPTH + 1];
    return (bt_struct_path){first_children, depth};
}

static bt_struct_path rest_of(bt_struct_path path) {
    return (bt_struct_path){path.children + 1, path.depth - 1};
}

static batten_status unwrap_field(const batten_schema *schema, bt_struct_path path,
                                  batten_schema **out, batten_error *err) {
    *out = path.depth == 0 ? batten_schema_retain(schema) : NULL;
    if (*out) return BATTEN_OK;
    bool is_struct = schema->type == BATTEN_TYPE_STRUCT;
    batten_schema *inner = NULL;
    BT_TRY(is_struct ? bt_unwrap_schema(schema, path, &inner, err)
                     : unwrap_field(schema->children[0], path, &inner, err));
    batten_schema plan = is_struct ? *inner : *schema;
    plan.nullable |= schema->nullable;
    if (!is_struct) {
        plan.name = inner->name;
        plan.children = &inner;
        plan.metadata_count = 0;
    }
    batten_status status = bt_schema_new(&plan, out, err);
    batten_schema_release(inner);
    return status;
}

batten_status bt_unwrap_schema(const batten_schema *rows, bt_struct_path path, batten_schema **out,
                               batten_error *err) {
    return unwrap_field(rows->children[*path.children], rest_of(path), out, err);
}

/* For types with no validity of their own, whose nulls have to be built. */
static batten_status gather_with_nulls(const batten_array *values, const batten_array *parent,
                                       const batten_schema *schema, batten_array **out,
                                       batten_error *err) {
    bt_vec runs = {0};
    for (int64_t row = 0; row < values->length;) {
        bool is_null = bt_array_is_null(parent, row);
        bt_run run = {is_null ? NULL : values, row, 0};
        run.count = bt_bits_run(parent->validity.data, parent->offset + row, values->length - row,
                                !is_null);
        bt_vec_append(&runs, &run, sizeof run);
        row += run.count;
    }
    batten_status status = bt_vec_check(&runs, err);
    if (status == BATTEN_OK) {
        status = bt_array_take(schema, BT_VEC_ITEMS(&runs, bt_run), BT_VEC_COUNT(&runs, bt_run),
                               out, err);
    }
    bt_vec_free(&runs);
    return status;
}

/* `values` under `schema`, and null wherever `parent` is. */
static batten_status inherit_nulls(const batten_array *values, const batten_array *parent,
                                   const batten_schema *schema, batten_array **out,
                                   batten_error *err) {
    if (!parent->validity.data) return bt_array_relabel(values, schema, out, err);
    if (!bt_has_validity(schema)) return gather_with_nulls(values, parent, schema, out, err);
    batten_array *trimmed = NULL;
    BT_TRY(bt_array_trim(values, (bt_span){0, values->length}, &trimmed, err));
    batten_array plan = *trimmed;
    plan.schema = schema;
    plan.null_count = BT_COUNT_NULLS;
    size_t size = bt_bitmap_size(plan.length);
    uint8_t *validity = bt_buffer_new_zeroed(size, &plan.validity);
    if (validity) {
        bt_bits_copy(validity, 0, parent->validity.data, parent->offset, plan.length);
        for (size_t i = 0; trimmed->validity.data && i < size; i++) {
            validity[i] &= trimmed->validity.data[i];
        }
    }
    batten_status status = validity ? bt_array_new(&plan, out, err) : bt_no_memory(err);
    if (validity) bt_buffer_release(&plan.validity);
    batten_array_release(trimmed);
    return status;
}

batten_status bt_unwrap_array(const batten_array *rows, bt_struct_path path,
                              const batten_schema *schema, batten_array **out, batten_error *err) {
    if (path.depth == 0) return bt_array_relabel(rows, schema, out, err);
    batten_array *child = NULL, *inner = NULL;
    batten_status status;
    if (rows->schema->type == BATTEN_TYPE_STRUCT) {
        BT_TRY_OR_DONE(bt_array_child(rows, *path.children, &child, err));
        BT_TRY_OR_DONE(bt_unwrap_array(child, rest_of(path), schema, &inner, err));
        status = inherit_nulls(inner, rows, schema, out, err);
    } else {
        BT_TRY_OR_DONE(bt_array_trim(rows, (bt_span){0, rows->length}, &child, err));
        BT_TRY_OR_DONE(bt_unwrap_array(child->children[0], path, schema->children[0], &inner, err));
        batten_array plan = *child;
        plan.schema = schema;
        plan.children = &inner;
        status = bt_array_new(&plan, out, err);
    }
done:
    batten_array_release(inner);
    batten_array_release(child);
    return status;
}
