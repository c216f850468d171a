/* What the decoders of values share. Each decodes exactly `count` values, with no gaps for nulls.
 */
#ifndef BT_PARQUET_READ_ENCODINGS_H
#define BT_PARQUET_READ_ENCODINGS_H

#include "parquet/metadata.h"
#include "parquet/read/budget.h"
#include "parquet/read/runs.h"

typedef struct bt_pq_encoded {
    int32_t encoding;
    batten_bytes bytes;
    size_t count;
    /* NULL if the first `count` values are wanted. Otherwise those at these ascending positions
     * are, among the `stored_count` that the page's levels call for. */
    const uint32_t *positions;
    size_t stored_count;
} bt_pq_encoded;

/* All the values of which `values` are some. */
static inline bt_pq_encoded bt_pq_all_stored(bt_pq_encoded values) {
    return (bt_pq_encoded){values.encoding, values.bytes, values.stored_count};
}

/* Shared; ends with bt_release(). Its entries are already in their decoded form. */
typedef struct bt_pq_dictionary {
    size_t count;
    bt_buffer values;
    bt_buffer offsets;   /* For byte arrays: count + 1 of 32 bits. */
    size_t longest;      /* The size of the longest byte array. */
    bt_buffer views;     /* For a field of views: one for each entry. */
    batten_array *array; /* For a field of dictionary type. */
    /* It has every 8- or 16-bit value, in the order of their bits, so each is its own index. */
    bool is_identity;
    bool holds_verdicts; /* In place of each value it has a byte: 1 if that passes a filter. */
} bt_pq_dictionary;

static inline bool bt_pq_uses_dictionary(int32_t encoding) {
    return encoding == BT_PQ_RLE_DICTIONARY || encoding == BT_PQ_PLAIN_DICTIONARY;
}

static inline bool bt_pq_is_text(const bt_pq_field *leaf) {
    bool is_dictionary = leaf->schema->type == BATTEN_TYPE_DICTIONARY;
    return bt_is_string(is_dictionary ? leaf->schema->children[0]->type : leaf->schema->type);
}

/* The dictionary indices of a page's wanted values, a batch at a time. */
typedef struct bt_pq_indices {
    const uint32_t *batch;
    size_t count;
    bt_rle runs;
    size_t entry_count;
    const uint32_t *positions; /* Those still to come, or NULL. */
    uint64_t run_start;        /* With `positions`: that of the first index of the current run. */
    bt_pq_batch room;
} bt_pq_indices;

/* Fails if `dictionary` is NULL. */
batten_status bt_pq_indices_begin(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                  bt_pq_indices *out, batten_error *err);
/* Sets `batch` and `count` to the next ones, at most `wanted`, all within the dictionary. */
batten_status bt_pq_indices_next(bt_pq_indices *indices, size_t wanted, batten_error *err);

/* Where a page's indices take `width` bytes each and are all in one bit-packed run, that run is a C
 * array of them. Lends it, with its padding, or else nothing. */
batten_bytes bt_pq_index_array(batten_bytes encoded, size_t width);

batten_status bt_pq_too_few_values(batten_error *err);
batten_status bt_pq_not_text(batten_error *err);
batten_status bt_pq_unsuitable_encoding(int32_t encoding, batten_error *err);

#endif
