/* A JSON value in a schema's metadata, and the edits that are to be made to it. */
#ifndef BT_METADATA_DOCUMENT_H
#define BT_METADATA_DOCUMENT_H

#include "codec/json.h"
#include "type/schema.h"

/* It remembers a failed allocation, as a vec does. */
typedef struct bt_document {
    const char *key;
    bt_json *root; /* NULL if the key is absent, or its value is not JSON. */
    bt_vec edits;
    bt_vec text; /* Where the text of the next edit is gathered. */
    bt_arena arena;
    bool is_removed; /* Set this to remove the whole key. */
} bt_document;

bt_document bt_document_open(const batten_schema *schema, const char *key);
void bt_document_free(bt_document *document);
/* Replaces `*schema` with one that has the edits, if there are any, and frees the document. */
batten_status bt_document_save(bt_document *document, batten_schema **schema, batten_error *err);

/* The first two add `json` to the gathered text, and use that up. A NULL target is no edit. */
void bt_document_replace(bt_document *document, const bt_json *target, const char *json);
void bt_document_append(bt_document *document, const bt_json *container, const char *json);
void bt_document_remove(bt_document *document, const bt_json *target);
/* Adds `name` to the gathered text, as a JSON string. */
void bt_document_quote(bt_document *document, const char *name);

/* Replaces `*schema` with one that has `value` under `key`, or for NULL does not have the key. */
batten_status bt_metadata_set(batten_schema **schema, const char *key, const batten_bytes *value,
                              batten_error *err);
/* Whether the value under `key` has these words in it, which is far cheaper than parsing it. */
bool bt_metadata_mentions(const batten_schema *schema, const char *key, const char *words);
/* Whether both schemas have the same value under `key`, or neither has one. */
bool bt_metadata_same(const batten_schema *a, const batten_schema *b, const char *key);

/* NULL if there is no such field. Either argument may be NULL. */
const batten_schema *bt_field_named(const batten_schema *parent, const char *name);
/* Whether both schemas have a column of that name, with one type. */
bool bt_keeps_type(const batten_schema *before, const batten_schema *after, const char *name);

/* Gives `*field` the extension type of `model`, which has one. */
batten_status bt_metadata_copy_extension(const batten_schema *model, batten_schema **field,
                                         batten_error *err);

/* May replace `*field`, which has come of `was` by widening. */
typedef batten_status bt_field_reviser(const batten_schema *was, batten_schema **field,
                                       batten_error *err);
/* Calls `revise` for each field whose type or nullability has changed, children first. */
batten_status bt_revise_changed_fields(const batten_schema *was, batten_schema **field,
                                       bt_field_reviser *revise, batten_error *err);

#endif
