/* A complete file in the making, in a temporary that nobody reads yet: a new file, a rewrite of an
 * old one, or a folder's part. */
#ifndef BT_WRITER_STORE_DRAFT_H
#define BT_WRITER_STORE_DRAFT_H

#include "codec/sha256.h"
#include "writer/store/batcher.h"
#include "writer/store/settings.h"

/* Starts as {0}, and stays where it is while it is open. */
typedef struct bt_draft {
    const bt_settings *settings;
    bt_file *file;
    bt_encoder *encoder; /* NULL unless it is open. */
    bt_sink sink;
    bt_sha256 hash;     /* Of a folder's part. */
    bool is_hash_stale; /* Bytes were overwritten after they were hashed. */
    bt_vec unwritten;   /* Small writes wait here. */
    uint64_t sync_from; /* Where the disk has not been asked to start. */
} bt_draft;

/* Starts in `file`, which is empty. */
batten_status bt_draft_open(bt_draft *draft, const bt_settings *settings, const bt_file *file,
                            const batten_schema *schema, batten_error *err);
/* The same, for an edit (edit.h) of `source` that gives it `schema` and `history`. The draft's
 * schema is then the one that the file will be read with, so cast what else is written to it. With
 * `source` NULL, nothing can be carried over. */
batten_status bt_draft_open_for_edit(bt_draft *draft, const bt_settings *settings,
                                     const bt_file *file, const bt_reader *source,
                                     const batten_schema *schema, batten_bytes history,
                                     batten_error *err);
/* Writes the chunks, which have the draft's schema, as one batch. `context` is the draft. */
batten_status bt_draft_write(void *context, batten_array *const *chunks, size_t count,
                             batten_error *err);

/* Adds the first `rows` rows of `source`, or all if it has fewer, under the draft's schema. They go
 * through `batcher`, or if that is NULL keep their batches. */
batten_status bt_draft_copy(bt_draft *draft, const bt_file *source, int64_t rows,
                            bt_batcher *batcher, batten_error *err);

/* Completes the file, which is then readable but not yet durable. */
batten_status bt_draft_finish(bt_draft *draft, batten_error *err);
/* Lets go of the draft. The file stays as it is. */
void bt_draft_end(bt_draft *draft);

#endif
