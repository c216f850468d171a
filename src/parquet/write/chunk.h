/* A column chunk and its pages while they are being written. encoder.h describes the steps that
 * fill them in. */
#ifndef BT_PARQUET_WRITE_CHUNK_H
#define BT_PARQUET_WRITE_CHUNK_H

#include "parquet/write/shred.h"
#include "parquet/write/statistics.h"

typedef struct bt_pqw_page {
    size_t first_slice, slice_count; /* None in a dictionary page. */
    int64_t first_row;
    bool is_only_framed; /* Its chunk has zstd, but it is not to be made any smaller. */

    /* Set when it is encoded. */
    bt_vec body;        /* Empty unless that happened while the chunk was prepared. */
    size_t levels_size; /* With the header of a mappable run of indices. The values follow. */
    int64_t count;      /* Levels in a data page; entries in a dictionary page. */
    bt_pqw_statistics statistics;
    int64_t string_bytes; /* Of the byte arrays that its indices stand for, unless categorical. */
    bt_vec hashes;        /* A uint64_t for each plain value, if the column has a Bloom filter. */

    /* Set when it is finished. */
    size_t uncompressed_size, compressed_size;
    uint32_t crc;

    /* Set when it is written. */
    uint64_t offset;
    size_t header_size;
} bt_pqw_page;

/* Estimates of a chunk's size, in bytes. for_takes.c explains them. */
typedef struct bt_pqw_sizes {
    double uncompressed, compressed, packed;
} bt_pqw_sizes;

/* Starts as {0} but for `column`. */
typedef struct bt_pqw_chunk {
    const bt_pqw_column *column;
    bt_vec slices;           /* Of bt_pqw_slice. */
    bt_vec pages;            /* Of bt_pqw_page, the dictionary's first. */
    uint64_t estimated_size; /* See bt_pqw_estimate. */
    uint64_t value_count;    /* An upper bound. */
    /* Each page holds its values as a C array: plain, or as indices into the dictionary of
     * identity.h. */
    bool is_mappable;
    bool has_split_rows; /* Some row goes on from one page into the next. */
    /* Its arrays together have more categories than their index type can number. */
    bool has_too_many_categories;
    bt_pq_encoding encoding; /* Of the data pages. */
    bt_pq_codec codec;
    bt_pqw_sizes sizes;  /* Only in the layout for takes. */
    bt_vec bloom_filter; /* With its header. Set once its pages are written. */
} bt_pqw_chunk;

static inline size_t bt_pqw_page_count(const bt_pqw_chunk *chunk) {
    return BT_VEC_COUNT(&chunk->pages, bt_pqw_page);
}

static inline bt_pqw_page *bt_pqw_page_at(const bt_pqw_chunk *chunk, size_t index) {
    BT_ASSERT(index < bt_pqw_page_count(chunk));
    return &BT_VEC_ITEMS(&chunk->pages, bt_pqw_page)[index];
}

static inline size_t bt_pqw_first_data_page(const bt_pqw_chunk *chunk) {
    return chunk->encoding == BT_PQ_RLE_DICTIONARY;
}

/* The bytes that a fixed-width value takes in a page, before any encoding that shrinks it. */
static inline size_t bt_pqw_value_width(const bt_pqw_chunk *chunk) {
    return chunk->is_mappable ? bt_value_width(chunk->column->type) : chunk->column->width;
}

/* A row group's rows: struct arrays, not all of them empty. */
typedef struct bt_pqw_rows {
    batten_array *const *arrays;
    size_t count;
} bt_pqw_rows;

/* Puts a dictionary page before the data pages, and makes that the chunk's encoding. The page takes
 * `body` over if this succeeds. */
batten_status bt_pqw_chunk_add_dictionary(bt_pqw_chunk *chunk, bt_vec *body, size_t entry_count,
                                          batten_error *err);

/* Leaves it with no pages. */
void bt_pqw_chunk_free(bt_pqw_chunk *chunk);

#endif
