/* One file that is being written, and its open commit.
 *
 * A commit goes one of two ways. Through the appender it changes the file in place: that takes new
 * batches in any format, and edits in Parquet. Otherwise it is a draft, a whole new file that is
 * renamed into place: the first commit, a whole-file write, a compaction, or an edit of an Arrow
 * file, whose stream cannot hold dead batches. */
#ifndef BT_WRITER_FILE_LOG_FILE_H
#define BT_WRITER_FILE_LOG_FILE_H

#include "commit/file/appender.h"
#include "writer/file/locked_file.h"
#include "writer/store/draft.h"
#include "writer/store/edit.h"

/* Starts as {{settings}}, and stays where it is. After any failure, roll back. */
typedef struct bt_log_file {
    bt_locked_file locked;
    bool has_content;          /* It is not an empty file that merely holds the name. */
    bt_appender *appender;     /* NULL until it is needed, and where the file must be rewritten. */
    bt_draft draft;            /* Open while the commit is a draft. */
    int64_t rows, batch_count; /* Those that are committed. */
    bool has_dead_bytes;       /* This writer has made an edit in place. */

    bt_terms terms;        /* The one that new rows get. */
    uint64_t foreign_term; /* For rows that another library wrote: see bt_snapshot_terms(). */
} bt_log_file;

/* Locks the file, and resumes it if it is to be appended to. `*schema` is the file's, retained, or
 * NULL if it has no content or is to be replaced. */
batten_status bt_log_file_open(bt_log_file *log, batten_schema **schema, batten_error *err);
batten_status bt_log_file_close(bt_log_file *log, batten_error *err);
/* Changes nothing on disk. */
void bt_log_file_free(bt_log_file *log);

/* Draws the term for the rows that come next. */
batten_status bt_log_file_new_term(bt_log_file *log, batten_error *err);

/* Whether the open commit can take batches of the file's schema as it is. */
batten_status bt_log_file_can_append(bt_log_file *log, bool *out, batten_error *err);
/* Adds the chunks to the open commit as one batch. */
batten_status bt_log_file_append(bt_log_file *log, batten_array *const *chunks, size_t count,
                                 batten_error *err);

/* What an edit starts from: the committed rows, and those of the open commit. Starts as {0}. */
typedef struct bt_log_state {
    bt_snapshot *snapshot; /* NULL if there is no content. */
    const bt_reader *reader;
    bool is_of_draft; /* Its bytes are in a temporary, and not in the file. */
    bt_lineage lineage;
    bt_vec history;
} bt_log_state;

/* An open draft is used up by this. Free `out` after a failure too. */
batten_status bt_log_file_read(bt_log_file *log, bt_log_state *out, batten_error *err);
void bt_log_state_free(bt_log_state *state);

/* Makes the open commit hold `state` after the edit, under `schema`, with the state's lineage and
 * history. `schema` is the reader's own if it does not change. */
batten_status bt_log_file_edit(bt_log_file *log, const bt_log_state *state,
                               const batten_schema *schema, bt_edit edit, batten_error *err);
/* Opens `draft` in the temporary. It can carry the state's batches over if `may_carry`. */
batten_status bt_log_file_open_draft(bt_log_file *log, bt_draft *draft, const bt_log_state *state,
                                     const batten_schema *schema, bool may_carry,
                                     batten_error *err);
/* Finishes such a draft, syncs it by `durability`, puts it in the file's place, and ends it. */
batten_status bt_log_file_install(bt_log_file *log, bt_draft *draft, bt_durability *durability,
                                  batten_error *err);

batten_status bt_log_file_commit(bt_log_file *log, batten_error *err);
void bt_log_file_rollback(bt_log_file *log);

#endif
