#include "metadata/extensions.h"

#include "base/utf8.h"
#include "type/extension.h"

/* NULL unless the field has an extension type that Batten does not know. */
static const batten_bytes *foreign_name(const batten_schema *field) {
    bool is_foreign = bt_extension_of(field) == BT_EXTENSION_OTHER ||
                      bt_extension_of(bt_schema_decoded(field)) == BT_EXTENSION_OTHER;
    return is_foreign ? bt_extension_name_of(field) : NULL;
}

static batten_status warn_of_mixture(const bt_addition *addition, const bt_path *path,
                                     batten_bytes name, bool is_kept, batten_error *err) {
    bool has_value = addition->rows && bt_array_has_value(addition->rows, NULL, path);
    if (!addition->rows) BT_TRY(bt_census_has_value(addition->census, path, &has_value, err));
    if (!has_value) return BATTEN_OK;
    while (path->parent) path = path->parent;
    bt_warning_add(
        addition->warning,
        "column \"%s\" mixes plain values with the extension type %s, and all are read %s",
        path->name, bt_utf8_is_valid(name.data, name.size) ? (const char *)name.data : "?",
        is_kept ? "as that type" : "as plain ones");
    return BATTEN_OK;
}

static batten_status compare(const batten_schema *held, const batten_schema *given,
                             const bt_path *path, const bt_addition *addition, batten_error *err) {
    if (held == given) return BATTEN_OK;
    const batten_bytes *kept = foreign_name(held), *lost = foreign_name(given);
    if (path && kept && !bt_extension_name_of(given))
        return warn_of_mixture(addition, path, *kept, true, err);
    if (path && lost && !bt_extension_name_of(held))
        return warn_of_mixture(addition, path, *lost, false, err);
    held = bt_schema_decoded(held);
    given = bt_schema_decoded(given);
    bool is_record = given->type == BATTEN_TYPE_STRUCT;
    for (size_t i = 0; i < given->child_count; i++) {
        const batten_schema *child = given->children[i];
        size_t match = is_record ? bt_find_child(held, child->name, i) : i;
        if (match >= held->child_count) continue;
        BT_TRY(compare(held->children[match], child,
                       &(bt_path){path, is_record ? child->name : NULL}, addition, err));
    }
    return BATTEN_OK;
}

batten_status bt_extensions_combine(const batten_schema *schema, const bt_addition *addition,
                                    batten_error *err) {
    if (!addition->schema || bt_schema_same_type(schema, addition->schema)) return BATTEN_OK;
    return compare(schema, addition->schema, NULL, addition, err);
}
