/* Gathering rows by partition, in bounded memory. They wait until the end, or until too many do.
 * The fullest partitions then each become one more file, so one file is open at a time. */
#ifndef BT_WRITER_PARTITION_PARTITIONER_H
#define BT_WRITER_PARTITION_PARTITIONER_H

#include "writer/partition/split.h"
#include "writer/store/batcher.h"

/* Writes one file of `schema` in `folder`, as in "a=1/b=x/". bt_partitioner_feed() gives it rows.
 */
typedef batten_status (*bt_partition_writer)(void *context, const char *folder,
                                             const batten_schema *schema, const bt_array_list *rows,
                                             batten_error *err);

/* Set the first three members, and zero the rest. */
typedef struct bt_partitioner {
    const batten_schema *partition_by; /* Borrowed. */
    bt_partition_writer write;
    void *context;

    batten_schema *schema; /* Of the latest rows, keys included. */
    bt_split split;
    bt_arena folders;
    bt_vec partitions;
    size_t sorted_count; /* The first ones are in the order of their folders. */
    uint64_t waiting_bytes;
    int64_t rows;
} bt_partitioner;

/* Adds the chunks, which have `schema`. That is never narrower than the one before it. */
batten_status bt_partitioner_add(bt_partitioner *partitioner, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err);
/* Writes all that waits. */
batten_status bt_partitioner_flush(bt_partitioner *partitioner, batten_error *err);
/* How many different folders the partitions so far have, at every depth. */
size_t bt_partitioner_count_folders(const bt_partitioner *partitioner);
void bt_partitioner_free(bt_partitioner *partitioner);

/* Passes the rows through the batcher under `schema`, which may be wider, and clears it. */
batten_status bt_partitioner_feed(const bt_array_list *rows, const batten_schema *schema,
                                  bt_batcher *batcher, batten_error *err);

#endif
