/* Opening a dataset's files as they are needed, and keeping only a few of them open. */
#ifndef BT_DATASET_FRAGMENT_H
#define BT_DATASET_FRAGMENT_H

#include "dataset/dataset.h"

/* An open fragment. Starts as {0}. */
typedef struct bt_opened {
    const batten_dataset *dataset;
    const bt_fragment *fragment;
    bt_snapshot *snapshot;
    const bt_reader *reader;
    bool is_alike; /* The file's schema equals the dataset's. */
} bt_opened;

batten_status bt_fragment_open(const batten_dataset *dataset, size_t index, bt_opened *out,
                               batten_error *err);
void bt_opened_release(bt_opened *opened);
/* Opens a fragment's file afresh, and checks it against what the fragment knows of it. */
batten_status bt_fragment_load(const batten_dataset *dataset, const bt_fragment *fragment,
                               bt_snapshot **out, batten_error *err);
/* Keeps the snapshot, which it retains, in place of the one that has been open for longest. */
void bt_fragment_keep(const batten_dataset *dataset, size_t index, bt_snapshot *snapshot,
                      bool is_alike);

#endif
