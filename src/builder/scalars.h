/* Finishing a column of bools, numbers, decimals, times, strings or bytes. */
#ifndef BT_BUILDER_SCALARS_H
#define BT_BUILDER_SCALARS_H

#include "builder/column.h"

batten_status bt_finish_scalars(bt_finisher *finisher, bt_column *column, batten_array **out);

/* Whether a field that is not encoded can store the node without widening. */
bool bt_scalar_fits(const batten_schema *field, const bt_node *node, bt_rounding rounding);

#endif
