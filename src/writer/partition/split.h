/* Dividing rows by the values of their partition keys. */
#ifndef BT_WRITER_PARTITION_SPLIT_H
#define BT_WRITER_PARTITION_SPLIT_H

#include "array/array.h"

enum { BT_MAX_PARTITIONS = 100000 }; /* In one commit. */

/* Which columns go into folder names, and which into files. Starts as {0}. */
typedef struct bt_split {
    batten_schema *keys;   /* Outermost first. */
    batten_schema *stored; /* The other columns, and a record of the keys in its metadata. */
    size_t *sources;       /* The column of each field of `keys`, and then of `stored`. */
} bt_split;

/* `partition_by` is a struct with a field named for each key. Free `*out` after a failure too. */
batten_status bt_split_new(const batten_schema *partition_by, const batten_schema *schema,
                           bt_split *out, batten_error *err);
void bt_split_free(bt_split *split);

/* BATTEN_SCHEMA if a key's folder names under the `earlier` schema would not do for the `later`. */
batten_status bt_check_keys_keep_types(const batten_schema *partition_by,
                                       const batten_schema *earlier, const batten_schema *later,
                                       batten_error *err);
/* BATTEN_INVALID unless a folder has the keys that a writer was given. Either may be NULL. */
batten_status bt_check_same_keys(const batten_schema *stored, const batten_schema *given,
                                 batten_error *err);

/* Receives a copy of the stored columns of the rows that belong in `folder`, as in "a=1/b=x/". */
typedef batten_status (*bt_group_taker)(void *context, const char *folder, const batten_array *rows,
                                        batten_error *err);

/* Each group keeps the order of its rows. BATTEN_LIMIT for more than `max_groups`. */
batten_status bt_split_rows(const bt_split *split, const batten_array *rows, size_t max_groups,
                            bt_group_taker take, void *context, batten_error *err);
batten_status bt_too_many_partitions(size_t limit, batten_error *err);

#endif
