/* What a folder's appends, merges and edits share: staging new parts, and opening listed ones. */
#ifndef BT_WRITER_FOLDER_PART_WRITER_H
#define BT_WRITER_FOLDER_PART_WRITER_H

#include "commit/folder/bounds.h"
#include "commit/folder/folder.h"
#include "writer/store/draft.h"
#include "writer/store/edit.h"

/* Set the first two members, and zero the rest. It stays where it is while it has a part open. */
typedef struct bt_part_writer {
    bt_settings *settings; /* Borrowed, as the folder is. */
    bt_folder *folder;
    bt_stage stage;
    bt_draft draft; /* Of the stage's last part, while that is open. */
    bt_bounds bounds;
} bt_part_writer;

/* Stages a part in `partition`, and opens its draft. `predecessor` may be NULL. */
batten_status bt_part_writer_open(bt_part_writer *writer, batten_bytes partition,
                                  const bt_part *predecessor, const batten_schema *schema,
                                  batten_error *err);
/* The same, and fills it with what the edit makes of `source`. */
batten_status bt_part_writer_open_edited(bt_part_writer *writer, batten_bytes partition,
                                         const bt_part *predecessor, const bt_reader *source,
                                         const batten_schema *schema, const bt_edit *edit,
                                         batten_error *err);
/* Writes one batch, and notes its bounds. `context` is the writer. */
batten_status bt_part_writer_write(void *context, batten_array *const *chunks, size_t count,
                                   batten_error *err);
/* A batcher that joins arrays, and hands them to that function. */
bt_batcher bt_part_writer_batcher(bt_part_writer *writer);
/* BATTEN_CORRUPT unless the open part has the rows that the manifest gives those that it replaces.
 * A commit that disagrees would spoil the log. */
batten_status bt_part_writer_check_rows(const bt_part_writer *writer, int64_t rows,
                                        batten_error *err);
/* Completes the open part, durably. It holds the rows of this many commits. `inherited` is the
 * bounds of the rows that did not pass through bt_part_writer_write(), or "". */
batten_status bt_part_writer_finish(bt_part_writer *writer, int64_t commits, const char *inherited,
                                    batten_error *err);
/* Ends the open part, which is never to be committed, and opens it for reading. */
batten_status bt_part_writer_read_back(bt_part_writer *writer, bt_snapshot **out,
                                       batten_error *err);

/* Removes all that was staged and not committed. The writer can then be used again. */
void bt_part_writer_discard(bt_part_writer *writer);
/* The same, but it changes nothing on disk. */
void bt_part_writer_free(bt_part_writer *writer);

/* Opens a part of the folder's manifest. BATTEN_STALE if another writer has dropped it. */
batten_status bt_folder_open_part(const bt_folder *folder, const bt_part *part, bt_file **out,
                                  batten_error *err);
/* The same for a part whose rows are about to be copied, which must not give damaged or foreign
 * ones a new checksum. It reads the whole file. */
batten_status bt_folder_open_checked_part(const bt_folder *folder, const bt_part *part,
                                          bt_file **out, batten_error *err);

/* The schema that parts have in a folder of `schema`: in one with partitions they lack the keys. */
batten_status bt_schema_of_parts(const batten_schema *schema, const batten_schema *partition_by,
                                 batten_schema **out, batten_error *err);

/* BATTEN_STALE if the folder's rows, columns or metadata have changed since `version`. */
batten_status bt_folder_check_version(const bt_folder *folder, int64_t version, batten_error *err);

#endif
