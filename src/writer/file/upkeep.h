/* Keeping one file tidy between commits, by merging its small batches and reclaiming dead bytes.
 *
 * A Parquet file merges in place, which leaves the old chunks dead. They are never reused, since a
 * reader may hold views of them. Instead, once they outweigh the live ones, the live chunks are
 * copied to a new file that is renamed into place. An Arrow file can only merge by such a rewrite,
 * so it waits until the small batches are a good share of it.
 *
 * Either way a rewrite costs no more than a constant times what was written since the last one. It
 * goes in steps, and rows that are committed between the steps are copied by the last. */
#ifndef BT_WRITER_FILE_UPKEEP_H
#define BT_WRITER_FILE_UPKEEP_H

#include "writer/file/log_file.h"

/* Starts as {log}, and stays where it is. */
typedef struct bt_upkeep {
    bt_log_file *log;
    int64_t next_batch_count;   /* The file is looked at again when it has this many batches. */
    uint64_t next_rewrite_size; /* After a rewrite failed: how large the file must get first. */
    bool has_warned;

    /* The rewrite that is under way, if the draft is open. */
    bt_draft draft;
    bt_log_state state;
    bt_vec merges;
    bt_edit edit;
    bt_editor editor;
} bt_upkeep;

/* As bt_store_ops.upkeep. It fails only if it is interrupted, or if the writer is now broken. */
batten_status bt_upkeep_step(bt_upkeep *upkeep, bool *has_more, batten_error *err);
/* Completes a rewrite that is under way, because an edit is about to change what it copies. */
batten_status bt_upkeep_finish(bt_upkeep *upkeep, batten_error *err);
/* All that is worth doing before the file is closed. */
batten_status bt_upkeep_close(bt_upkeep *upkeep, batten_error *err);
/* Forgets a rewrite that is under way. Its temporary is the caller's to remove. */
void bt_upkeep_cancel(bt_upkeep *upkeep);

/* Has the next step look at the file, which an edit has changed. */
static inline void bt_upkeep_wake(bt_upkeep *upkeep) {
    upkeep->next_batch_count = 0;
}

#endif
