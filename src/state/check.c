#include "state/check.h"

#include "state/layout.h"
#include "type/class.h"
#include "type/type_text.h"

bool bt_schema_has_states(const batten_schema *schema) {
    for (size_t i = 0; i < schema->child_count; i++) {
        if (bt_state_is_struct(schema->children[i]) || bt_schema_has_states(schema->children[i]))
            return true;
    }
    return false;
}

/* The child of `other` that stands where that of `schema` does, or SIZE_MAX. */
static size_t counterpart(const batten_schema *schema, size_t child, const batten_schema *other) {
    if (schema->type != BATTEN_TYPE_STRUCT) return child < other->child_count ? child : SIZE_MAX;
    if (other->type != BATTEN_TYPE_STRUCT) return SIZE_MAX;
    return bt_find_child(other, schema->children[child]->name, child);
}

static bt_path path_of_child(const batten_schema *schema, size_t child, const bt_path *path) {
    bool is_named = schema->type == BATTEN_TYPE_STRUCT;
    return (bt_path){path, is_named ? schema->children[child]->name : NULL};
}

static batten_status check_elements(const batten_schema *field, const bt_path *path,
                                    batten_error *err) {
    batten_dtype wanted = bt_state_stored_dtype(bt_dtype_named(field->name));
    if (wanted == BATTEN_DTYPE_NONE || bt_class_of(field) == BT_CLASS_NULL) return BATTEN_OK;
    if (bt_is_list(field->type)) {
        const batten_schema *item = field->children[0];
        if (item->type == BATTEN_TYPE_NULL || bt_state_can_hold(bt_value_dtype(item), wanted))
            return BATTEN_OK;
    }
    return bt_misfit(err, path,
                     "a state's tensor would be unreadable as %s; pass states on through "
                     "to_arrow(), or mark their trees with batten.state again",
                     bt_label(field).text);
}

static batten_status check_types(const batten_schema *before, const batten_schema *after,
                                 const bt_path *path, batten_error *err) {
    if (before == after) return BATTEN_OK;
    bool is_in_state = path && bt_state_is_struct(after);
    if (is_in_state && before && before->type == BATTEN_TYPE_STRUCT && !bt_state_is_struct(before))
        return bt_misfit(err, path, "holds plain records, and cannot take a state");
    for (size_t i = 0; i < after->child_count; i++) {
        size_t match = before ? counterpart(after, i, before) : SIZE_MAX;
        const batten_schema *was = match == SIZE_MAX ? NULL : before->children[match];
        bt_path inner = path_of_child(after, i, path);
        if (is_in_state && was != after->children[i])
            BT_TRY(check_elements(after->children[i], &inner, err));
        BT_TRY(check_types(was, after->children[i], &inner, err));
    }
    return BATTEN_OK;
}

batten_status bt_check_state_types(const batten_schema *before, const batten_schema *after,
                                   batten_error *err) {
    return check_types(before, after, NULL, err);
}

static batten_status check_marks(const batten_schema *schema, const batten_array *rows,
                                 bool are_built, const bt_path *path, batten_error *err) {
    if (schema->child_count == 0 || bt_array_is_all_null(rows)) return BATTEN_OK;
    if (path && bt_state_is_struct(schema) && rows->schema->type == BATTEN_TYPE_STRUCT) {
        size_t tree = bt_state_tree_field(rows->schema);
        if (tree != SIZE_MAX && !(are_built && bt_has_own_nulls(rows->children[tree], rows)))
            return BATTEN_OK;
        return bt_misfit(err, path,
                         "holds states, and cannot take a plain record; mark it with batten.state");
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        size_t match = counterpart(schema, i, rows->schema);
        bt_path inner = path_of_child(schema, i, path);
        if (match != SIZE_MAX)
            BT_TRY(check_marks(schema->children[i], rows->children[match], are_built, &inner, err));
    }
    return BATTEN_OK;
}

batten_status bt_check_states_are_marked(const batten_schema *schema, const batten_array *rows,
                                         bool are_built, batten_error *err) {
    return bt_schema_has_states(schema) ? check_marks(schema, rows, are_built, NULL, err)
                                        : BATTEN_OK;
}
