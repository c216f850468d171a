/* Changing one file in place, in atomic and durable commits, in any of the formats.
 *
 * A commit writes where no reader looks. After a barrier it switches the old end-of-stream marker,
 * if the format has one, and after another the trailer's length, if it has one. tail.h explains the
 * protocol, and docs/durability.md gives the promises. */
#ifndef BT_COMMIT_FILE_APPENDER_H
#define BT_COMMIT_FILE_APPENDER_H

#include "commit/barrier.h"
#include "commit/file/snapshot.h"

/* Ends with bt_release(), which writes nothing. */
typedef struct bt_appender bt_appender;

/* Resumes the snapshot's file, which is locked and writable. `*out` stays NULL if the file must be
 * rewritten first. `durability` is borrowed. */
batten_status bt_appender_resume(const bt_snapshot *snapshot, const bt_encode_options *options,
                                 bt_durability *durability, bt_appender **out, batten_error *err);

/* Its schema, and its counts with the open commit included. */
bt_encoder *bt_appender_encoder(const bt_appender *appender);
/* What the encoder writes to this sink joins the open commit. After a failure there or in the
 * commit, roll back. */
bt_sink *bt_appender_sink(bt_appender *appender);
bool bt_appender_has_open_commit(const bt_appender *appender);

/* Makes the open commit an Edit: its footer will be that of `encoder`, which it retains. */
void bt_appender_replace_encoder(bt_appender *appender, bt_encoder *encoder);

batten_status bt_appender_commit(bt_appender *appender, batten_error *err);
void bt_appender_rollback(bt_appender *appender);

/* A read-only file that looks as this one would after a commit and Close. Nothing is written. It
 * serves until the appender is next used. */
batten_status bt_appender_preview(const bt_appender *appender, bt_file **out, batten_error *err);

/* Leaves an ordinary file of what was committed. */
batten_status bt_appender_close(bt_appender *appender, batten_error *err);

#endif
