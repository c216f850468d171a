/* Describes a row group whose pages have been written: its entry (the RowGroup struct in the
 * footer) and its page indexes. */
#ifndef BT_PARQUET_WRITE_ENTRY_H
#define BT_PARQUET_WRITE_ENTRY_H

#include "parquet/sort_keys.h"
#include "parquet/write/chunk.h"

/* An entry holds the offsets of its page indexes and Bloom filters, so it stays pending until those
 * are written. Starts as {0}. */
typedef struct bt_pqw_pending {
    bt_vec entries;      /* Without the fields that point to the indexes. */
    bt_vec placeholders; /* Where those fields belong in `entries`. */
    bt_vec column_indexes, offset_indexes, bloom_filters;
} bt_pqw_pending;

static inline size_t bt_pqw_pending_index_size(const bt_pqw_pending *pending) {
    return pending->column_indexes.size + pending->offset_indexes.size +
           pending->bloom_filters.size;
}

typedef struct bt_pqw_row_group {
    const bt_pqw_chunk *chunks;
    size_t chunk_count;
    int64_t row_count;
    int32_t ordinal; /* Negative for none. */
    /* A chunk with one page then gets no column index, which would only repeat its statistics. */
    bool skips_single_page_index;
    batten_bytes terms; /* May be empty. */
    const bt_pq_sort_key *sort_keys;
    size_t sort_key_count;
} bt_pqw_row_group;

/* Appends Batten's own KeyValues for a column chunk, and returns their number. A digest
 * of NULL, and empty terms, are left out. With `out` NULL it only counts them. */
size_t bt_pqw_put_own_pairs(const uint64_t *digest, batten_bytes terms, bt_vec *out);

batten_status bt_pqw_pending_add(bt_pqw_pending *pending, const bt_pqw_row_group *group,
                                 batten_error *err);

/* Appends the finished entries, given that the column indexes, the offset indexes and the Bloom
 * filters are written in that order at `offset`. */
batten_status bt_pqw_pending_finish(const bt_pqw_pending *pending, uint64_t offset, bt_vec *entries,
                                    batten_error *err);
void bt_pqw_pending_free(bt_pqw_pending *pending);

#endif
