/* Replaying a log: applying its commits, in order, to a manifest. */
#ifndef BT_COMMIT_FOLDER_REPLAY_H
#define BT_COMMIT_FOLDER_REPLAY_H

#include "codec/json_parser.h"
#include "commit/folder/keys.h"
#include "commit/folder/segments.h"

/* What a commit did to the rows. */
typedef struct bt_effect {
    int64_t added, removed;
    int64_t total; /* The folder's rows afterwards. */
} bt_effect;

typedef batten_status (*bt_commit_visitor)(void *context, const bt_commit *commit, bt_effect effect,
                                           batten_error *err);

/* Set what you need of the first members, and zero the rest. */
typedef struct bt_replay {
    bt_manifest *manifest;   /* Which nobody else holds. */
    bt_keys *keys;           /* Optional. */
    bt_commit_visitor visit; /* Optional. Told of each commit once it is applied. */
    void *context;
    bool has_limit; /* Commits after version `limit` are not applied. */
    int64_t limit;

    bool has_reached_limit;
    /* The log no longer has the entry that the manifest ended with, so nothing was applied. */
    bool is_cut_off;
    bt_gaps gaps;
    bt_json_parser parser;
} bt_replay;

/* Moves `text` past the entry that ends at `position`. False if it starts with something else. */
bool bt_skip_last_entry(const bt_log_position *position, batten_bytes *text);

/* Applies the entries in `text`, one a line, and moves the manifest's position past them. If the
 * log ends with `text`, its last line may be torn; otherwise that line is whole. After a failure
 * the manifest is the state before the line at fault. */
batten_status bt_replay_lines(bt_replay *replay, batten_bytes text, bool ends_log,
                              batten_error *err);

#endif
