/* Splitting a column of maps into the columns of their keys and their values, and joining those
 * again. */
#ifndef BT_BUILDER_MAPS_H
#define BT_BUILDER_MAPS_H

#include "builder/column.h"

/* Adds the keys to `sides[0]` and the values to `sides[1]`, and sets the field that each starts
 * from. The caller ends all four, on failure too. */
batten_status bt_split_maps(bt_finisher *finisher, const bt_column *column,
                            batten_schema *fields[2], bt_nodes sides[2]);
batten_status bt_join_maps(bt_finisher *finisher, bt_column *column, batten_array *const sides[2],
                           batten_array **out);

#endif
