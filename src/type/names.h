/* Numbering distinct names in the order that they come, and matching the fields of two structs. */
#ifndef BT_TYPE_NAMES_H
#define BT_TYPE_NAMES_H

#include "type/path.h"
#include "type/schema.h"

/* Starts as {0}. */
typedef struct bt_names {
    bt_arena text;
    bt_vec entries;  /* One batten_bytes for each name, with a NUL after it. */
    uint32_t *slots; /* A hash table of numbers plus one. */
    size_t slot_count;
} bt_names;

#define BT_NO_NAME SIZE_MAX

size_t bt_names_find(const bt_names *names, batten_bytes name);
/* Copies a name that is not there yet, and gives it the next number. */
batten_status bt_names_add(bt_names *names, batten_bytes name, batten_error *err);
void bt_names_free(bt_names *names);

static inline size_t bt_names_count(const bt_names *names) {
    return BT_VEC_COUNT(&names->entries, batten_bytes);
}

static inline batten_bytes bt_name_at(const bt_names *names, size_t number) {
    return BT_VEC_ITEMS(&names->entries, batten_bytes)[number];
}

/* For each field of `wanted`, which field of `given` has its name, or BT_NO_NAME. Duplicated names
 * match only where they have the same position. End `*out` with bt_free(). */
batten_status bt_match_fields(const batten_schema *wanted, const batten_schema *given,
                              const bt_path *path, size_t **out, batten_error *err);

#endif
