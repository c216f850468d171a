/* Turning the nodes of one column into an array. builder.h explains the steps. */
#ifndef BT_BUILDER_FINISH_H
#define BT_BUILDER_FINISH_H

#include "builder/column.h"

/* The array has the field's name, and its type, widened for the nodes unless it is declared.
 * `field` is a placeholder if nothing is known yet. */
batten_status bt_finish(bt_finisher *finisher, const batten_schema *field, const bt_nodes *nodes,
                        const bt_path *path, batten_array **out);

#endif
