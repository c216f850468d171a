/* Parses one record with json-c, and keeps it from changing anything on the way.
 *
 * Left alone, json-c clamps integers to 64 bits, cuts a key at a NUL, keeps only the last of equal
 * keys, and replaces lone surrogates (and some whole pairs). So it is given a copy in which:
 *  - every key ends in a serial number, which makes it unique;
 *  - an integer that may not fit, and -0, end in "e0", which makes json-c keep their text;
 *  - surrogate pairs are UTF-8, and the rest is refused.
 *
 * Its strict mode is not used: that differs from release to release, and in 0.18 refuses all text
 * beyond ASCII. What it would refuse is refused while the copy is made. */
#ifndef BT_JSON_PARSE_H
#define BT_JSON_PARSE_H

#include <json-c/json.h>

#include "base/vec.h"

enum { BT_JSON_SERIAL_SIZE = 6 };

/* Starts as {0}. */
typedef struct bt_jsonc_parser {
    json_tokener *tokener;
    bt_vec copy;
} bt_jsonc_parser;

/* `record` runs from a brace to a closing bracket. End `*out` with json_object_put(). On failure,
 * `*line` has moved on by the line breaks before the fault. */
batten_status bt_jsonc_parse(bt_jsonc_parser *parser, batten_bytes record, int64_t *line,
                             json_object **out, batten_error *err);
void bt_json_parser_end(bt_jsonc_parser *parser);

/* For walking an object's members in order, with lh_entry_next(). */
static inline struct lh_entry *bt_json_first_member(const json_object *object) {
    return lh_table_head(json_object_get_object(object));
}

static inline batten_bytes bt_json_member_key(const struct lh_entry *member) {
    const char *key = lh_entry_k(member);
    return (batten_bytes){(const uint8_t *)key, strlen(key) - BT_JSON_SERIAL_SIZE};
}

static inline batten_bytes bt_jsonc_string(json_object *string) {
    return (batten_bytes){(const uint8_t *)json_object_get_string(string),
                          (size_t)json_object_get_string_len(string)};
}

/* The text of a json_type_double; NULL for NaN and the infinities. */
static inline const char *bt_json_number_text(json_object *number) {
    return json_object_get_userdata(number);
}

#endif
