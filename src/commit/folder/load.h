/* Finding a folder's log, and reading its manifest. None of this takes a lock. */
#ifndef BT_COMMIT_FOLDER_LOAD_H
#define BT_COMMIT_FOLDER_LOAD_H

#include "commit/folder/log.h"

/* The log that has authority over the folder. If there is none, it is a local log with `exists`
 * false. */
batten_status bt_log_find(const batten_filesystem *filesystem, const char *folder, bt_log **out,
                          batten_error *err);

/* Fails for a path that has no log: BATTEN_UNSUPPORTED, unless it does not exist at all. */
batten_status bt_no_versions(const batten_filesystem *filesystem, const char *path,
                             batten_error *err);
/* The same, but on an object store it is the object log that would start or continue the folder. */
batten_status bt_log_find_for_writing(const batten_filesystem *filesystem, const char *folder,
                                      bt_log **out, batten_error *err);
batten_status bt_log_exists(const batten_filesystem *filesystem, const char *folder, bool *out,
                            batten_error *err);

/* The folder's latest manifest. `*out` stays NULL if it has none. */
batten_status bt_manifest_open(const batten_filesystem *filesystem, const char *folder,
                               bt_manifest **out, batten_error *err);
/* The manifest after commit `version`, whose parts may have been merged since. BATTEN_STALE if the
 * folder no longer has its rows, or never had that version. */
batten_status bt_manifest_open_at(const batten_filesystem *filesystem, const char *folder,
                                  int64_t version, bt_manifest **out, batten_error *err);
/* The later state, at the cost of the new commits; `previous` itself, retained, if there are none.
 */
batten_status bt_manifest_refresh(const batten_filesystem *filesystem, const bt_manifest *previous,
                                  bt_manifest **out, batten_error *err);

/* For a part that is missing: BATTEN_STALE if it was dropped since `manifest` was read. */
batten_status bt_part_check_listed(const batten_filesystem *filesystem, const bt_manifest *manifest,
                                   const bt_part *part, batten_error *err);

#endif
