/* Opening a dataset's files as they are needed, and keeping only a few of them open. */
#ifndef BT_DATASET_FRAGMENT_H
#define BT_DATASET_FRAGMENT_H

#include "dataset/dataset.h"

/* An open file of a dataset. Starts as {0}. */
typedef struct bt_opened {
    const batten_dataset *dataset;
    const bt_fragment *fragment;
    bt_snapshot *snapshot;
    const bt_reader *reader;
    bool is_alike; /* The file's schema equals the dataset's. */
    bt_span rows;  /* Rows of the dataset that follow one another in the file. */
    int64_t shift; /* Subtract it from the number of one of those, for its number in the file. */
    /* NULL, unless the file is a merged partition, whose rows alternate with those of others. It
     * then stands for the file, and is only to be compared. */
    const void *interleaved;
} bt_opened;

/* Opens the file that holds `row`, which is in range. */
batten_status bt_open_row(const batten_dataset *dataset, int64_t row, bt_opened *out,
                          batten_error *err);
/* Opens a fragment that is a file, which may have no rows. */
batten_status bt_fragment_open(const batten_dataset *dataset, size_t index, bt_opened *out,
                               batten_error *err);
void bt_opened_release(bt_opened *opened);
bt_location bt_opened_location(const bt_opened *opened);
/* Those of `opened->rows` that lie in this batch of the file. */
bt_span bt_opened_batch_rows(const bt_opened *opened, int64_t batch);

/* What bt_open_row() would give, unless a part has gone. */
typedef struct bt_file_rows {
    bt_span rows;
    int64_t shift;
    const void *interleaved;
} bt_file_rows;

/* It opens nothing. */
bt_file_rows bt_file_rows_at(const batten_dataset *dataset, int64_t row);

/* Opens a fragment's file afresh, and checks it against what the fragment knows of it. */
batten_status bt_fragment_load(const batten_dataset *dataset, const bt_fragment *fragment,
                               bt_snapshot **out, batten_error *err);
/* Keeps the snapshot, which it retains, in place of the one that has been open for longest. */
void bt_fragment_keep(const batten_dataset *dataset, const bt_fragment *fragment,
                      bt_snapshot *snapshot);

#endif
