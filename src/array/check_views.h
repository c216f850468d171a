/* Running the deferred checksums of an array that is about to be copied or written. */
#ifndef BT_ARRAY_CHECK_VIEWS_H
#define BT_ARRAY_CHECK_VIEWS_H

#include "array/array.h"
#include "batten/table.h"

/* BATTEN_CORRUPT if any buffer of the array, or of its children, is a view of a file that fails its
 * checksum. Each checksum is computed only once. See codec/deferred.h. */
batten_status bt_array_check_views(const batten_array *array, batten_error *err);
batten_status bt_table_check_views(const batten_table *table, batten_error *err);

#endif
