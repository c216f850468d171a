#include "metadata/awkward.h"

#include "metadata/document.h"
#include "type/class.h"
#include "type/extension.h"

/* A list of objects of one member each, about the rows as a whole. */
static const char ROWS_KEY[] = "ak:parameters";

/* As in Awkward, the last of several counts. */
static const bt_json *find_member(const bt_document *note, const char *key) {
    const bt_json *found = NULL;
    for (const bt_json *item = bt_json_first(note->root); item;
         item = bt_json_next(note->root, item)) {
        if (bt_json_get(item, key)) found = bt_json_get(item, key);
    }
    return found;
}

static bool has_optional_rows(const batten_schema *schema) {
    return bt_metadata_mentions(schema, ROWS_KEY, "askedArray\":") ||
           bt_metadata_mentions(schema, ROWS_KEY, "\"IndexedOptionArray\":");
}

static bool is_listed(const bt_json *names, const char *name) {
    const bt_json *item = bt_json_first(names);
    while (item && !bt_bytes_equal(bt_json_text(item), bt_text(name)))
        item = bt_json_next(names, item);
    return item != NULL;
}

/* Where whole rows may be null, the nulls of a column that is not listed are taken to be theirs.
 * This lists the columns that `rows` may bring nulls to, or without rows all of them. */
static batten_status list_optional_columns(batten_schema **schema, const batten_array *rows,
                                           batten_error *err) {
    if (!has_optional_rows(*schema)) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, ROWS_KEY);
    const bt_json *listed = find_member(&note, "optiontype_fields");
    for (size_t i = 0; listed && i < (*schema)->child_count; i++) {
        const char *name = (*schema)->children[i]->name;
        size_t given = rows ? bt_find_child(rows->schema, name, i) : SIZE_MAX;
        bool is_full = given != SIZE_MAX && !bt_has_own_nulls(rows->children[given], rows);
        if (is_full || is_listed(listed, name)) continue;
        bt_document_quote(&note, name);
        bt_document_append(&note, listed, "");
    }
    return bt_document_save(&note, schema, err);
}

/* Widening removes the extension type of a field that changes. It is put back, for the sake of its
 * parameters, and without any claim that the field has no nulls. */
static batten_status restore_extension(const batten_schema *was, batten_schema **field,
                                       batten_error *err) {
    if ((*field)->nullable && !was->nullable)
        BT_TRY(bt_metadata_set(field, "option_type", NULL, err));
    if (bt_extension_of(was) != BT_EXTENSION_AWKWARD || bt_class_of(was) != bt_class_of(*field))
        return BATTEN_OK;
    BT_TRY(bt_metadata_copy_extension(was, field, err));
    bt_document node = bt_document_open(*field, BT_EXTENSION_METADATA_KEY);
    if ((*field)->nullable)
        bt_document_replace(&node, bt_json_get(node.root, "mask_type"), "\"BitMaskedArray\"");
    if (was->child_count != (*field)->child_count)
        bt_document_replace(&node, bt_json_get(node.root, "record_is_tuple"), "false");
    return bt_document_save(&node, field, err);
}

batten_status bt_awkward_revise(const batten_schema *before, batten_schema **schema,
                                batten_error *err) {
    BT_TRY(bt_awkward_tree_update(schema, &(bt_awkward_change){before}, err));
    if (!bt_schema_lookup(*schema, ROWS_KEY) || bt_schema_lookup(*schema, BT_AWKWARD_TREE_KEY))
        return BATTEN_OK;
    return bt_revise_changed_fields(before, schema, restore_extension, err);
}

batten_status bt_awkward_adopt(batten_schema **schema, const batten_schema *added,
                               batten_error *err) {
    BT_TRY(list_optional_columns(schema, NULL, err));
    bt_awkward_change change = {*schema, added, .adds_columns = true, .is_first = true};
    return bt_awkward_tree_update(schema, &change, err);
}

/* Takes the name and the parameters of the rows from `given`, unless they have their own. */
static batten_status combine_row_parameters(batten_schema **schema, const batten_schema *given,
                                            bt_vec *warning, batten_error *err) {
    if (!bt_schema_lookup(given, ROWS_KEY)) return BATTEN_OK;
    batten_bytes nothing = bt_text("[]");
    if (!bt_schema_lookup(*schema, ROWS_KEY))
        BT_TRY(bt_metadata_set(schema, ROWS_KEY, &nothing, err));
    bt_document note = bt_document_open(*schema, ROWS_KEY);
    bt_document other = bt_document_open(given, ROWS_KEY);
    note.edits.failed |= other.edits.failed;
    const bt_json *stored = find_member(&note, "RecordArray");
    const bt_json *chosen =
        bt_awkward_choose_parameters(stored, find_member(&other, "RecordArray"), NULL, warning);
    if (chosen && chosen != stored) {
        bt_vec_printf(&note.text, "{\"RecordArray\":");
        bt_json_print(chosen, &note.text);
        bt_document_append(&note, note.root, "}");
    }
    bt_document_free(&other);
    return bt_document_save(&note, schema, err);
}

/* A file that was written from one record would still read as its first row alone. */
static batten_status cease_to_be_scalar(batten_schema **schema, batten_error *err) {
    if (!bt_metadata_mentions(*schema, ROWS_KEY, "true")) return BATTEN_OK;
    bt_document note = bt_document_open(*schema, ROWS_KEY);
    const bt_json *is_scalar = find_member(&note, "record_is_scalar");
    if (bt_json_is_true(is_scalar)) bt_document_replace(&note, is_scalar, "false");
    return bt_document_save(&note, schema, err);
}

batten_status bt_awkward_combine(batten_schema **schema, const bt_addition *addition,
                                 batten_error *err) {
    const batten_schema *given = addition->schema;
    bool is_first = addition->rows_before == 0;
    if (!is_first) BT_TRY(cease_to_be_scalar(schema, err));
    if (!given || !bt_metadata_same(*schema, given, ROWS_KEY)) {
        BT_TRY(list_optional_columns(schema, addition->rows, err));
        if (given) BT_TRY(combine_row_parameters(schema, given, addition->warning, err));
    }
    /* Built rows bring a node only with a new field, which bt_awkward_revise() has seen. */
    if (!given && !is_first && !bt_schema_lookup(*schema, BT_AWKWARD_TREE_KEY)) return BATTEN_OK;
    bt_awkward_change change = {*schema, addition->rows ? addition->rows->schema : given,
                                addition->rows, .is_first = is_first, .warning = addition->warning};
    return bt_awkward_tree_update(schema, &change, err);
}
