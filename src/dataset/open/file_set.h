/* Searching some of a dataset's files for a value of one field, on behalf of a census
 * (cast/census.h). */
#ifndef BT_DATASET_OPEN_FILE_SET_H
#define BT_DATASET_OPEN_FILE_SET_H

#include "dataset/dataset.h"
#include "format_api/find_value.h"

/* The fragments that share their schema with one of `firsts`. Starts with three members set. */
typedef struct bt_file_set {
    const batten_dataset *dataset;
    const bt_fragment *const *firsts;
    size_t count;
    /* The file that was searched last stays open, for its other fields. */
    const void *last_searched;
    bt_snapshot *snapshot;
    bt_value_finder finder;
} bt_file_set;

/* A bt_value_search, whose context is a bt_file_set. */
batten_status bt_file_set_search(void *context, const bt_path *path, bool *found,
                                 batten_error *err);
void bt_file_set_close(bt_file_set *set);

#endif
