#include "parquet/write/chunk.h"

batten_status bt_pqw_chunk_add_dictionary(bt_pqw_chunk *chunk, bt_vec *body, size_t entry_count,
                                          batten_error *err) {
    size_t size = chunk->pages.size;
    if (!bt_vec_extend(&chunk->pages, sizeof(bt_pqw_page))) return bt_no_memory(err);
    memmove(bt_pqw_page_at(chunk, 1), bt_pqw_page_at(chunk, 0), size);
    *bt_pqw_page_at(chunk, 0) = (bt_pqw_page){.body = *body, .count = (int64_t)entry_count};
    *body = (bt_vec){0};
    chunk->encoding = BT_PQ_RLE_DICTIONARY;
    return BATTEN_OK;
}

void bt_pqw_chunk_free(bt_pqw_chunk *chunk) {
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
        bt_vec_free(&bt_pqw_page_at(chunk, i)->body);
        bt_vec_free(&bt_pqw_page_at(chunk, i)->hashes);
    }
    bt_vec_free(&chunk->pages);
    bt_vec_free(&chunk->slices);
    bt_vec_free(&chunk->bloom_filter);
}
