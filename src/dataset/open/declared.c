#include "dataset/open/declared.h"

#include "dataset/hive.h"
#include "dataset/partition.h"
#include "type/class.h"
#include "type/names.h"

batten_status bt_declare_columns(batten_dataset *dataset, const batten_schema *schema,
                                 batten_error *err) {
    size_t count = BT_VEC_COUNT(&dataset->declared, batten_schema *);
    if (!schema ||
        (count > 0 && BT_VEC_ITEMS(&dataset->declared, batten_schema *)[count - 1] == schema))
        return BATTEN_OK;
    bt_vec_append(&dataset->declared, &schema, sizeof schema);
    BT_TRY(bt_vec_check(&dataset->declared, err));
    (void)bt_retain(schema);
    return BATTEN_OK;
}

static bool is_in_a_file(const batten_dataset *dataset, const char *name) {
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        if (bt_find_child(dataset->fragments[i].schema, name, 0) != SIZE_MAX) return true;
    }
    return false;
}

static batten_status has_empty_value(const batten_dataset *dataset, const char *key, bool *out,
                                     batten_error *err) {
    bt_vec text = {0};
    *out = false;
    for (size_t i = 0; i < dataset->fragment_count && !*out; i++)
        *out = bt_partition_text(dataset->fragments[i].location, key, &text) && text.size == 0;
    batten_status status = bt_vec_check(&text, err);
    bt_vec_free(&text);
    return status;
}

/* Delta's protocol makes a partition's empty value null. Few tables have one, and the others are
 * spared the mark that says so. */
static batten_status declare_key(const batten_dataset *dataset, const batten_schema *declared,
                                 batten_schema **out, batten_error *err) {
    bool needs_mark;
    BT_TRY(has_empty_value(dataset, declared->name, &needs_mark, err));
    batten_key_value mark = {bt_text(BT_HIVE_EMPTY_KEY), bt_text("null")};
    return bt_schema_with_metadata(declared, &mark, needs_mark, out, err);
}

/* Files may differ from the table in how they store text, and keep a narrower number. */
static bool casts_plainly(const batten_schema *stored, const batten_schema *declared) {
    bt_class kind = bt_class_of(declared);
    return kind == bt_class_of(stored) &&
           (kind == BT_CLASS_STRING || kind == BT_CLASS_NUMBER || kind == BT_CLASS_DECIMAL) &&
           stored->type != declared->type;
}

/* `stored`, with the fields that `declared` has inside it and no file has. They come last. */
static batten_status add_inner_fields(const batten_schema *stored, const batten_schema *declared,
                                      batten_schema **out, batten_error *err) {
    bool are_structs = stored->type == BATTEN_TYPE_STRUCT && declared->type == BATTEN_TYPE_STRUCT;
    if (!are_structs && !(bt_is_list(stored->type) && bt_is_list(declared->type))) {
        *out = bt_retain(stored);
        return BATTEN_OK;
    }
    size_t count = stored->child_count, most = count + declared->child_count;
    batten_schema **children = bt_alloc_zeroed(most, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status;
    for (size_t i = 0; i < stored->child_count; i++) {
        const batten_schema *child = stored->children[i];
        size_t found = are_structs ? bt_find_child(declared, child->name, i) : 0;
        if (found == SIZE_MAX) {
            children[i] = bt_retain(child);
        } else {
            BT_TRY_OR_DONE(add_inner_fields(child, declared->children[found], &children[i], err));
        }
    }
    for (size_t i = 0; are_structs && i < declared->child_count; i++) {
        if (bt_find_child(stored, declared->children[i]->name, i) == SIZE_MAX)
            children[count++] = bt_retain(declared->children[i]);
    }
    status = bt_schema_with_children(stored, children, count, out, err);
done:
    bt_schemas_free(children, most);
    return status;
}

static batten_status choose_column(const batten_dataset *dataset, const batten_schema *declared,
                                   batten_schema **out, batten_error *err) {
    size_t found = bt_find_child(dataset->schema, declared->name, 0);
    const batten_schema *stored = found == SIZE_MAX ? NULL : dataset->schema->children[found];
    if (stored && !is_in_a_file(dataset, declared->name))
        return declare_key(dataset, declared, out, err);
    bool is_one_table = dataset->declared.size == sizeof declared;
    if (stored && !(is_one_table && casts_plainly(stored, declared)))
        return add_inner_fields(stored, declared, out, err);
    *out = bt_retain(declared);
    return BATTEN_OK;
}

/* `columns` has room for them. */
static batten_status add_declared(const batten_dataset *dataset, const batten_schema *declared,
                                  bt_names *added, batten_schema **columns, batten_error *err) {
    for (size_t i = 0; i < declared->child_count; i++) {
        const batten_schema *column = declared->children[i];
        if (bt_names_find(added, bt_text(column->name)) != BT_NO_NAME) continue;
        BT_TRY(choose_column(dataset, column, &columns[bt_names_count(added)], err));
        BT_TRY(bt_names_add(added, bt_text(column->name), err));
    }
    return BATTEN_OK;
}

batten_status bt_apply_declared_columns(batten_dataset *dataset, batten_error *err) {
    batten_schema *const *tables = BT_VEC_ITEMS(&dataset->declared, batten_schema *);
    size_t table_count = BT_VEC_COUNT(&dataset->declared, batten_schema *);
    if (table_count == 0) return BATTEN_OK;
    batten_schema *found = dataset->schema, *completed = NULL;
    size_t most = found->child_count;
    for (size_t i = 0; i < table_count; i++) most += tables[i]->child_count;
    batten_schema **columns = bt_alloc_zeroed(most, sizeof *columns);
    if (!columns) return bt_no_memory(err);
    bt_names added = {0};
    batten_status status;
    for (size_t i = 0; i < table_count; i++)
        BT_TRY_OR_DONE(add_declared(dataset, tables[i], &added, columns, err));
    size_t count = bt_names_count(&added);
    for (size_t i = 0; i < found->child_count; i++) {
        if (bt_names_find(&added, bt_text(found->children[i]->name)) == BT_NO_NAME)
            columns[count++] = bt_retain(found->children[i]);
    }
    BT_TRY_OR_DONE(bt_schema_with_children(found, columns, count, &completed, err));
    dataset->schema = completed;
    bt_release(found);
done:
    bt_schemas_free(columns, most);
    bt_names_free(&added);
    return status;
}
