/* The lines of logs and checkpoints: JSON objects whose last member, the seal, is the CRC-32 of the
 * bytes before it. */
#ifndef BT_COMMIT_FOLDER_LINE_H
#define BT_COMMIT_FOLDER_LINE_H

#include "base/vec.h"
#include "codec/json_value.h"

#define BT_MAX_LINE_SIZE BT_GIB

typedef enum bt_seal { BT_SEAL_ABSENT, BT_SEAL_BROKEN, BT_SEAL_INTACT } bt_seal;

/* `text` has no line feed. */
bt_seal bt_line_seal_of(batten_bytes text);
/* Closes the object that starts at byte `start` with its seal, and ends the line. */
batten_status bt_line_seal(bt_vec *out, size_t start, batten_error *err);

/* Each reads a member, and leaves `out` as it is if there is none. One of another type is
 * BATTEN_CORRUPT. */
batten_status bt_line_count(const bt_json *line, const char *key, int64_t *out, batten_error *err);
batten_status bt_line_text(const bt_json *line, const char *key, const char **out,
                           batten_error *err);
batten_status bt_line_hex(const bt_json *line, const char *key, void *out, size_t size,
                          batten_error *err);
/* Appends what the member holds in base64. */
batten_status bt_line_bytes(const bt_json *line, const char *key, bt_vec *out, batten_error *err);

/* Each appends a comma and a member. */
void bt_line_put_text(bt_vec *out, const char *key, batten_bytes text);
void bt_line_put_hex(bt_vec *out, const char *key, const void *bytes, size_t size);
void bt_line_put_bytes(bt_vec *out, const char *key, batten_bytes bytes);

#endif
