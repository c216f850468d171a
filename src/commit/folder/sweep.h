/* Files of a local folder that its manifest does not list: what crashes leave, and how that is told
 * from a manifest that has lost lines.
 *
 * A part goes only if the log shows that a commit dropped it. Any other may hold acknowledged rows
 * whose line was lost, which looks just like a crash before that line. It is set aside instead.
 *
 * So is a file with the name and size of a dropped part, whatever it holds. ext4 with
 * data=writeback reuses a removed file's blocks at once, so a power cut can bring it back with
 * other bytes. */
#ifndef BT_COMMIT_FOLDER_SWEEP_H
#define BT_COMMIT_FOLDER_SWEEP_H

#include "commit/folder/log.h"

/* Ends the name of a part that was set aside. */
#define BT_UNLISTED_ENDING ".unlisted"
/* The same for the part of a line that Batten 0.1 left torn. `verify` does not report these, since
 * programs written for that release expect no finding once they have resumed after a crash. */
#define BT_TORN_ENDING ".torn"
/* A stage's first temporary is locked. The others have its name, with this and a number added. */
#define BT_STAGE_SEPARATOR '+'

/* Batten moves no file that it did not write. It knows its own by their checksums. */
batten_status bt_is_own_file(const batten_filesystem *filesystem, const char *path, bool *out,
                             batten_error *err);
/* Renames the folder's `file` so that no reader sees it, and warns. */
batten_status bt_set_aside(const bt_log *log, const bt_manifest *manifest, const char *file,
                           batten_error *err);

/* BATTEN_CORRUPT if the folder's parts show that `manifest` has lost lines. It needs no turn. */
batten_status bt_check_log_end(bt_log *log, const bt_manifest *manifest, batten_error *err);
/* Within a turn: makes that check, and then clears away dead writers' temporaries and unlisted
 * parts. BATTEN_CORRUPT also if a listed part is missing. */
batten_status bt_sweep(bt_log *log, const bt_manifest *manifest, batten_error *err);
/* Clears away only the temporaries, which takes no turn. */
batten_status bt_sweep_temporaries(const bt_log *log, batten_error *err);

#endif
