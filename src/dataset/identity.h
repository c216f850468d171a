/* Recognising rows again, in a file or a folder that may have changed since.
 *
 * Appends, merges, compaction and new columns change the bytes and keep the rows. Two kinds of
 * evidence show that rows are the same, and either is enough:
 *
 * - The term of the last of them (format_api/terms.h). It survives all those changes.
 * - A digest of the batches or parts that hold them. It recognises rows that were stored a second
 *   time, and is all that a handle of version 1 has. */
#ifndef BT_DATASET_IDENTITY_H
#define BT_DATASET_IDENTITY_H

#include "commit/file/digest.h"
#include "dataset/listing.h"
#include "dataset/rows.h"
#include "format_api/history.h"

typedef struct bt_identity {
    bt_span rows; /* Numbered within the file or folder. */
    uint64_t term;
    uint64_t digest;
    /* Of a folder, whose rows keep their terms when they gain columns, and whose parts stay as they
     * are if they lack a column that is dropped. */
    uint64_t columns_term;
    uint64_t column_drops; /* One more than the version of the last drop. */
} bt_identity;

batten_status bt_identify_file_rows(bt_term_finder *file, bt_span rows, bt_identity *out,
                                    batten_error *err);
/* The same for all rows of a file. */
batten_status bt_identify_file(const bt_snapshot *snapshot, bt_identity *out, batten_error *err);
bt_identity bt_identify_folder_rows(const bt_listing *listing, bt_span rows);

/* These two are BATTEN_STALE unless the rows are still there, under the same numbers. */
batten_status bt_check_file_rows(const bt_snapshot *snapshot, const bt_identity *identity,
                                 batten_error *err);
batten_status bt_check_folder_rows(const bt_listing *listing, const char *path,
                                   const bt_identity *identity, batten_error *err);
/* BATTEN_STALE if one of `columns` has been dropped, even if another has taken its name. */
batten_status bt_check_file_columns(const bt_snapshot *snapshot, const bt_identity *identity,
                                    const batten_schema *columns, batten_error *err);

/* Moves a position of an earlier snapshot through the file's edits. `*is_found` says whether the
 * rows before it are then the earlier ones, less those that were removed. */
batten_status bt_find_position(bt_term_finder *file, bt_position *position, bool *is_found,
                               batten_error *err);

/* How many leading rows two states of a folder have in common. */
int64_t bt_common_folder_rows(const bt_listing *earlier, const bt_listing *later);

#endif
