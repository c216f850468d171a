/* The last step of a cast to a dictionary or to run ends, once the values have their new type. */
#ifndef BT_CAST_ENCODE_H
#define BT_CAST_ENCODE_H

#include "cast/site.h"

/* Encodes `values`, one for each row, as an array of `target`. */
batten_status bt_encode(batten_array *values, const batten_schema *target, const bt_site *site,
                        batten_array **out);
/* The indices of the dictionary array `array`, in the index type of `target`, with new `entries`.
 */
batten_status bt_encode_with_entries(const batten_array *array, batten_array *entries,
                                     const batten_schema *target, const bt_site *site,
                                     batten_array **out);

#endif
