/* Where a writer's batches go: one file, one object, or a folder of parts. */
#ifndef BT_WRITER_STORE_STORE_H
#define BT_WRITER_STORE_STORE_H

#include "writer/store/change.h"
#include "writer/store/settings.h"

typedef struct bt_store bt_store;

typedef struct bt_compaction {
    /* Optional. Told the rows merged so far. */
    void (*progress)(void *context, int64_t done, int64_t total);
    void *context;
    uint64_t part_bytes; /* The size that a folder's parts should have; 0 for the default. */
} bt_compaction;

static inline void bt_compaction_report(const bt_compaction *compaction, int64_t done,
                                        int64_t total) {
    if (compaction->progress) compaction->progress(compaction->context, done, total);
}

/* After a failure of any of these, roll back. */
typedef struct bt_store_ops {
    /* Adds the chunks to the open commit as one batch; with none, just takes `schema`. That is the
     * chunks' schema, and never narrower than what came before it. */
    batten_status (*write)(bt_store *store, const batten_schema *schema,
                           batten_array *const *chunks, size_t count, batten_error *err);
    batten_status (*commit)(bt_store *store, batten_error *err);
    void (*rollback)(bt_store *store);
    /* These three come between commits. */
    batten_status (*truncate)(bt_store *store, int64_t keep, batten_error *err);
    batten_status (*compact)(bt_store *store, const bt_compaction *compaction, batten_error *err);
    batten_status (*close)(bt_store *store, batten_error *err);
    /* Removes the store's temporary, which is all that it leaves beside the committed state. */
    void (*tidy)(bt_store *store);

    /* Optional. Makes a change as one commit, between others, and tells how many rows it removed.
     */
    batten_status (*change)(bt_store *store, const bt_change *change, int64_t *removed,
                            batten_error *err);
    /* Optional. Between commits, does one step of the merging or reclaiming that is due, and sets
     * `*has_more` if another should follow. Commits may come between steps. It is cheap when
     * nothing is due, and work that lacks disk space is skipped. `close` does the last of it. */
    batten_status (*upkeep)(bt_store *store, bool *has_more, batten_error *err);
} bt_store_ops;

/* The first member of each kind of store. Ends with bt_release(), which changes nothing on disk. */
struct bt_store {
    const bt_store_ops *ops;
    bt_settings *settings; /* Borrowed. */
    batten_schema *schema; /* Of what is committed; NULL before anything is. */
    int64_t rows;
    bool has_warned_of_row_groups;
    /* Only a folder has these. */
    bt_vec key; /* The open commit's, with a NUL after it; empty if it has none. */
    bool key_was_new;
    /* The writer sets this while its own schema is not made from `schema`, as a declared one is not
     * once another writer has changed the folder's. */
    bool is_ahead_of_writer;
};

/* The rest is for the kinds of store. */

void bt_store_set_state(bt_store *store, const batten_schema *schema, int64_t rows);
/* BATTEN_OUT_OF_RANGE unless `keep` rows can be kept. */
batten_status bt_store_check_keep(const bt_store *store, int64_t keep, batten_error *err);
/* The failure of a whole-file write that may replace nothing. */
batten_status bt_store_exists(batten_error *err);
/* Fails that way if the settings forbid overwriting, and their path exists. */
batten_status bt_store_check_overwrite(const bt_settings *settings, batten_error *err);
/* Warns once if a Parquet file has more row groups than every reader can take. */
void bt_store_warn_of_row_groups(bt_store *store, int64_t count);

#endif
