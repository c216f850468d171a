#include "metadata/document.h"

bt_document bt_document_open(const batten_schema *schema, const char *key) {
    bt_document document = {.key = key};
    const batten_bytes *text = schema ? bt_schema_lookup(schema, key) : NULL;
    document.edits.failed = text && bt_json_parse(*text, &document.root, NULL) == BATTEN_NO_MEMORY;
    return document;
}

void bt_document_free(bt_document *document) {
    bt_free(document->root);
    bt_vec_free(&document->edits);
    bt_vec_free(&document->text);
    bt_arena_free(&document->arena);
}

batten_status bt_document_save(bt_document *document, batten_schema **schema, batten_error *err) {
    size_t count = BT_VEC_COUNT(&document->edits, bt_json_edit);
    bt_vec printed = {0};
    batten_status status = bt_vec_check(&document->edits, err);
    if (status == BATTEN_OK && document->is_removed) {
        status = bt_metadata_set(schema, document->key, NULL, err);
    } else if (status == BATTEN_OK && count > 0) {
        bt_json_print_edited(document->root, BT_VEC_ITEMS(&document->edits, bt_json_edit), count,
                             &printed);
        batten_bytes value = bt_vec_bytes(&printed);
        status = printed.failed ? bt_no_memory(err)
                                : bt_metadata_set(schema, document->key, &value, err);
    }
    bt_vec_free(&printed);
    bt_document_free(document);
    return status;
}

static void add_edit(bt_document *document, bt_json_edit edit, const char *json) {
    bt_vec_append(&document->text, json, strlen(json));
    const char *text = bt_arena_text(&document->arena, bt_vec_bytes(&document->text));
    document->edits.failed |= !text || document->text.failed;
    document->text.size = 0;
    if (!text || !edit.target) return;
    edit.text = bt_text(text);
    bt_vec_append(&document->edits, &edit, sizeof edit);
}

void bt_document_replace(bt_document *document, const bt_json *target, const char *json) {
    add_edit(document, (bt_json_edit){BT_JSON_REPLACE, target}, json);
}

void bt_document_append(bt_document *document, const bt_json *container, const char *json) {
    if (!bt_json_is_container(container)) container = NULL;
    add_edit(document, (bt_json_edit){BT_JSON_APPEND, container}, json);
}

void bt_document_remove(bt_document *document, const bt_json *target) {
    add_edit(document, (bt_json_edit){BT_JSON_REMOVE, target}, "");
}

void bt_document_quote(bt_document *document, const char *name) {
    bt_vec_append_byte(&document->text, '"');
    bt_json_escape(bt_text(name), &document->text);
    bt_vec_append_byte(&document->text, '"');
}

batten_status bt_metadata_set(batten_schema **schema, const char *key, const batten_bytes *value,
                              batten_error *err) {
    const batten_schema *old = *schema;
    const batten_bytes *held = bt_schema_lookup(old, key);
    if (held && value ? bt_bytes_equal(*held, *value) : held == value) return BATTEN_OK;
    bt_vec pairs = {0};
    for (size_t i = 0; i < old->metadata_count; i++) {
        if (!bt_bytes_equal(old->metadata[i].key, bt_text(key)))
            bt_vec_append(&pairs, &old->metadata[i], sizeof(batten_key_value));
    }
    if (value)
        bt_vec_append(&pairs, &(batten_key_value){bt_text(key), *value}, sizeof(batten_key_value));
    batten_schema *changed;
    batten_status status = bt_schema_new_with_pairs(*old, &pairs, &changed, err);
    bt_vec_free(&pairs);
    BT_TRY(status);
    bt_release(old);
    *schema = changed;
    return BATTEN_OK;
}

bool bt_metadata_mentions(const batten_schema *schema, const char *key, const char *words) {
    const batten_bytes *text = bt_schema_lookup(schema, key);
    return text && strstr((const char *)text->data, words);
}

bool bt_metadata_same(const batten_schema *a, const batten_schema *b, const char *key) {
    const batten_bytes *first = bt_schema_lookup(a, key), *second = bt_schema_lookup(b, key);
    return first && second ? bt_bytes_equal(*first, *second) : first == second;
}

const batten_schema *bt_field_named(const batten_schema *parent, const char *name) {
    size_t index = parent && name ? bt_find_child(parent, name, 0) : SIZE_MAX;
    return index == SIZE_MAX ? NULL : parent->children[index];
}

bool bt_keeps_type(const batten_schema *before, const batten_schema *after, const char *name) {
    const batten_schema *was = bt_field_named(before, name), *is = bt_field_named(after, name);
    return was && is && bt_schema_same_type(was, is);
}

batten_status bt_metadata_copy_extension(const batten_schema *model, batten_schema **field,
                                         batten_error *err) {
    static const char *const keys[] = {BT_EXTENSION_NAME_KEY, BT_EXTENSION_METADATA_KEY};
    for (size_t i = 0; i < BT_COUNT_OF(keys); i++)
        BT_TRY(bt_metadata_set(field, keys[i], bt_schema_lookup(model, keys[i]), err));
    return BATTEN_OK;
}

/* The child of `was` that has become a child of `field`, if any. */
static const batten_schema *earlier_child(const batten_schema *was, const batten_schema *field,
                                          size_t index) {
    if (field->type == BATTEN_TYPE_STRUCT) return bt_field_named(was, field->children[index]->name);
    return index < was->child_count ? was->children[index] : NULL;
}

batten_status bt_revise_changed_fields(const batten_schema *was, batten_schema **field,
                                       bt_field_reviser *revise, batten_error *err) {
    const batten_schema *old = *field;
    if (!was || (was->nullable == old->nullable && bt_schema_same_type(was, old))) return BATTEN_OK;
    batten_schema **children = bt_alloc_zeroed(old->child_count, sizeof *children), *made = NULL;
    size_t count = old->child_count;
    bool is_same = true;
    batten_status status;
    BT_TRY_OR_DONE(children ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) {
        children[i] = bt_retain(old->children[i]);
        BT_TRY_OR_DONE(
            bt_revise_changed_fields(earlier_child(was, old, i), &children[i], revise, err));
        is_same &= children[i] == old->children[i];
    }
    if (!is_same) {
        BT_TRY_OR_DONE(bt_schema_with_children(old, children, count, &made, err));
        bt_release(old);
        *field = made;
    }
    status = revise(was, field, err);
done:
    bt_schemas_free(children, count);
    return status;
}
