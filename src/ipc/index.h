/* A reader's index of messages, and getting at their headers. See reader.h. */
#ifndef BT_IPC_INDEX_H
#define BT_IPC_INDEX_H

#include "base/cache.h"
#include "base/sparse_array.h"
#include "ipc/body.h"
#include "ipc/footer.h"

/* One dictionary message. See dictionaries.h for generations. */
typedef struct bt_ipc_update {
    size_t dictionary;
    size_t order;        /* Among all updates. */
    int64_t first_batch; /* The first that sees it. */
    bt_ipc_block block;
    bool is_delta;
    int64_t length;
    bool has_digest;
    uint64_t digest;

    /* Set by bt_ipc_sort_updates(), for the generation up to here. */
    size_t generation; /* The index of its first update. */
    int64_t total_length;
    bool has_total_digest;
    uint64_t total_digest;
} bt_ipc_update;

/* The generation of one dictionary that was decoded last. */
typedef struct bt_ipc_generation {
    size_t first_update;
    batten_array *values;
} bt_ipc_generation;

typedef struct bt_ipc_batch_memory {
    bt_cache_slot decoded;
    bt_ipc_checked checked;
} bt_ipc_batch_memory;

/* The part of a reader that changes as it is read. */
typedef struct bt_ipc_memory {
    /* Under bt_lock() of the reader. */
    bt_ipc_generation *generations;
    bt_extent scanned; /* What the latest step of a scan made resident. */

    bt_sparse_array batches; /* Of bt_ipc_batch_memory. */
} bt_ipc_memory;

typedef struct bt_ipc_reader {
    bt_reader base;
    bt_ipc_layout *layout;
    bt_shared_vec
        blocks;     /* A checked bt_ipc_block for each batch, whose hint is right or absent. */
    bt_vec updates; /* By dictionary, and then in order. */
    bt_ipc_memory *memory;

    /* Until it is finished: the reader that it continues, and the batches that were added to those.
     */
    const struct bt_ipc_reader *previous;
    bt_vec added_blocks, added_ends;
    int64_t rows;

    uint64_t listed_size; /* Of a file: the sum of its batches' sizes. */

    /* Of a stream. */
    bool is_old;           /* It has version 4 metadata, or prefixes from before Arrow 0.15. */
    bt_extent last_header; /* With its hash, this shows whether the file was overwritten. */
    uint64_t last_header_hash;
} bt_ipc_reader;

static inline bt_ipc_block bt_ipc_batch_block(const bt_ipc_reader *reader, int64_t batch) {
    return BT_VEC_ITEMS(&reader->blocks, bt_ipc_block)[batch];
}

/* Parses the header in a block, and checks that they agree. */
batten_status bt_ipc_block_parse(bt_ipc_block block, batten_bytes header, bt_ipc_kind kind,
                                 bt_ipc_message *out, batten_error *err);
/* Gets and parses a block's header, which `*header` keeps alive even on failure. Unless the body
 * is wanted too, the mapping is left alone. */
batten_status bt_ipc_get_header(const bt_ipc_reader *reader, bt_ipc_block block, bt_ipc_kind kind,
                                bool wants_body, bt_buffer *header, bt_ipc_message *out,
                                batten_error *err);
/* Puts the message's place before a failure. `number` counts messages of this kind. */
batten_status bt_ipc_in_message(batten_status status, bt_ipc_kind kind, int64_t number,
                                int64_t offset, batten_error *err);

#endif
