/* Telling a table's files from what people and tools leave beside them.
 *
 * Some names are never data, and those files are not opened. Some names promise data, and such a
 * file is an error if it cannot be read, since skipping it would lose rows quietly. For every other
 * name the content decides. */
#ifndef BT_DATASET_OPEN_SIDE_FILES_H
#define BT_DATASET_OPEN_SIDE_FILES_H

#include "dataset/dataset.h"

/* Removes the files whose content is plainly not data from a vec of bt_fragment, from index `first`
 * on. If that would leave none, they all stay, so that opening them says what they are. */
batten_status bt_drop_side_files(const bt_access *access, bt_vec *fragments, size_t first,
                                 batten_error *err);

#endif
