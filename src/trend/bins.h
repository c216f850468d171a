/* One trend while it is made: adding points to its bins, and summing them up. */
#ifndef BT_TREND_BINS_H
#define BT_TREND_BINS_H

#include "base/memory.h"
#include "batten/trend.h"
#include "trend/numbers.h"

/* The least or the greatest value so far. */
typedef struct bt_extreme {
    double number;
    batten_array *copy; /* Of just that value, so that it keeps no rows in memory. */
} bt_extreme;

typedef struct bt_trend {
    batten_trend result;
    batten_trend_bin *bins; /* NULL if the field is not read. */
    bt_extreme least, most;
} bt_trend;

/* Where a block of rows lies on the x axis. */
typedef struct bt_places {
    bt_numbers x;
    size_t bins[BT_NUMBERS_BLOCK]; /* SIZE_MAX for a row that has no x. */
} bt_places;

batten_status bt_trend_add(bt_trend *trend, const bt_places *places, const bt_numbers *y,
                           bool positive_only, batten_error *err);
/* Completes `result`, whose text is allocated in `arena`. */
batten_status bt_trend_finish(bt_trend *trend, bt_arena *arena, batten_error *err);
void bt_trend_free(bt_trend *trend);

#endif
