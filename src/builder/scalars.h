/* Finishing a column of bools, numbers, decimals, times, strings or bytes. */
#ifndef BT_BUILDER_SCALARS_H
#define BT_BUILDER_SCALARS_H

#include "builder/column.h"

batten_status bt_finish_scalars(bt_finisher *finisher, bt_column *column, batten_array **out);

#endif
