/* Repetition and definition levels, decoded into validity and offsets. */
#ifndef BT_PARQUET_READ_LEVELS_H
#define BT_PARQUET_READ_LEVELS_H

#include "base/rle.h"
#include "parquet/read/budget.h"
#include "parquet/read/decoded.h"

/* One page's levels, as RLE runs. A stream whose greatest level is 0 has no bytes. */
typedef struct bt_pq_levels {
    batten_bytes repetitions, definitions;
    size_t count;
    bool are_bytes; /* They are not runs, but a byte for each level. */
} bt_pq_levels;

/* Reads one of the two streams of `levels`, whose greatest level is `most`. */
bt_rle bt_pq_level_runs(bt_pq_levels levels, batten_bytes stream, uint8_t most);

enum { BT_PQ_LEVEL_BATCH = 4096 };

/* Room for a batch of levels, with the margins that expanding needs. */
typedef struct bt_pq_level_bytes {
    _Alignas(32) uint8_t bytes[32 + BT_PQ_LEVEL_BATCH + 64];
} bt_pq_level_bytes;

/* Lends the next `count` levels, a byte for each, with 64 zeros after them. */
batten_status bt_pq_levels_expand(bt_rle *runs, size_t count, bt_pq_level_bytes *room,
                                  const uint8_t **out, batten_error *err);

/* Until bt_pq_levels_finish(), the size of a nesting's buffers is their capacity. */
typedef struct bt_pq_level_decoder {
    bt_pq_decoded *decoded;
    bt_pq_budget *budget;
    /* An estimate, so that the buffers of the outermost fields need not grow. */
    uint64_t expected_rows;
    bool has_begun;
    uint8_t last_definition;
} bt_pq_level_decoder;

/* Appends to the nesting of `decoder->decoded`, and sets `*present` to the number of values that
 * the page stores. */
batten_status bt_pq_levels_decode(bt_pq_level_decoder *decoder, bt_pq_levels levels,
                                  size_t *present, batten_error *err);
batten_status bt_pq_levels_finish(bt_pq_level_decoder *decoder, batten_error *err);

/* Counts the slots that the levels give the leaf, if they are long runs; else false. */
bool bt_pq_levels_count_slots(const bt_pq_field *leaf, bt_pq_levels levels, size_t *out);

#endif
