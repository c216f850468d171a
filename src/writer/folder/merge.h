/* Merging a folder's parts: the small ones at its end as it grows, or all in a compaction.
 *
 * Only neighbours within one partition are merged, so that its rows stay in order (invariant F4).
 * Each merged part is a commit of its own, and other writers go on committing while it is written.
 */
#ifndef BT_WRITER_FOLDER_MERGE_H
#define BT_WRITER_FOLDER_MERGE_H

#include "writer/folder/part_writer.h"
#include "writer/store/store.h"

/* Set the first two members of `parts`, and zero the rest. */
typedef struct bt_folder_merger {
    bt_part_writer parts;
    int64_t next_look;       /* No merge is looked for before the folder has this version. */
    int64_t given_up_before; /* Parts of earlier versions stay as they are: one was damaged. */
} bt_folder_merger;

/* Does the first merge that tiers.h finds due, and says whether to call again. One that lacks disk
 * space, or that another writer does first, is skipped. */
batten_status bt_folder_merge_tiers(bt_folder_merger *merger, bool is_final, bool *has_more,
                                    batten_error *err);

batten_status bt_folder_compact(bt_folder_merger *merger, const bt_compaction *compaction,
                                batten_error *err);

#endif
