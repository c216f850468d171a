#include "writer/dropped.h"

#include "format_api/projection.h"

batten_status bt_note_dropped(bt_names *dropped, const batten_schema *known,
                              const batten_schema *stored, batten_error *err) {
    for (size_t i = 0; i < known->child_count; i++) {
        const char *name = known->children[i]->name;
        if (bt_find_child(stored, name, i) == SIZE_MAX &&
            bt_names_find(dropped, bt_text(name)) == BT_NO_NAME) {
            BT_TRY(bt_names_add(dropped, bt_text(name), err));
        }
    }
    return BATTEN_OK;
}

batten_status bt_without_dropped(const bt_names *dropped, const batten_array *rows,
                                 batten_array **out, batten_error *err) {
    const batten_schema *given = rows->schema;
    bool may_have_any = bt_names_count(dropped) > 0 && given->type == BATTEN_TYPE_STRUCT;
    *out = may_have_any ? NULL : bt_retain(rows);
    if (*out) return BATTEN_OK;
    bt_vec kept = {0};
    for (size_t i = 0; i < given->child_count; i++) {
        if (bt_names_find(dropped, bt_text(given->children[i]->name)) == BT_NO_NAME ||
            !bt_array_is_all_null(rows->children[i])) {
            bt_vec_append(&kept, &(bt_kept_child){i}, sizeof(bt_kept_child));
        }
    }
    bt_projection projection = {BT_VEC_COUNT(&kept, bt_kept_child),
                                BT_VEC_ITEMS(&kept, bt_kept_child)};
    batten_schema *schema = NULL;
    batten_status status = bt_vec_check(&kept, err);
    if (status == BATTEN_OK) status = bt_project_schema(given, &projection, &schema, err);
    if (status == BATTEN_OK) status = bt_project_array(rows, &projection, schema, out, err);
    bt_release(schema);
    bt_vec_free(&kept);
    return status;
}
