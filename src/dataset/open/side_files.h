/* Telling a table's files from what people and tools leave beside them.
 *
 * Some names are never data, and those files are not opened. Some names promise data, and such a
 * file is an error if it cannot be read, since skipping it would lose rows quietly. For every other
 * name the content decides. */
#ifndef BT_DATASET_OPEN_SIDE_FILES_H
#define BT_DATASET_OPEN_SIDE_FILES_H

#include "dataset/dataset.h"

/* Marks of success, summaries, temporaries and hidden files; but `_key=value` is a partition. */
bool bt_is_hidden(const char *name, bool is_folder);
/* Whether the name alone shows that a file is not data, as that of a checksum or a note does. */
bool bt_is_side_file(const char *name);

/* Removes the files whose content is plainly not data from a vec of bt_fragment, from index `first`
 * on. If that would leave none, they all stay, so that opening them says what they are. */
batten_status bt_drop_side_files(const bt_access *access, bt_vec *fragments, size_t first,
                                 batten_error *err);

#endif
