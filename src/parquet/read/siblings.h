/* Decoding the levels of sibling leaves once.
 *
 * Each field of a list of structs stores the list's levels again, and writers seldom make them
 * differ. So the first leaf to finish a page range leaves a record of its levels and their nesting.
 * A sibling that finds a record for the same pages compares its levels with those, byte for byte,
 * and takes that nesting if all are equal. No leaf ever waits for another. */
#ifndef BT_PARQUET_READ_SIBLINGS_H
#define BT_PARQUET_READ_SIBLINGS_H

#include "parquet/read/levels.h"
#include "parquet/read/unpack.h"

/* The records that the siblings in one row group have left, in one read. Starts as {0}, and any
 * number of threads may use it. */
typedef struct bt_pq_siblings {
    _Atomic(struct bt_pq_level_record *) newest;
} bt_pq_siblings;

/* Whether equal levels would give both leaves the same nesting, and that is worth sharing. */
bool bt_pq_are_siblings(const bt_pq_field *a, const bt_pq_field *b);
void bt_pq_siblings_end(bt_pq_siblings *siblings);

/* Stands before the level decoder of one page range. With {0} it shares nothing. */
typedef struct bt_pq_level_sharing {
    bt_pq_siblings *siblings;
    const struct bt_pq_level_record *followed; /* All pages so far have had its levels. */
    struct bt_pq_level_record *own;            /* To be left for the others. */
    size_t next_page;
} bt_pq_level_sharing;

batten_status bt_pq_sharing_begin(bt_pq_siblings *siblings, bt_span pages, bt_pq_level_sharing *out,
                                  batten_error *err);
/* In place of bt_pq_levels_decode(). Until the finish, only the length of the leaf's nesting is up
 * to date. */
batten_status bt_pq_sharing_decode(bt_pq_level_sharing *sharing, bt_pq_level_decoder *decoder,
                                   bt_pq_levels levels, bt_pq_slots *out, batten_error *err);
/* In place of bt_pq_levels_finish(). */
batten_status bt_pq_sharing_finish(bt_pq_level_sharing *sharing, bt_pq_level_decoder *decoder,
                                   batten_error *err);
void bt_pq_sharing_end(bt_pq_level_sharing *sharing);

#endif
