/* Changing a manifest's list of parts, while its lines are read. */
#ifndef BT_COMMIT_FOLDER_PART_LIST_H
#define BT_COMMIT_FOLDER_PART_LIST_H

#include "commit/folder/manifest.h"

/* Updates the parts and the count of rows; a failure changes neither. A part that replaces none
 * goes last. `parts` may then have gaps, and must not be read until they are closed. */
batten_status bt_parts_change(bt_manifest *manifest, const bt_manifest_change *change,
                              batten_error *err);
void bt_parts_close_gaps(bt_manifest *manifest);

#endif
