/* Repetition and definition levels, decoded into validity and offsets. */
#ifndef BT_PARQUET_READ_LEVELS_H
#define BT_PARQUET_READ_LEVELS_H

#include "parquet/read/budget.h"
#include "parquet/read/decoded.h"

/* One page's levels, as RLE runs. A stream whose greatest level is 0 has no bytes. */
typedef struct bt_pq_levels {
    batten_bytes repetitions, definitions;
    size_t count;
} bt_pq_levels;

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
