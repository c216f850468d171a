/* The folder protocol: how any number of writers change one table, with no server between them.
 *
 * A folder holds parts, which are complete Parquet or Arrow files that never change, and a log of
 * commits. Each commit adds parts, drops parts, or both, and its number is a version of the table.
 * Replaying the log gives the manifest: the schema, and the segments of parts that make up the
 * rows, in order. Only the log says what counts, so a part that it does not list has no rows for
 * Batten. A checkpoint saves replaying from the start.
 *
 * Every change, from an append to a compaction, takes the same steps:
 *
 * 1. Stage. Write the new parts where no reader looks, and make them durable. All encoding and
 *    decoding happens here, while other writers go on committing.
 * 2. Catch up. Replay the commits that came meanwhile.
 * 3. Prepare. Describe the change against that latest manifest, or find that it conflicts.
 * 4. Try to make it the next commit. If another writer got there first, go back to step 2.
 * 5. Remove the parts that the commit dropped.
 *
 * Steps 2 to 5 are a turn. log.h has the operations behind them, and local_log.h those of a disk,
 * where a turn holds a lock and step 4 therefore always wins. object_log.h has those of an object
 * store, where step 2 costs requests, so a writer that seems to be alone skips it until it loses.
 *
 * Invariants, beside those of docs/durability.md:
 *
 * F1. A part is durable under its name before a commit lists it, and is removed only after a
 *     commit that drops it is durable.
 * F2. No version is used twice, and the log only grows.
 * F3. Merging changes neither the order of rows nor their terms (format_api/terms.h). So a reader
 *     whose part has gone can prove that a later manifest has the same rows, and read them there.
 * F4. The parts of one partition hold its rows in order, one part after another.
 * F5. Every value of every part fits the manifest's schema, though a part's own may be narrower. */
#ifndef BT_COMMIT_FOLDER_FOLDER_H
#define BT_COMMIT_FOLDER_FOLDER_H

#include "commit/folder/log.h"

/* A writer's hold on a folder. Starts as {0}; free it after a failure too. */
typedef struct bt_folder {
    bt_log *log;           /* From bt_log_find(), with a writer's members set. */
    bt_manifest *manifest; /* As of the latest turn. It changes in place, so copy it to keep it. */
    bt_keys keys;
    bool is_resumed; /* Clear it to have the next call look over the folder as opening does. */
    /* This writer's latest append, whose term the next may share if nobody comes between. */
    int64_t append_version;
    uint64_t append_term;
} bt_folder;

/* Loads the manifest, creates the log if need be, and clears away what crashes left. A writer of
 * the whole table creates the log only with its commit, so that a failure leaves nothing behind. */
batten_status bt_folder_open(bt_folder *folder, batten_error *err);
void bt_folder_free(bt_folder *folder);

/* Brings the manifest up to date. BATTEN_STALE if the log was cut or replaced. */
batten_status bt_folder_catch_up(bt_folder *folder, batten_error *err);

/* Step 3. Fills `commit`, which starts as an append of the staged parts to the folder's manifest,
 * or clears `*is_wanted`. Other writers are waiting, so it reads no part. */
typedef batten_status (*bt_commit_preparer)(void *context, bt_commit *commit, bool *is_wanted,
                                            batten_error *err);

/* Steps 2 to 5. The stage is empty afterwards exactly if its parts were committed, or may be. */
batten_status bt_folder_commit(bt_folder *folder, bt_stage *stage, bt_commit_preparer prepare,
                               void *context, batten_error *err);

/* Writes a checkpoint if that would save readers anything. A failure costs only that saving. */
void bt_folder_checkpoint(bt_folder *folder);

#endif
