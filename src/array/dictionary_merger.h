/* Merging the dictionaries of several arrays into one that only ever grows at its end. */
#ifndef BT_ARRAY_DICTIONARY_MERGER_H
#define BT_ARRAY_DICTIONARY_MERGER_H

#include "array/array.h"

/* Starts as {0}. Equal values share an entry. After a failure it can only be freed. */
typedef struct bt_dictionary_merger {
    bt_array_list sources;            /* Keeps alive what `entries` refers to. */
    bt_vec entries;                   /* One bt_run for each merged value. */
    struct bt_dictionary_slot *slots; /* A hash table of the entries. */
    size_t slot_count;
    bt_vec mappings; /* One for each source. */
} bt_dictionary_merger;

/* Adds the values, and lends each one's index in the merged dictionary. */
batten_status bt_dictionary_merge(bt_dictionary_merger *merger, const batten_array *values,
                                  const int64_t **mapping, batten_error *err);
void bt_dictionary_merger_free(bt_dictionary_merger *merger);

/* Writes the indices of `rows` of a dictionary array, mapped, to `out` in the array's index type.
 * BATTEN_LIMIT if one does not fit. */
batten_status bt_dictionary_remap(const batten_array *array, bt_span rows, const int64_t *mapping,
                                  uint8_t *out, batten_error *err);

#endif
