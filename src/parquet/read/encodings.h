/* The encodings of a page's values. Each decodes exactly `count` values, side by side. */
#ifndef BT_PARQUET_READ_ENCODINGS_H
#define BT_PARQUET_READ_ENCODINGS_H

#include "parquet/metadata.h"
#include "parquet/read/budget.h"
#include "parquet/read/runs.h"

typedef struct bt_pq_encoded {
    int32_t encoding;
    batten_bytes bytes;
    size_t count;
} bt_pq_encoded;

/* Shared; ends with bt_release(). Its entries are already in their decoded form. */
typedef struct bt_pq_dictionary {
    size_t count;
    bt_buffer values;
    bt_buffer offsets;   /* For byte arrays: count + 1 of 32 bits. */
    size_t longest;      /* Of those. */
    batten_array *array; /* For a field of dictionary type. */
} bt_pq_dictionary;

static inline bool bt_pq_uses_dictionary(int32_t encoding) {
    return encoding == BT_PQ_RLE_DICTIONARY || encoding == BT_PQ_PLAIN_DICTIONARY;
}

static inline bool bt_pq_is_text(const bt_pq_field *leaf) {
    bool is_dictionary = leaf->schema->type == BATTEN_TYPE_DICTIONARY;
    return bt_is_string(is_dictionary ? leaf->schema->children[0]->type : leaf->schema->type);
}

/* Where byte arrays go. Offsets wrap at 2^32, and can be restored since no value is that long. */
typedef struct bt_pq_strings {
    bt_buffer data; /* Its size is the capacity. */
    size_t size;
    bt_pq_budget *budget;
} bt_pq_strings;

/* Appends the bytes to `out`. `offsets[0]` is set already, and the next `count` are stored. Text is
 * checked if `is_text`. `dictionary` is for the encodings that use one. */
batten_status bt_pq_decode_strings(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   bool is_text, uint32_t *offsets, bt_pq_strings *out,
                                   batten_error *err);

/* The bytes of one decoded value, where a boolean takes one; 0 for byte arrays and nulls. */
size_t bt_pq_decoded_width(const bt_pq_field *leaf);
/* Whether it is read in seconds, and stored in milliseconds. */
static inline bool bt_pq_is_rescaled(const bt_pq_field *leaf) {
    return leaf->node->logical.kind == BT_PQ_LOGICAL_TIMESTAMP &&
           leaf->node->logical.unit != leaf->schema->unit;
}

/* Whether its plain values are its decoded values. */
bool bt_pq_is_verbatim(const bt_pq_field *leaf);

/* For a leaf with a decoded width. Verbatim values and dictionary indices may lie within `out`. */
batten_status bt_pq_decode_fixed(const bt_pq_field *leaf, bt_pq_encoded values,
                                 const bt_pq_dictionary *dictionary, bt_pq_budget *budget,
                                 uint8_t *out, batten_error *err);

/* A page's dictionary indices, a batch at a time. */
typedef struct bt_pq_indices {
    const uint32_t *batch;
    size_t count;
    bt_pq_runs runs;
    size_t entry_count;
    bt_pq_batch room;
} bt_pq_indices;

/* Fails if `dictionary` is NULL. */
batten_status bt_pq_indices_begin(batten_bytes bytes, const bt_pq_dictionary *dictionary,
                                  bt_pq_indices *out, batten_error *err);
/* Sets `batch` and `count` to the next ones, at most `wanted`, all within the dictionary. */
batten_status bt_pq_indices_next(bt_pq_indices *indices, size_t wanted, batten_error *err);

/* DELTA_BINARY_PACKED, for a `width` of 4 or 8. Moves `*bytes` past the numbers. */
batten_status bt_pq_decode_deltas(batten_bytes *bytes, size_t count, size_t width, void *out,
                                  batten_error *err);
/* ALP, for a `width` of 4 or 8. */
batten_status bt_pq_decode_alp(batten_bytes bytes, size_t count, size_t width, uint8_t *out,
                               batten_error *err);

/* From plain values, which are not verbatim, to decoded ones. */
batten_status bt_pq_convert(const bt_pq_field *leaf, const uint8_t *plain, size_t count,
                            uint8_t *out, batten_error *err);
/* From a big-endian number of any size to a decimal of `width` bytes. */
batten_status bt_pq_convert_decimal(batten_bytes stored, size_t width, uint8_t *out,
                                    batten_error *err);

batten_status bt_pq_too_few_values(batten_error *err);
batten_status bt_pq_unsuitable_encoding(int32_t encoding, batten_error *err);

#endif
