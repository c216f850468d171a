/* A folder's commit log: an ordered list of commits to which any writer can add the next, and
 * exactly one wins. This is all that the folder protocol asks of storage. Locks, renames and
 * listings belong to the implementations. */
#ifndef BT_COMMIT_FOLDER_LOG_H
#define BT_COMMIT_FOLDER_LOG_H

#include "commit/barrier.h"
#include "commit/folder/replay.h"
#include "commit/folder/stage.h"

typedef struct bt_log bt_log;

typedef struct bt_log_ops {
    /* Replays the commits after the position of the replay's manifest. */
    batten_status (*read_since)(bt_log *log, bt_replay *replay, batten_error *err);
    /* Appends the latest checkpoint, at least up to its keys; nothing if there is none. */
    batten_status (*read_checkpoint)(bt_log *log, bool with_keys, bt_vec *out, batten_error *err);

    /* The rest is for writers. */

    /* Makes the log exist, durably, unless it does. It is empty, or appears at once with `first`,
     * a commit of parts that are in place already. */
    batten_status (*create)(bt_log *log, const bt_commit *first, batten_error *err);
    /* Between these two a log may keep other writers waiting, so that `try_commit` never loses.
     * Within a turn, what `read_since` has replayed is durable. */
    batten_status (*begin_turn)(bt_log *log, batten_error *err);
    void (*end_turn)(bt_log *log);

    /* Creates the file of the stage's last part, and sets that part's path or spool. */
    batten_status (*create_part)(bt_log *log, bt_stage *stage, bt_file **out, batten_error *err);
    /* Optional. Makes that file durable, once it is complete. */
    batten_status (*finish_part)(bt_log *log, bt_file *file, batten_error *err);
    /* Within a turn: gives the staged parts their names, adds them to `commit`, and makes that the
     * log's next entry, durably, unless another commit has come after the replay's manifest. If it
     * wins, the commit is replayed and the parts are no longer the stage's. */
    batten_status (*try_commit)(bt_log *log, bt_replay *replay, bt_commit *commit, bt_stage *stage,
                                bool *has_won, batten_error *err);

    /* Within a turn: clears away what dead writers left beside the parts of `manifest`. */
    batten_status (*sweep)(bt_log *log, const bt_manifest *manifest, batten_error *err);
    batten_status (*write_checkpoint)(bt_log *log, batten_bytes checkpoint, batten_error *err);
} bt_log_ops;

/* The first member of each kind of log. It serves one thread, and ends with bt_release(). */
struct bt_log {
    const bt_log_ops *ops;
    const batten_filesystem *filesystem; /* Borrowed. */
    char *folder;
    char *path;    /* What messages and manifests call it. */
    bool exists;   /* When it was last looked for. */
    bool is_plain; /* A person wrote it, and Batten only reads it. */

    bool is_of_objects;    /* See object_log.h. Only such a log sets the next two. */
    bool is_uncontended;   /* Its writer found no other's commits when it last caught up. */
    bool wants_checkpoint; /* After the latest commit. */

    /* A writer sets these. */
    bt_durability *durability;
    bool writes_whole; /* It makes one commit, which replaces all rows. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
};

/* For a log's destructor: ends the members above. */
void bt_log_end(bt_log *log);
void bt_log_warn(const bt_log *log, const char *format, ...) BT_PRINTF(2, 3);

/* Replays the log from its first commit, into a new manifest that it puts in `replay`. The caller
 * releases that after a failure too, when it is the state before the fault. */
batten_status bt_log_replay(bt_log *log, bt_replay *replay, batten_error *err);
/* The same, from a checkpoint if there is one that fits. The replay has no visitor. */
batten_status bt_log_load(bt_log *log, bt_replay *replay, batten_error *err);
/* Whether the log has changed since `manifest` was read. */
batten_status bt_log_has_moved(bt_log *log, const bt_manifest *manifest, bool *out,
                               batten_error *err);

#endif
