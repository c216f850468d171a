/* What testing a column chunk leaves for the calls that follow it in one filtered read (see
 * bt_read_memo), so that a column that is both tested and returned is fetched, checked and
 * decompressed once. */
#ifndef BT_PARQUET_READ_MEMO_H
#define BT_PARQUET_READ_MEMO_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_index.h"

/* One call at a time changes it, and in that call each page belongs to one thread. */
typedef struct bt_pq_memo {
    bt_pq_dictionary *dictionary;
    size_t page_count;
    bt_pq_page pages[]; /* Those of the reader's page index. A kept one has `stored` bytes. */
} bt_pq_memo;

/* Lends the chunk's memo, or NULL. So may `all` be. */
bt_pq_memo *bt_pq_memo_find(const bt_read_memo *all, const bt_pq_chunk_source *chunk);
/* Prepares `all` for bt_pq_memo_add(), which several threads may then call for different chunks. */
batten_status bt_pq_memo_begin(bt_read_memo *all, const bt_pq_reader *reader, batten_error *err);
/* Sets `chunk->memo`, which `all` owns. */
batten_status bt_pq_memo_add(const bt_read_memo *all, bt_pq_chunk_source *chunk,
                             const bt_pq_page_index *index, batten_error *err);

/* Lends a kept page, which is checked and no longer compressed, or NULL. */
static inline const bt_pq_page *bt_pq_memo_page(const bt_pq_chunk_source *chunk, size_t page) {
    return chunk->memo && chunk->memo->pages[page].stored.data ? &chunk->memo->pages[page] : NULL;
}

#endif
