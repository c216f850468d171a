/* The values of dictionaries, as plain arrays. */
#ifndef BT_ARRAY_DICTIONARY_H
#define BT_ARRAY_DICTIONARY_H

#include "array/dictionary_merger.h"

/* The values merged so far, under `schema`. */
batten_status bt_dictionary_values(const bt_dictionary_merger *merger, const batten_schema *schema,
                                   batten_array **out, batten_error *err);

/* Replaces the indices of a dictionary array, or the runs of a run-end encoded one, by their
 * values. */
batten_status bt_array_decode(const batten_array *array, batten_array **out, batten_error *err);

#endif
