#include "parquet/write/chunk.h"

void bt_pqw_chunk_free(bt_pqw_chunk *chunk) {
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
        bt_vec_free(&bt_pqw_page_at(chunk, i)->body);
    }
    bt_vec_free(&chunk->pages);
    bt_vec_free(&chunk->slices);
}
