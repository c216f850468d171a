#include "metadata/awkward.h"

#include "metadata/document.h"
#include "type/field.h"

/* In Parquet files: a tree that must have a node for every field. */
static const char FIELDS_KEY[] = "awkward_array_metadata";
/* A list of objects of one member each, about the rows as a whole. */
static const char ROWS_KEY[] = "ak:parameters";

static bool is_unchanged(const batten_schema *was, const batten_schema *field) {
    return was && was->nullable == field->nullable && bt_schema_same_type(was, field);
}

static const batten_schema *earlier_child(const batten_schema *was, const batten_schema *field,
                                          size_t index) {
    if (!was || field->type == BATTEN_TYPE_STRUCT)
        return bt_field_named(was, field->children[index]->name);
    return index < was->child_count ? was->children[index] : NULL;
}

static void print_kept(bt_vec *text, const bt_json *node, const char *key) {
    const bt_json *value = bt_json_get(node, key);
    bt_vec_printf(text, ", \"%s\": %s", key, value ? "" : "null");
    if (value) bt_json_print(value, text);
}

/* Gathers the node of `field`. `node` is the one that was written for `was`, and both may be NULL.
 * A struct's fields keep their places as it widens. */
static void print_node(bt_document *note, const batten_schema *field, const batten_schema *was,
                       const bt_json *node) {
    if (node && is_unchanged(was, field)) {
        bt_json_print(node, &note->text);
        return;
    }
    if (!was || was->type != field->type) node = NULL;
    bool is_tuple = node && was->child_count == field->child_count &&
                    bt_json_is_true(bt_json_get(node, "record_is_tuple"));
    bt_vec_printf(&note->text, "{\"field_name\": ");
    bt_document_quote(note, field->name);
    bt_vec_printf(&note->text,
                  ", \"mask_type\": %s, \"record_is_tuple\": %s, \"record_is_scalar\": false",
                  field->nullable ? "\"BitMaskedArray\"" : "null", is_tuple ? "true" : "false");
    print_kept(&note->text, node, "node_type");
    print_kept(&note->text, node, "node_parameters");
    print_kept(&note->text, node, "mask_parameters");
    bt_vec_printf(&note->text, ", \"subfield_metadata\": [");
    const bt_json *children = bt_json_get(node, "subfield_metadata"),
                  *child = bt_json_first(children);
    for (size_t i = 0; i < field->child_count; i++, child = bt_json_next(children, child)) {
        const batten_schema *earlier = earlier_child(was, field, i);
        bool is_in_place = was && i < was->child_count && earlier == was->children[i];
        if (i > 0) bt_vec_append_byte(&note->text, ',');
        print_node(note, field->children[i], earlier, is_in_place ? child : NULL);
    }
    bt_vec_printf(&note->text, "]}");
}

static batten_status revise_fields(const batten_schema *before, batten_schema **schema,
                                   batten_error *err) {
    bt_document note = bt_document_open(*schema, FIELDS_KEY);
    if (bt_json_type_of(note.root) != BT_JSON_OBJECT) return bt_document_save(&note, schema, err);
    note.is_removed = bt_schema_contains(*schema, BATTEN_TYPE_MAP); /* It has no node for one. */
    for (size_t i = 0; i < (*schema)->child_count; i++) {
        const batten_schema *field = (*schema)->children[i];
        const batten_schema *was = bt_field_named(before, field->name);
        const bt_json *node = bt_json_get(note.root, field->name);
        if (node && is_unchanged(was, field)) continue;
        if (!node) {
            bt_document_quote(&note, field->name);
            bt_vec_append_byte(&note.text, ':');
        }
        print_node(&note, field, was, node);
        (node ? bt_document_replace : bt_document_append)(&note, node ? node : note.root, "");
    }
    return bt_document_save(&note, schema, err);
}

static const bt_json *find_parameter(const bt_document *note, const char *key) {
    const bt_json *item = bt_json_first(note->root);
    while (item && !bt_json_get(item, key)) item = bt_json_next(note->root, item);
    return bt_json_get(item, key);
}

/* Where whole rows may be null, the nulls of a column that is not listed are taken to be theirs. */
static batten_status list_optional_columns(const batten_schema *before, batten_schema **schema,
                                           batten_error *err) {
    bt_document note = bt_document_open(*schema, ROWS_KEY);
    const bt_json *listed = find_parameter(&note, "optiontype_fields");
    for (size_t i = 0; listed && i < (*schema)->child_count; i++) {
        const batten_schema *field = (*schema)->children[i];
        const batten_schema *was = bt_field_named(before, field->name);
        if (!field->nullable || (was && was->nullable)) continue;
        bt_document_quote(&note, field->name);
        bt_document_append(&note, listed, "");
    }
    return bt_document_save(&note, schema, err);
}

/* In Arrow files each field has its node as an extension type. Widening removes that when the type
 * changes, but not when the field only comes to hold nulls. */
static batten_status remove_extensions(const batten_schema *was, const batten_schema *field,
                                       batten_schema **out, batten_error *err) {
    *out = NULL;
    if (!was || is_unchanged(was, field)) {
        *out = bt_retain(field);
        return BATTEN_OK;
    }
    batten_schema **children = bt_alloc_zeroed(field->child_count, sizeof *children);
    batten_status status;
    BT_TRY_OR_DONE(children ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < field->child_count; i++) {
        BT_TRY_OR_DONE(
            remove_extensions(earlier_child(was, field, i), field->children[i], &children[i], err));
    }
    BT_TRY_OR_DONE(bt_field_with_children(field, children, field->child_count, true, out, err));
    if (bt_metadata_mentions(*out, BT_EXTENSION_NAME_KEY, "awkward")) {
        BT_TRY_OR_DONE(bt_metadata_set(out, BT_EXTENSION_NAME_KEY, NULL, err));
        BT_TRY_OR_DONE(bt_metadata_set(out, BT_EXTENSION_METADATA_KEY, NULL, err));
    }
    if (field->nullable) status = bt_metadata_set(out, "option_type", NULL, err);
done:
    bt_schemas_free(children, field->child_count);
    return status;
}

batten_status bt_awkward_revise(const batten_schema *before, batten_schema **schema,
                                batten_error *err) {
    BT_TRY(revise_fields(before, schema, err));
    if (!bt_schema_lookup(*schema, ROWS_KEY)) return BATTEN_OK;
    BT_TRY(list_optional_columns(before, schema, err));
    batten_schema *plain;
    batten_status status = remove_extensions(before, *schema, &plain, err);
    bt_release(status == BATTEN_OK ? *schema : plain);
    if (status == BATTEN_OK) *schema = plain;
    return status;
}

/* A file that was written from one record would still read as its first row alone. */
batten_status bt_awkward_combine(batten_schema **schema, const bt_addition *addition,
                                 batten_error *err) {
    if (addition->rows_before == 0 || !bt_metadata_mentions(*schema, ROWS_KEY, "true"))
        return BATTEN_OK;
    bt_document note = bt_document_open(*schema, ROWS_KEY);
    const bt_json *is_scalar = find_parameter(&note, "record_is_scalar");
    if (bt_json_is_true(is_scalar)) bt_document_replace(&note, is_scalar, "false");
    return bt_document_save(&note, schema, err);
}
