/* The keys that a folder has seen. Only writers load them. */
#ifndef BT_COMMIT_FOLDER_KEYS_H
#define BT_COMMIT_FOLDER_KEYS_H

#include "array/array.h"

/* Checkpoints store these as they are. */
typedef struct bt_seen_key {
    uint64_t digest[2]; /* The first half of the key's SHA-256. */
    bt_span rows;       /* Where what is left of its commit lies. */
} bt_seen_key;

/* Starts as {0}. */
typedef struct bt_keys {
    bt_vec seen;
    /* An open-addressed table of positions in `seen`, plus one, for the first `indexed` of them. */
    size_t *slots;
    size_t slot_count, indexed;
} bt_keys;

void bt_keys_clear(bt_keys *keys);
void bt_keys_free(bt_keys *keys);

/* Sets the digest of `*out`. */
batten_status bt_key_digest(batten_bytes key, bt_seen_key *out, batten_error *err);
batten_status bt_keys_contain(bt_keys *keys, batten_bytes key, bool *out, batten_error *err);

/* Follows the removal of rows, which are ascending and apart. With `forgets`, a commit that loses
 * its last rows loses its key. */
void bt_keys_remove_rows(bt_keys *keys, const bt_span *removed, size_t count, bool forgets);

#endif
