/* Getting at a column chunk's bytes, and at the parts of its pages. */
#ifndef BT_PARQUET_READ_PAGE_H
#define BT_PARQUET_READ_PAGE_H

#include "parquet/page_header.h"
#include "parquet/read/levels.h"
#include "parquet/read/state.h"

/* One call's access to one column chunk. Threads may share it once its bytes are held. */
typedef struct bt_pq_access {
    const bt_pq_reader *reader;
    size_t row_group;
    const bt_pq_column *column;
    int64_t row_count;
    bt_pq_chunk chunk;
    bt_codec codec;
    bt_pq_budget *budget;
    bt_vec held; /* Bytes fetched ahead, in ascending order. */
} bt_pq_access;

/* End it on failure too. Its messages name the column, unlike those of the rest. */
batten_status bt_pq_access_begin(const bt_pq_reader *reader, size_t row_group, size_t column,
                                 bt_pq_budget *budget, bt_pq_access *out, batten_error *err);
void bt_pq_access_end(bt_pq_access *access);

/* Passes `status` on, with the column and row group before a failure's message. */
batten_status bt_pq_in_chunk(batten_status status, const bt_pq_access *access, batten_error *err);

/* The chunk's pages as far as the footer and the file agree. Pages may go on beyond it. */
bt_extent bt_pq_chunk_extent(const bt_pq_reader *reader, const bt_pq_chunk *chunk);

batten_status bt_pq_fetch(const bt_pq_access *access, bt_extent extent, bt_buffer *out,
                          batten_error *err);

/* Asks the system for just this much of a mapping. A bare fault would read megabytes around it. */
void bt_pq_announce(const bt_pq_access *access, bt_extent extent);

/* Bytes to fetch ahead, where each fetch is a system call or a request. Starts as {0}. */
typedef struct bt_pq_wishes {
    bt_vec extents, accesses;
} bt_pq_wishes;

/* An access's wishes come in ascending order, and replace what it held. */
void bt_pq_wish(bt_pq_wishes *wishes, bt_pq_access *access, bt_extent extent);
bool bt_pq_holds(const bt_pq_access *access, bt_extent extent);
/* Fetches them all at once, and empties the list. */
batten_status bt_pq_grant(bt_pq_wishes *wishes, const bt_source *source, batten_error *err);

/* Reads the header at `offset`, and checks that its page lies in the file. */
batten_status bt_pq_peek(const bt_pq_access *access, uint64_t offset, bt_pq_page_header *out,
                         batten_error *err);

typedef struct bt_pq_page {
    uint64_t offset;
    bt_pq_page_header header;
    bt_buffer stored; /* What follows the header. The caller releases it. */
    bt_codec codec;   /* Of its values, and in a V1 page of its levels too. */
} bt_pq_page;

/* Gets the page that starts the extent. Its plain size is then within its codec's reach. */
batten_status bt_pq_page_load(const bt_pq_access *access, bt_extent extent, bt_pq_page *out,
                              batten_error *err);
batten_status bt_pq_in_page(batten_status status, const bt_pq_page *page, batten_error *err);

/* Beyond this size, a second copy of one page shows in the peak of memory. */
#define BT_PQ_LARGE_PAGE (4 * BT_MIB)
/* Takes such a page, once decoded, out of the process's resident memory. */
void bt_pq_forget_if_large(const bt_pq_access *access, const bt_pq_page *page);

/* Whether the page has a CRC, and the options ask to check it. */
bool bt_pq_page_needs_check(const bt_pq_access *access, const bt_pq_page *page, bool is_view);
batten_status bt_pq_page_check(const bt_pq_page *page, batten_error *err);

/* The bytes that bt_pq_page_open() decompresses: 0 if none. */
size_t bt_pq_page_room(const bt_pq_page *page);

typedef struct bt_pq_page_parts {
    bt_pq_levels levels;
    batten_bytes values;
    bt_vec
        respelled; /* Holds levels that were stored in the old BIT_PACKED. The caller frees it. */
} bt_pq_page_parts;

/* Finds a page's parts, decompressing into `room` as needed. */
batten_status bt_pq_page_open(const bt_pq_access *access, const bt_pq_page *page, uint8_t *room,
                              bt_pq_page_parts *out, batten_error *err);
/* The same in two steps. */
batten_status bt_pq_page_inflate(const bt_pq_page *page, uint8_t *room, batten_error *err);
batten_status bt_pq_page_split(const bt_pq_access *access, const bt_pq_page *page,
                               const uint8_t *room, bt_pq_page_parts *out, batten_error *err);
/* Finds just the levels, decompressing into `scratch` no more than the codec must. */
batten_status bt_pq_page_open_levels(const bt_pq_access *access, const bt_pq_page *page,
                                     bt_buffer *scratch, bt_pq_page_parts *out, batten_error *err);

static inline bool bt_pq_levels_are_packed(const bt_pq_page *page) {
    return page->codec != BT_CODEC_NONE && page->header.type == BT_PQ_DATA_PAGE;
}

#endif
