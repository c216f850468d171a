/* Which small batches of a log to merge, and when. A folder's parts are merged by the same rules.
 *
 * A batch that holds 16^n to 16^(n+1) commits is in tier n. When 16 batches of one tier end the
 * log, they become one of the next. So each row is rewritten a logarithmic number of times, and a
 * log has some dozens of small batches. Large batches are never copied. */
#ifndef BT_WRITER_STORE_TIERS_H
#define BT_WRITER_STORE_TIERS_H

#include "array/array.h"

enum { BT_TIER_WIDTH = 16 };

typedef struct bt_tier_batch {
    int64_t rows;
    uint64_t size;   /* About how many bytes it takes in memory. */
    int64_t commits; /* How many were merged into it; 0 if it must stay as it is. */
} bt_tier_batch;

typedef struct bt_tier_rules {
    size_t leaf_count; /* Each leaf column adds to a batch's overhead. */
    int64_t max_rows;  /* In a merged batch; 0 for the default. */
    /* Also merges the last batches that do not fill their tier, as far as that is cheap. */
    bool is_final;
} bt_tier_rules;

/* Whether the batch is worth merging with its neighbours. */
bool bt_tiers_is_small(const bt_tier_batch *batch, const bt_tier_rules *rules);

/* Appends a bt_span of batches for each merge that is due, in order. Returns by how many the number
 * of batches would fall. The caller checks the vec. */
size_t bt_tiers_plan(const bt_tier_batch *batches, size_t count, const bt_tier_rules *rules,
                     bt_vec *merges);

#endif
