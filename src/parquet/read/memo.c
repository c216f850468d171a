#include "parquet/read/memo.h"

/* A bt_read_memo holds a sparse array, with a pointer to a memo for each column chunk. */

static void end_memo(void *place) {
    bt_pq_memo *memo = *(bt_pq_memo **)place;
    if (!memo) return;
    bt_release(memo->dictionary);
    for (size_t i = 0; i < memo->page_count; i++) bt_buffer_release(&memo->pages[i].stored);
    bt_free(memo);
}

static void end_memos(void *object) {
    bt_sparse_array_free(object, end_memo);
}

bt_pq_memo *bt_pq_memo_find(const bt_read_memo *all, const bt_pq_chunk_source *chunk) {
    if (!all || !all->object) return NULL;
    bt_pq_memo **place = bt_sparse_array_find(all->object, bt_pq_chunk_number(chunk));
    return place ? *place : NULL;
}

batten_status bt_pq_memo_begin(bt_read_memo *all, const bt_pq_reader *reader, batten_error *err) {
    if (all->object) return BATTEN_OK;
    all->object = bt_shared_new(sizeof(bt_sparse_array), end_memos);
    if (!all->object) return bt_no_memory(err);
    return bt_sparse_array_init(all->object, reader->page_indexes.count, sizeof(bt_pq_memo *), err);
}

batten_status bt_pq_memo_add(const bt_read_memo *all, bt_pq_chunk_source *chunk,
                             const bt_pq_page_index *index, batten_error *err) {
    BT_ASSERT(all->object && !chunk->memo && index == bt_pq_page_index_kept(chunk));
    bt_pq_memo **place = bt_sparse_array_at(all->object, bt_pq_chunk_number(chunk));
    if (!place) return bt_no_memory(err);
    *place = bt_alloc_zeroed(1, sizeof **place + index->page_count * sizeof(bt_pq_page));
    if (!*place) return bt_no_memory(err);
    (*place)->page_count = index->page_count;
    chunk->memo = *place;
    return BATTEN_OK;
}
