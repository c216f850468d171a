/* Editing a folder: removing rows, adding and dropping columns, and changing metadata.
 *
 * An edit is planned against one manifest. It stages a successor for each part that it touches,
 * with the untouched chunks copied as they are, and commits them together. What other writers
 * committed meanwhile is then dealt with as follows:
 *
 * - Appends follow a removal, as if it had come first. Their rows are neither filtered nor counted.
 * - After anything else that affects the touched parts, the edit is planned again, a few times.
 * - Added columns are for the rows that the caller saw, and can be read only once. So any change of
 *   rows or parts makes that edit stale. */
#ifndef BT_WRITER_FOLDER_EDIT_H
#define BT_WRITER_FOLDER_EDIT_H

#include "commit/folder/folder.h"
#include "writer/store/change.h"
#include "writer/store/settings.h"

batten_status bt_folder_truncate(bt_settings *settings, bt_folder *folder, int64_t keep,
                                 batten_error *err);
/* `seen_version` is the folder's when the caller last learnt of its rows. */
batten_status bt_folder_change(bt_settings *settings, bt_folder *folder, const bt_change *change,
                               int64_t seen_version, int64_t *removed, batten_error *err);

#endif
