/* Parts in a local folder: each is written as a temporary, and renamed once its commit's number is
 * known. */
#ifndef BT_COMMIT_FOLDER_PLACE_H
#define BT_COMMIT_FOLDER_PLACE_H

#include "commit/folder/log.h"

/* Creates the temporary of the stage's last part, and sets that part's path. */
batten_status bt_create_temporary_part(bt_log *log, bt_stage *stage, bt_file **out,
                                       batten_error *err);

/* Replaces the commit's parts with the staged ones, named with the version of `model`. If that has
 * a token, theirs count up from it. */
batten_status bt_name_parts(const bt_stage *stage, bt_part_name model, bt_commit *commit,
                            batten_error *err);

/* Within a turn: gives the staged parts their names, durably, and adds them to the commit that
 * follows `manifest`. Its version rises past any that another program's file has taken. */
batten_status bt_place_parts(bt_log *log, const bt_manifest *manifest, bt_stage *stage,
                             bt_commit *commit, batten_error *err);

#endif
