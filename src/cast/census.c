#include "cast/census.h"

#include "type/tensor_type.h"

/* The array that holds the values of `array`, beneath any encoding. NULL if it has none. */
static const batten_array *values_of(const batten_array *array) {
    while (array && !bt_array_is_all_null(array)) {
        if (!bt_is_encoded(array->schema)) return array;
        array = array->children[array->schema->child_count - 1];
    }
    return NULL;
}

/* The items of lists, the entries of maps, or the elements of tensors. NULL for any other type. */
static const batten_array *items_of(const batten_array *array) {
    const batten_schema *schema = array->schema;
    if (bt_is_list(schema->type) || schema->type == BATTEN_TYPE_MAP) return array->children[0];
    return bt_tensor_form_of(schema) ? array->children[bt_tensor_data_child(schema)]->children[0]
                                     : NULL;
}

/* The values at `path`, or NULL if there are none. The members of a map's entries and of a union
 * match by position, which a path does not give. So if one is not found by name, this sets
 * `*is_unsure`. */
static const batten_array *values_at(const batten_array *array, const bt_path *root,
                                     const bt_path *path, bool *is_unsure) {
    if (path == root) return values_of(array);
    BT_ASSERT(path);
    const batten_array *parent = values_at(array, root, path->parent, is_unsure);
    if (!parent) return NULL;
    if (!path->name) return values_of(items_of(parent));
    size_t child = bt_find_child(parent->schema, path->name, 0), only;
    if (child != SIZE_MAX) {
        *is_unsure |= batten_schema_find(parent->schema, path->name, &only, NULL) != BATTEN_OK;
        return values_of(parent->children[child]);
    }
    bool may_be_entries = path->parent != root && !path->parent->name &&
                          !parent->schema->nullable && parent->schema->child_count == 2;
    *is_unsure |= may_be_entries || bt_is_union(parent->schema->type);
    return NULL;
}

bool bt_array_has_value(const batten_array *array, const bt_path *root, const bt_path *path) {
    bool is_unsure = false;
    return values_at(array, root, path, &is_unsure) || is_unsure;
}

/* A path is remembered as its steps end to end. Each is a letter, then any name, and a NUL. */
static void append_step(const char *name, bt_vec *key) {
    bt_vec_append_byte(key, name ? 'f' : 'i');
    bt_vec_append(key, name ? name : "", name ? strlen(name) + 1 : 1);
}

static void append_path(const bt_path *path, bt_vec *key) {
    if (!path) return;
    append_path(path->parent, key);
    append_step(path->name, key);
}

/* Adds the field of `key` and those below it. Clears `*is_complete` if one may still be vacant. */
static batten_status add_field(bt_census *census, const batten_array *array, bt_vec *key,
                               bool *is_complete, batten_error *err) {
    if (array->schema->type == BATTEN_TYPE_NULL) return BATTEN_OK;
    BT_TRY(bt_vec_check(key, err));
    const batten_array *values = values_of(array);
    bool is_known = bt_names_find(&census->paths, bt_vec_bytes(key)) != BT_NO_NAME;
    if (!values) {
        *is_complete &= is_known && array->schema->child_count == 0;
        return BATTEN_OK;
    }
    if (!is_known) BT_TRY(bt_names_add(&census->paths, bt_vec_bytes(key), err));
    size_t size = key->size;
    const batten_array *items = items_of(values);
    if (items) {
        append_step(NULL, key);
        BT_TRY(add_field(census, items, key, is_complete, err));
        key->size = size;
    }
    /* A struct of `data` and `shape` may be read as a tensor or as a record, so it is added as
     * both. */
    bool has_names =
        values->schema->type == BATTEN_TYPE_STRUCT || bt_is_union(values->schema->type);
    for (size_t i = 0; has_names && i < values->schema->child_count; i++) {
        append_step(values->schema->children[i]->name, key);
        BT_TRY(add_field(census, values->children[i], key, is_complete, err));
        key->size = size;
    }
    return BATTEN_OK;
}

batten_status bt_census_add(bt_census *census, const batten_array *rows, batten_error *err) {
    if (rows->schema == census->complete) return BATTEN_OK;
    bt_vec key = {0};
    append_step("", &key);
    bool is_complete = true;
    batten_status status = add_field(census, rows, &key, &is_complete, err);
    bt_vec_free(&key);
    if (status != BATTEN_OK || !is_complete) return status;
    batten_schema_release(census->complete);
    census->complete = batten_schema_retain(rows->schema);
    return BATTEN_OK;
}

batten_status bt_census_has_value(bt_census *census, const bt_path *path, bool *out,
                                  batten_error *err) {
    *out = true;
    if (!census) return BATTEN_OK;
    batten_status status;
    bt_vec key = {0};
    append_step("", &key);
    append_path(path, &key);
    BT_TRY_OR_DONE(bt_vec_check(&key, err));
    *out = bt_names_find(&census->paths, bt_vec_bytes(&key)) != BT_NO_NAME;
    if (*out || !census->search) goto done;
    BT_TRY_OR_DONE(census->search(census->context, path, out, err));
    if (*out) status = bt_names_add(&census->paths, bt_vec_bytes(&key), err);
done:
    bt_vec_free(&key);
    return status;
}

bool bt_census_knows_value(const bt_census *census, const bt_path *path) {
    bt_vec key = {0};
    append_step("", &key);
    append_path(path, &key);
    bool is_known = !key.failed && bt_names_find(&census->paths, bt_vec_bytes(&key)) != BT_NO_NAME;
    bt_vec_free(&key);
    return is_known;
}

batten_status bt_census_learn(bt_census *census, const bt_census *other, batten_error *err) {
    for (size_t i = 0; i < bt_names_count(&other->paths); i++) {
        batten_bytes key = bt_name_at(&other->paths, i);
        if (bt_names_find(&census->paths, key) == BT_NO_NAME)
            BT_TRY(bt_names_add(&census->paths, key, err));
    }
    return BATTEN_OK;
}

void bt_census_free(bt_census *census) {
    bt_names_free(&census->paths);
    batten_schema_release(census->complete);
    census->complete = NULL;
}
