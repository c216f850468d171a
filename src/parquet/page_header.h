/* The header before each page. */
#ifndef BT_PARQUET_PAGE_HEADER_H
#define BT_PARQUET_PAGE_HEADER_H

#include "parquet/spec.h"

/* Once parsed, no size or count is negative, and a V2 page's levels fit both of its sizes. */
typedef struct bt_pq_page_header {
    int32_t type;        /* A bt_pq_page_type, or one from a later format. */
    int32_t header_size; /* The page's bytes follow. */
    int32_t stored_size;
    int32_t plain_size;
    int32_t value_count; /* Levels in a data page; entries in a dictionary page. */
    int32_t encoding;
    int32_t definition_encoding, repetition_encoding; /* V1 only. */
    int32_t null_count, row_count;                    /* V2 only. */
    int32_t definition_size, repetition_size;         /* V2 only. */
    bool is_compressed;                               /* False only where a V2 page says so. */
    bool has_crc;
    uint32_t crc;
} bt_pq_page_header;

/* Parses the header at the start of `bytes`, which need not hold the page. False if it is
 * malformed or cut short. */
bool bt_pq_page_header_parse(batten_bytes bytes, bt_pq_page_header *out);

static inline bool bt_pq_is_data_page(const bt_pq_page_header *header) {
    return header->type == BT_PQ_DATA_PAGE || header->type == BT_PQ_DATA_PAGE_V2;
}

#endif
