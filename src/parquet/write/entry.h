/* What the footer and the page indexes say of row groups whose pages are written. */
#ifndef BT_PARQUET_WRITE_ENTRY_H
#define BT_PARQUET_WRITE_ENTRY_H

#include "parquet/write/chunk.h"

/* The entries of row groups whose page indexes have no place in the file yet. Starts as {0}. */
typedef struct bt_pqw_drafts {
    bt_vec entries; /* Without the fields that point to the indexes. */
    bt_vec gaps;    /* Where those go. */
    bt_vec column_indexes, offset_indexes;
} bt_pqw_drafts;

typedef struct bt_pqw_row_group {
    const bt_pqw_chunk *chunks;
    size_t chunk_count;
    int64_t row_count;
    int32_t ordinal; /* Negative for none. */
    /* Leaves out the column index of a lone page, which only repeats the chunk's statistics. */
    bool is_terse;
} bt_pqw_row_group;

batten_status bt_pqw_drafts_add(bt_pqw_drafts *drafts, const bt_pqw_row_group *group,
                                batten_error *err);

/* Appends the finished entries, given that the column indexes and then the offset indexes are
 * written at `offset`. */
batten_status bt_pqw_drafts_settle(const bt_pqw_drafts *drafts, uint64_t offset, bt_vec *entries,
                                   batten_error *err);
void bt_pqw_drafts_free(bt_pqw_drafts *drafts);

#endif
