/* Recognising another library's table by the names in its folder. */
#ifndef BT_DATASET_FOREIGN_DETECT_H
#define BT_DATASET_FOREIGN_DETECT_H

#include "dataset/foreign/table.h"

/* What one name hints at, as bits. A folder's marks are those of all its names together. */
unsigned bt_foreign_marks_of(const char *name, bool is_folder);

/* Finds the files of the table at `folder`. `*out` stays NULL if the folder is no such table. */
batten_status bt_foreign_table_at(const bt_access *access, const char *folder, unsigned marks,
                                  bt_foreign_table **out, batten_error *err);
/* The same for a table of which `folder` is a partition, or the `data` folder. */
batten_status bt_foreign_table_above(const bt_access *access, const char *folder,
                                     bt_foreign_table **out, batten_error *err);

/* Whether `path`, which lies below the table's root, is one of its data files. */
bool bt_foreign_table_has(const bt_foreign_table *table, const char *path);

#endif
