/* Whole JSON documents, such as other libraries' metadata: parsing, printing and editing. */
#ifndef BT_CODEC_JSON_H
#define BT_CODEC_JSON_H

#include "base/vec.h"
#include "codec/json_value.h"

/* Parses text that is one value, as leniently as json_parser.h describes. End `*out` with
 * bt_free(). It is NULL after a failure, which is BATTEN_CORRUPT, BATTEN_LIMIT or
 * BATTEN_NO_MEMORY. */
batten_status bt_json_parse(batten_bytes text, bt_json **out, batten_error *err);

/* Appends an int64_t for each item. False unless `array` holds only integers that are not negative.
 * The caller checks the vec. */
bool bt_json_counts(const bt_json *array, bt_vec *out);

/* Members may come in any order. Objects of over 256 members are taken to differ. */
bool bt_json_equal(const bt_json *a, const bt_json *b);

/* Appends UTF-8 text with quotes, backslashes and all control characters escaped. */
void bt_json_escape(batten_bytes text, bt_vec *out);

/* Appends the value's text. Members keep their order, and numbers their digits. */
void bt_json_print(const bt_json *value, bt_vec *out);

typedef struct bt_json_edit {
    enum {
        BT_JSON_REPLACE, /* `text` takes the place of the target. */
        BT_JSON_REMOVE,  /* The target goes, and in an object so does its key. */
        BT_JSON_APPEND   /* `text`, an item or a `"key": value`, goes last in the target. */
    } action;
    const bt_json *target; /* An edit of NULL does nothing. */
    batten_bytes text;     /* JSON, which is not checked. */
} bt_json_edit;

/* As bt_json_print(), with the edits made. They may come in any order, and are left sorted. Several
 * appends to one target come out in no set order. */
void bt_json_print_edited(const bt_json *root, bt_json_edit *edits, size_t count, bt_vec *out);

#endif
