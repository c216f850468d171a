/* The bytes of one column chunk, for one call: mapped, prefetched, or else fetched on demand. */
#ifndef BT_PARQUET_READ_CHUNK_SOURCE_H
#define BT_PARQUET_READ_CHUNK_SOURCE_H

#include "codec/compress.h"
#include "parquet/read/budget.h"
#include "parquet/read/reader.h"

/* Threads may share it, except during a prefetch. */
typedef struct bt_pq_chunk_source {
    const bt_pq_reader *reader;
    size_t row_group;
    const bt_pq_column *column;
    int64_t row_count;
    bt_pq_chunk footer; /* The chunk's entry in the footer. */
    bt_codec codec;
    bt_pq_budget *budget;
    bt_vec prefetched;               /* In ascending order of offset. */
    struct bt_pq_memo *memo;         /* What an earlier test of the chunk has left, or NULL. */
    struct bt_pq_siblings *siblings; /* NULL unless the read has others with the same levels. */
    /* NULL, or memory to carve its output from. One thread then decodes the whole chunk. */
    bt_buffer *spare;
} bt_pq_chunk_source;

/* Its place among all the file's chunks. */
static inline size_t bt_pq_chunk_number(const bt_pq_chunk_source *chunk) {
    return chunk->row_group * chunk->reader->metadata.column_count +
           chunk->column->node->first_column;
}

/* Close it on failure too. Its messages name the column. */
batten_status bt_pq_chunk_open(const bt_pq_reader *reader, size_t row_group, size_t column,
                               bt_pq_budget *budget, bt_pq_chunk_source *out, batten_error *err);
void bt_pq_chunk_close(bt_pq_chunk_source *chunk);

/* Passes `status` on, with the column and row group before a failure's message. */
batten_status bt_pq_in_chunk(batten_status status, const bt_pq_chunk_source *chunk,
                             batten_error *err);

/* Where the footer says that the pages lie, cut to the file's size. Old writers understate it. */
bt_extent bt_pq_chunk_extent(const bt_pq_chunk_source *chunk);

/* Lends the bytes from `offset` on that are mapped or prefetched, which may be none. */
bt_buffer bt_pq_bytes_at_hand(const bt_pq_chunk_source *chunk, uint64_t offset);
batten_status bt_pq_fetch(const bt_pq_chunk_source *chunk, bt_extent extent, bt_buffer *out,
                          batten_error *err);

/* Asks the kernel to read just this much of a mapping. A page fault would read megabytes. */
void bt_pq_advise_needed(const bt_pq_chunk_source *chunk, bt_extent extent);

/* Extents of any number of chunks, to be fetched in one round of requests. Starts as {0}. */
typedef struct bt_pq_prefetch {
    bt_vec extents, chunks;
} bt_pq_prefetch;

/* Add a chunk's extents in ascending order. They replace what it had prefetched before. */
void bt_pq_prefetch_add(bt_pq_prefetch *prefetch, bt_pq_chunk_source *chunk, bt_extent extent);
/* Fetches the extents, hands each to its chunk, and empties the list. */
batten_status bt_pq_prefetch_run(bt_pq_prefetch *prefetch, const bt_source *source,
                                 batten_error *err);

#endif
