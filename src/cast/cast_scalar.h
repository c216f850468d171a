/* Casting bools, numbers, times, decimals, text and bytes. The array is trimmed, and neither type
 * is encoded. */
#ifndef BT_CAST_CAST_SCALAR_H
#define BT_CAST_CAST_SCALAR_H

#include "cast/site.h"

batten_status bt_cast_fixed(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out);
batten_status bt_cast_bytes(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out);

/* Between bool and arrow.bool8. */
batten_status bt_cast_bools(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out);

#endif
