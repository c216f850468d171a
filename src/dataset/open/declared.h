/* The columns that another library's table declares. Its files do not show them all: a column may
 * be newer than every file, and a partition's path has its value but not its type. */
#ifndef BT_DATASET_OPEN_DECLARED_H
#define BT_DATASET_OPEN_DECLARED_H

#include "dataset/dataset.h"

/* Notes a table's schema, which may be NULL, while the dataset's files are being found. */
batten_status bt_declare_columns(batten_dataset *dataset, const batten_schema *schema,
                                 batten_error *err);
/* Puts the declared columns first in the dataset's schema, in their order. Those that no file has
 * get their declared types. */
batten_status bt_apply_declared_columns(batten_dataset *dataset, batten_error *err);

#endif
