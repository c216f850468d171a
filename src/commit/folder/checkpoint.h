/* A checkpoint: a manifest and its keys, stored so that opening need not replay the whole log.
 *
 * It is only ever a short cut. The log stays the authority, so a checkpoint that is missing,
 * damaged or made from another log is ignored, and writing one needs no barrier. It has two sealed
 * lines: the manifest, and then the keys, which readers do not fetch. */
#ifndef BT_COMMIT_FOLDER_CHECKPOINT_H
#define BT_COMMIT_FOLDER_CHECKPOINT_H

#include "commit/folder/commit.h"
#include "commit/folder/keys.h"

/* Whether loading the manifest has become so much dearer than loading a checkpoint that writing one
 * pays. The work of writing them is then a constant for each commit. */
bool bt_checkpoint_is_due(const bt_manifest *manifest, const bt_keys *keys);
/* Whether a checkpoint would save anything worth a file, whatever writing it costs. */
bool bt_checkpoint_would_help(const bt_manifest *manifest);
uint64_t bt_checkpoint_estimate_size(const bt_manifest *manifest, const bt_keys *keys);

batten_status bt_checkpoint_print(const bt_manifest *manifest, const bt_keys *keys, bt_vec *out,
                                  batten_error *err);
/* Fills a new manifest, and `keys` unless that is NULL. After a failure, discard both. */
batten_status bt_checkpoint_parse(batten_bytes text, bt_manifest *manifest, bt_keys *keys,
                                  batten_error *err);

#endif
