/* A column chunk's dictionary: its distinct plain values, numbered as they first appear. */
#ifndef BT_PARQUET_WRITE_DICTIONARY_H
#define BT_PARQUET_WRITE_DICTIONARY_H

#include "parquet/write/column.h"

/* Starts as {0} but for `width`. */
typedef struct bt_pqw_dictionary {
    size_t width;  /* Of a plain value; 0 for byte arrays. */
    bt_vec plain;  /* The body of the dictionary page. */
    bt_vec starts; /* A uint32_t for each entry: where it lies in `plain`. */
    size_t count;
    struct bt_pqw_bucket *buckets;
    unsigned bucket_bits;
} bt_pqw_dictionary;

/* Reads `count` values at `*plain` and moves it past them. Adds those that are new, and gives each
 * one's index. At least 8 readable bytes must follow the values. BATTEN_LIMIT if the dictionary
 * outgrows a page. */
batten_status bt_pqw_dictionary_add(bt_pqw_dictionary *dictionary, const uint8_t **plain,
                                    size_t count, uint32_t *indices, batten_error *err);
batten_bytes bt_pqw_dictionary_entry(const bt_pqw_dictionary *dictionary, uint32_t index);

/* Whether a dictionary that has seen `seen` of a chunk's `total` values is still likely to end up
 * small enough to be worth having. */
bool bt_pqw_dictionary_is_promising(const bt_pqw_dictionary *dictionary, uint64_t seen,
                                    uint64_t total);

/* Whether it would outgrow that size by the end of the chunk, if it went on gaining entries at its
 * rate so far. */
bool bt_pqw_dictionary_would_outgrow(const bt_pqw_dictionary *dictionary, uint64_t seen,
                                     uint64_t total);

void bt_pqw_dictionary_free(bt_pqw_dictionary *dictionary);

#endif
