/* Loading, checking and decompressing one page. */
#ifndef BT_PARQUET_READ_PAGE_H
#define BT_PARQUET_READ_PAGE_H

#include "parquet/page_header.h"
#include "parquet/read/chunk_source.h"
#include "parquet/read/levels.h"

/* Reads the header at `offset`, and checks that its page lies in the file. */
batten_status bt_pq_read_page_header(const bt_pq_chunk_source *chunk, uint64_t offset,
                                     bt_pq_page_header *out, batten_error *err);

typedef struct bt_pq_page {
    uint64_t offset;
    bt_pq_page_header header;
    bt_buffer stored; /* What follows the header. The caller releases it, on failure too. */
    bt_codec codec;   /* Of its values, and in a V1 page of its levels too. */
} bt_pq_page;

/* Gets the page that starts the extent, and checks that its codec could yield its stated size. */
batten_status bt_pq_page_load(const bt_pq_chunk_source *chunk, bt_extent extent, bt_pq_page *out,
                              batten_error *err);
/* The same, where anything but a data page is BATTEN_CORRUPT. */
batten_status bt_pq_data_page_load(const bt_pq_chunk_source *chunk, bt_extent extent,
                                   bt_pq_page *out, batten_error *err);
/* Passes `status` on, with the page's offset before a failure's message. */
batten_status bt_pq_in_page(batten_status status, const bt_pq_page *page, batten_error *err);

/* Whether its `stored` bytes lie in the file's mapping. */
static inline bool bt_pq_page_is_mapped(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    const bt_buffer *mapping = &chunk->reader->base.source->mapping;
    return (uintptr_t)page->stored.data - (uintptr_t)mapping->data < mapping->size;
}

/* Beyond this size, a second copy of one page shows in the process's peak memory. */
#define BT_PQ_LARGE_PAGE (4 * BT_MIB)
/* Takes such a page, once decoded, out of the process's resident memory. */
void bt_pq_forget_if_large(const bt_pq_chunk_source *chunk, const bt_pq_page *page);

/* Whether the page's values, once decompressed, are already what decoding would give. */
bool bt_pq_page_is_verbatim(const bt_pq_chunk_source *chunk, const bt_pq_page *page);

/* Whether the page has a CRC, and checksums are not turned off. */
bool bt_pq_page_needs_check(const bt_pq_chunk_source *chunk, const bt_pq_page *page);
/* Checks the page's CRC, if that is needed. */
batten_status bt_pq_page_check(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                               batten_error *err);
/* The same for a page that is used as it lies. If it is large and mapped, this defers the check,
 * and whoever returns the values decides whether to run it. */
batten_status bt_pq_page_check_view(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                    batten_error *err);

/* The size of the `buffer` that the functions below decompress into: 0 for a page that is not
 * compressed. It excludes a V2 page's levels, which never are. */
size_t bt_pq_decompressed_size(const bt_pq_page *page);

/* Checks a data page and decompresses it, after which it is one with no checksum and no codec. */
batten_status bt_pq_page_inflate(const bt_pq_chunk_source *chunk, bt_pq_page *page,
                                 batten_error *err);

typedef struct bt_pq_page_body {
    bt_pq_levels levels;
    batten_bytes values;
    bt_vec converted; /* Levels stored as the old BIT_PACKED, now as RLE. The caller frees it. */
} bt_pq_page_body;

/* Decompresses a page, and finds its levels and values. */
batten_status bt_pq_page_open(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                              uint8_t *buffer, bt_pq_page_body *out, batten_error *err);
/* The same in two steps. */
batten_status bt_pq_page_decompress(const bt_pq_page *page, uint8_t *buffer, batten_error *err);
batten_status bt_pq_page_split(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                               const uint8_t *buffer, bt_pq_page_body *out, batten_error *err);
/* Finds just the levels, and decompresses into `scratch` as little as the codec allows. */
batten_status bt_pq_page_open_levels(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                     bt_buffer *scratch, bt_pq_page_body *out, batten_error *err);

static inline bool bt_pq_levels_are_compressed(const bt_pq_page *page) {
    return page->codec != BT_CODEC_NONE && page->header.type == BT_PQ_DATA_PAGE;
}

/* Loads the data page at `extent`, and decodes its levels but not its values. */
batten_status bt_pq_page_decode_levels(const bt_pq_chunk_source *chunk, bt_extent extent,
                                       bt_pq_decoded **out, batten_error *err);

#endif
