/* Moving an encoded column chunk, with its page indexes and Bloom filter, to another file, and
 * rewriting its entry in the footer. Nothing is decoded. */
#ifndef BT_PARQUET_WRITE_RELOCATE_H
#define BT_PARQUET_WRITE_RELOCATE_H

#include "io/sink.h"
#include "parquet/metadata.h"

/* Where a chunk went. An extent of offset 0 was left behind. */
typedef struct bt_pqw_move {
    int64_t shift; /* What is added to the offsets of its pages. */
    bt_extent offset_index, column_index, bloom_filter;
} bt_pqw_move;

/* Copies the chunk to the sink, and checks each page against its CRC on the way. */
batten_status bt_pqw_copy_chunk(const bt_source *source, const bt_pq_chunk *chunk, bt_sink *sink,
                                bt_pqw_move *out, batten_error *err);

/* How a chunk's entry in the new footer differs from the old one. */
typedef struct bt_pqw_entry_changes {
    const bt_pqw_move *move; /* NULL if the chunk stays where it is. */
    /* These take the place of Batten's own pairs: see bt_pqw_put_own_pairs(). */
    const uint64_t *digest;
    batten_bytes terms;
} bt_pqw_entry_changes;

/* What a row group's entry adds up. */
typedef struct bt_pqw_chunk_size {
    uint64_t offset; /* Of its first data page. */
    uint64_t compressed, uncompressed;
} bt_pqw_chunk_size;

/* Copies the ColumnChunk struct at `in` to `out` with those changes, and all other fields as they
 * are. The caller checks both. */
bt_pqw_chunk_size bt_pqw_copy_chunk_entry(bt_thrift *in, const bt_pqw_entry_changes *changes,
                                          bt_vec *out);

#endif
