/* Parts under an object log: each is spooled, and uploaded when its commit is first tried.
 *
 * No age makes an unlisted part safe to remove, since its writer may only be suspended. So whoever
 * wants to remove some lists the folder, then commits a sweep, and only then removes those that are
 * still unlisted. A writer that finds a sweep after its upload sends its parts again, under new
 * names with the same tokens. The log orders the two, so no commit ever lists a part that is
 * removed.
 *
 * A part whose log object was lost looks just like one whose writer died before committing it. So a
 * sweep removes a file for good only if some commit added a part with its token. It sets any other
 * part aside, under a name that readers skip. */
#ifndef BT_COMMIT_FOLDER_UPLOADS_H
#define BT_COMMIT_FOLDER_UPLOADS_H

#include "commit/folder/folder.h"

/* Creates the spool of the stage's last part. */
batten_status bt_spool_part(bt_log *log, bt_stage *stage, bt_file **out, batten_error *err);

/* Uploads the staged parts unless that is done, and adds them to the commit after `manifest`. */
batten_status bt_upload_parts(const bt_log *log, const bt_manifest *manifest, bt_stage *stage,
                              bt_commit *commit, batten_error *err);

/* Removes or sets aside the uploaded parts that the folder does not list. Under a local log it does
 * nothing, since each writer has done that on opening. */
batten_status bt_clear_unlisted_parts(bt_folder *folder, batten_error *err);

#endif
