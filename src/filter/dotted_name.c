/* Finding a nested field by a name such as "muon.pt". Names may hold dots themselves. */
#include "batten/filter.h"
#include "batten/types.h"
#include "type/class.h"

enum { MAX_NAMES_LISTED = 30 };

/* Fills `names` and returns the path's depth, or else 0. A whole name wins over a nested field. */
static size_t resolve(const batten_schema *record, const char *name, const char **names) {
    size_t whole = bt_find_child(record, name, 0);
    if (whole != SIZE_MAX) {
        names[0] = record->children[whole]->name;
        return 1;
    }
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        size_t size = strlen(names[0] = field->name);
        if (strncmp(name, field->name, size) != 0 || name[size] != '.') continue;
        while (batten_schema_kind(field) == BATTEN_KIND_LIST) field = field->children[0];
        if (field->type != BATTEN_TYPE_STRUCT) continue;
        size_t depth = resolve(field, name + size + 1, names + 1);
        if (depth > 0) return depth + 1;
    }
    return 0;
}

typedef struct listing {
    const char *names[BATTEN_MAX_DEPTH];
    size_t count;
    bt_vec text;
} listing;

static void list_fields(const batten_schema *record, size_t depth, listing *list) {
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        list->names[depth] = *field->name ? field->name : "\"\"";
        if (field->type == BATTEN_TYPE_STRUCT && field->child_count > 0 &&
            bt_class_of(field) == BT_CLASS_RECORD) {
            list_fields(field, depth + 1, list);
        } else if (list->count++ < MAX_NAMES_LISTED) {
            bt_vec_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", list->names[0]);
            for (size_t k = 1; k <= depth; k++) bt_vec_printf(&list->text, ".%s", list->names[k]);
        }
    }
}

batten_status batten_field_path_find(const batten_schema *schema, const char *name,
                                     const char *names[BATTEN_MAX_DEPTH], batten_field_path *out,
                                     batten_error *err) {
    *out = (batten_field_path){names, resolve(schema, name, names)};
    if (out->depth > 0) return BATTEN_OK;
    listing list = {0};
    list_fields(schema, 0, &list);
    if (list.count == 0) bt_vec_printf(&list.text, "none");
    if (list.count > MAX_NAMES_LISTED)
        bt_vec_printf(&list.text, " and %zu more", list.count - MAX_NAMES_LISTED);
    bt_vec_append_byte(&list.text, '\0');
    batten_status status = bt_vec_check(&list.text, err);
    if (status == BATTEN_OK) {
        status = bt_fail(err, BATTEN_NOT_FOUND, "no field is named '%s'; there are: %s", name,
                         (const char *)list.text.data);
    }
    bt_vec_free(&list.text);
    return status;
}
