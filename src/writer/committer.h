/* Making commits in a store, from rows of any schema that fits. It serves one thread at a time. */
#ifndef BT_WRITER_COMMITTER_H
#define BT_WRITER_COMMITTER_H

#include "writer/fit.h"
#include "writer/store/batcher.h"
#include "writer/store/store.h"
#include "writer/store/stored_values.h"

/* Starts as {0}, and stays where it is. After any failure, roll back. */
typedef struct bt_committer {
    bt_settings settings;
    bt_store *store;
    batten_schema *schema; /* Of the committed rows, or as declared; else NULL. */
    bt_fit fit;            /* Of the open commit. */
    bool is_open;          /* That commit has rows, or a schema. */
    bt_batcher batcher;
    bt_census census; /* Of the rows that it was given, and of `stored`. */
    bt_stored_values stored;
    bt_names dropped;   /* See dropped.h. */
    bool was_overtaken; /* The last commit found that another writer had changed the schema. */
    bool has_failed;    /* A whole file lost rows to a failure, and must not appear. */
    int64_t commit_count, next_overhead_check;
} bt_committer;

/* Free it after a failure too. */
batten_status bt_committer_open(bt_committer *committer, const char *path, bt_purpose purpose,
                                const batten_writer_options *options, batten_error *err);
/* Leaves an ordinary file. No commit may be open. */
batten_status bt_committer_close(bt_committer *committer, batten_error *err);
/* Lets go of the store and its lock, and may be called again. A forked child must not tidy. */
void bt_committer_end(bt_committer *committer, bool tidies);
/* For one that has ended. */
void bt_committer_free(bt_committer *committer);

/* Fails if an earlier failure has made it unusable. */
batten_status bt_committer_check(const bt_committer *committer, batten_error *err);

/* These add to the open commit. */

/* Empties the builder. Unless the commit `follows_at_once`, small borrowed arrays are copied. */
batten_status bt_committer_add_records(bt_committer *committer, batten_builder *records,
                                       bool follows_at_once, batten_error *err);
batten_status bt_committer_add_rows(bt_committer *committer, const batten_array *rows,
                                    bool are_built, batten_error *err);
/* The schema of a stream without rows, which counts only if there is no other. */
batten_status bt_committer_add_schema(bt_committer *committer, const batten_schema *schema,
                                      batten_error *err);

batten_status bt_committer_commit(bt_committer *committer, batten_error *err);
void bt_committer_rollback(bt_committer *committer);

/* These come between commits. */

batten_status bt_committer_set_batch_rows(bt_committer *committer, int64_t rows, batten_error *err);
batten_status bt_committer_truncate(bt_committer *committer, int64_t keep, batten_error *err);
batten_status bt_committer_change(bt_committer *committer, const bt_change *change,
                                  int64_t *removed, batten_error *err);
/* As bt_store_ops.upkeep. */
batten_status bt_committer_upkeep(bt_committer *committer, bool *has_more, batten_error *err);

#endif
