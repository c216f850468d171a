/* Folders that another library keeps as a table, such as Delta Lake's.
 *
 * Such a folder also holds files whose rows were deleted, replaced or never committed, so reading
 * all of its files would give wrong rows. Each format's module works out which files make up the
 * table now. Where the files alone would not give the table's rows, it refuses. */
#ifndef BT_DATASET_FOREIGN_TABLE_H
#define BT_DATASET_FOREIGN_TABLE_H

#include "codec/json.h"
#include "dataset/access.h"

/* Shared; ends with bt_release(). */
typedef struct bt_foreign_table {
    const bt_access *access;
    const char *root;
    const char *format;    /* For messages, as in "a Delta table". */
    bt_vec files;          /* The paths of its data files, relative to the root. */
    batten_schema *schema; /* The columns that it declares, if they are known. */
    /* The files that it leaves out are tables of their own, which a glob may ask for. */
    bool has_other_tables;
    /* The root is not a start of the path that was opened, which led into it by a link or by "..".
     */
    bool is_behind_link;
    bt_arena arena;
} bt_foreign_table;

batten_status bt_foreign_table_new(const bt_access *access, const char *root, const char *format,
                                   bt_foreign_table **out, batten_error *err);
/* `path` must last as long as the table. */
batten_status bt_foreign_add_file(bt_foreign_table *table, const char *path, batten_error *err);
/* Fails with BATTEN_UNSUPPORTED. `reason` continues "it is a Delta table, and". */
batten_status bt_foreign_refuse(const bt_foreign_table *table, const char *reason,
                                batten_error *err);

/* In the following, paths are relative to the root, and results lie in the table's arena. */

/* NULL without memory. */
const char *bt_foreign_join(bt_foreign_table *table, const char *folder, const char *name);
/* Appends the paths of a folder's files to a vec, in natural order. With `is_deep`, that includes
 * those of its subfolders, hidden ones aside. A missing folder has no files. */
batten_status bt_foreign_list(bt_foreign_table *table, const char *folder, bool is_deep,
                              bt_vec *paths, batten_error *err);
batten_status bt_foreign_open(const bt_foreign_table *table, const char *path, bt_file **out,
                              batten_error *err);
/* Appends the file's content to `out`. */
batten_status bt_foreign_read(const bt_foreign_table *table, const char *path, bt_vec *out,
                              batten_error *err);
/* End `*out` with bt_free(). */
batten_status bt_foreign_read_json(const bt_foreign_table *table, const char *path, bt_json **out,
                                   batten_error *err);

#endif
