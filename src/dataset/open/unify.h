/* Datasets of files that no manifest speaks for: each is opened once, for its rows and schema. */
#ifndef BT_DATASET_OPEN_UNIFY_H
#define BT_DATASET_OPEN_UNIFY_H

#include "dataset/dataset.h"

/* Finds the files of the dataset's origins, and gives it their rows and one schema for them all. */
batten_status bt_dataset_unify(batten_dataset *dataset, const batten_dataset *previous,
                               batten_error *err);

#endif
