#include "format_api/projection.h"

#include "type/field.h"

batten_status bt_project_schema(const batten_schema *schema, const bt_projection *projection,
                                batten_schema **out, batten_error *err) {
    *out = projection ? NULL : bt_retain(schema);
    if (!projection) return BATTEN_OK;
    batten_schema **children = bt_alloc_zeroed(projection->count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status;
    for (size_t i = 0; i < projection->count; i++) {
        bt_kept_child kept = projection->children[i];
        BT_TRY_OR_DONE(
            bt_project_schema(schema->children[kept.child], kept.within, &children[i], err));
    }
    status = bt_field_with_children(schema, children, projection->count, !*schema->name, out, err);
done:
    bt_schemas_free(children, projection->count);
    return status;
}

batten_status bt_project_array(const batten_array *array, const bt_projection *projection,
                               const batten_schema *projected, batten_array **out,
                               batten_error *err) {
    if (!projection) return bt_array_relabel(array, projected, out, err);
    *out = NULL;
    batten_array **children = bt_alloc_zeroed(projection->count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_array plan = *array;
    plan.schema = projected;
    plan.children = children;
    batten_status status;
    for (size_t i = 0; i < projection->count; i++) {
        bt_kept_child kept = projection->children[i];
        BT_TRY_OR_DONE(bt_project_array(array->children[kept.child], kept.within,
                                        projected->children[i], &children[i], err));
    }
    status = bt_array_new(&plan, out, err);
done:
    bt_arrays_free(children, projection->count);
    return status;
}
