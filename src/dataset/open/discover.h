/* Finding the data files of folders and globs. */
#ifndef BT_DATASET_OPEN_DISCOVER_H
#define BT_DATASET_OPEN_DISCOVER_H

#include "dataset/dataset.h"
#include "dataset/names.h"

/* Appends a bt_fragment for each data file of a path, folder or glob, in natural order. Their
 * paths lie in the dataset's arena. The caller releases their listings, on failure too. */
batten_status bt_discover(batten_dataset *dataset, bt_location origin, bt_vec *fragments,
                          batten_error *err);
/* The same, but a folder with a complete manifest is one fragment, whose path ends in a slash. */
batten_status bt_discover_fragments(batten_dataset *dataset, bt_location origin, bt_vec *fragments,
                                    batten_error *err);

/* Warns if the folder at `path` holds rows that its manifest does not give. */
batten_status bt_warn_of_manifest(batten_dataset *dataset, const char *path,
                                  const bt_manifest *manifest, batten_error *err);

#endif
