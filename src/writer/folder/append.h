/* The open commit of a folder's writer: new rows, which are appended or replace all others. */
#ifndef BT_WRITER_FOLDER_APPEND_H
#define BT_WRITER_FOLDER_APPEND_H

#include "cast/census.h"
#include "writer/folder/part_writer.h"
#include "writer/partition/partitioner.h"

/* Set the first two members of `parts`, and zero the rest. */
typedef struct bt_folder_append {
    bt_part_writer parts;
    bt_partitioner partitioner;
    batten_schema *schema; /* With the partition keys. NULL until the commit has one. */
    bt_vec has_values;     /* A bool for each of its columns. */
    bt_census census;      /* Of its rows, at any depth. */
} bt_folder_append;

/* As a store's `write`. */
batten_status bt_folder_append_write(bt_folder_append *append, const batten_schema *schema,
                                     batten_array *const *chunks, size_t count, batten_error *err);

typedef struct bt_append_outcome {
    bool has_added_rows;
    bool leaves_narrow_parts; /* The schema widened, and older parts lack the change. */
} bt_append_outcome;

/* The folder as its writer last saw it, from which that made the commit's schema. */
typedef struct bt_append_basis {
    const batten_schema *schema; /* Or NULL. */
    int64_t version;
    bool is_ahead_of_writer; /* As in bt_store. */
} bt_append_basis;

/* Commits what was written, unless the folder has seen `key`, whose data may be NULL. */
batten_status bt_folder_append_commit(bt_folder_append *append, bt_append_basis basis,
                                      batten_bytes key, bt_append_outcome *out, batten_error *err);

/* Forgets the open commit, and removes what it staged. */
void bt_folder_append_discard(bt_folder_append *append);
/* The same, but it changes nothing on disk. */
void bt_folder_append_free(bt_folder_append *append);

#endif
