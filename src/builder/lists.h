/* Splitting a column of lists into the column of their items. */
#ifndef BT_BUILDER_LISTS_H
#define BT_BUILDER_LISTS_H

#include "builder/column.h"

/* Sets the list type to build, and adds every item to `items`. The caller ends both, on failure
 * too. */
batten_status bt_split_lists(bt_finisher *finisher, const bt_column *column, batten_schema **model,
                             bt_nodes *items);

/* Rewrites a column of real numbers, whose field is complex, as lists of two parts, and sets the
 * field to build. Complex numbers themselves come as arrays. The caller ends both, on failure too.
 */
batten_status bt_pair_real_numbers(bt_finisher *finisher, const bt_column *column,
                                   batten_schema **field, bt_nodes *pairs);

#endif
