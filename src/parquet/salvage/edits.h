/* Finding the edits that were made to a file, by their signposts (parquet/signpost.h). */
#ifndef BT_PARQUET_SALVAGE_EDITS_H
#define BT_PARQUET_SALVAGE_EDITS_H

#include "parquet/signpost.h"

/* It lends from the file's content. */
typedef struct bt_pq_found_edit {
    bt_pq_edit_signpost signpost;
    batten_bytes footer; /* Empty if the schema and the metadata stayed. */
    batten_bytes entries;
    uint64_t end; /* Where the next commit starts. */
} bt_pq_found_edit;

/* Appends a bt_pq_found_edit for each whole edit, in order. It searches the content rather than
 * walk its pages, so damage hides no edit that comes after it. */
batten_status bt_pq_find_edits(batten_bytes content, bt_vec *out, batten_error *err);

/* Whether either signpost of an edit lies at `from` or later, though the other may be damaged. */
bool bt_pq_has_trace_of_edit(batten_bytes content, uint64_t from);

#endif
