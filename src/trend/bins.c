#include "trend/bins.h"

#include <math.h>

#include "array/take.h"

static void add_point(batten_trend_bin *bin, batten_trend_point point) {
    if (bin->count == 0) bin->first = bin->last = bin->lowest = bin->highest = point;
    if (point.x < bin->first.x) bin->first = point;
    if (point.x >= bin->last.x) bin->last = point;
    if (point.y < bin->lowest.y) bin->lowest = point;
    if (point.y > bin->highest.y) bin->highest = point;
    /* A sum could overflow, and so could the difference between a value and the mean. */
    double weight = 1 / (double)++bin->count;
    bin->mean += point.y * weight - bin->mean * weight;
}

/* Looks for a new least value if `sign` is -1, or a new greatest one if it is 1, among the values
 * of the block that equal `number`. */
static batten_status keep_extreme(bt_extreme *kept, int sign, double number,
                                  const bt_places *places, const bt_numbers *y, batten_error *err) {
    bool is_beyond = !kept->copy || sign * number > sign * kept->number;
    bool may_differ = bt_may_be_rounded(y->source.array->schema, number);
    if (!is_beyond && (number != kept->number || !may_differ)) return BATTEN_OK;
    batten_value best = batten_array_at(is_beyond ? NULL : kept->copy, 0);
    for (int64_t i = 0; i < y->source.count; i++) {
        if (y->values[i] != number || places->bins[i] == SIZE_MAX) continue;
        batten_value value = batten_array_at(y->source.array, y->source.start + i);
        if (best.array && sign * bt_compare_rounded(value, best) <= 0) continue;
        best = value;
        is_beyond = true;
        if (!may_differ) break;
    }
    if (!is_beyond) return BATTEN_OK;
    BT_ASSERT(best.array);
    batten_array *copy;
    BT_TRY(bt_array_take(best.array->schema, &(bt_run){best.array, best.index, 1}, 1, &copy, err));
    batten_array_release(kept->copy);
    *kept = (bt_extreme){number, copy};
    return BATTEN_OK;
}

batten_status bt_trend_add(bt_trend *trend, const bt_places *places, const bt_numbers *y,
                           bool positive_only, batten_error *err) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < y->source.count; i++) {
        if (y->is_null[i] || places->bins[i] == SIZE_MAX) continue;
        batten_trend_bin *bin = &trend->bins[places->bins[i]];
        double value = y->values[i];
        if (!isfinite(value)) {
            bin->not_finite++;
        } else if (positive_only && value <= 0) {
            trend->result.not_positive++;
        } else {
            add_point(bin, (batten_trend_point){places->x.values[i], value});
            low = BT_MIN(low, value);
            high = BT_MAX(high, value);
        }
    }
    if (low > high) return BATTEN_OK;
    BT_TRY(keep_extreme(&trend->least, -1, low, places, y, err));
    return keep_extreme(&trend->most, 1, high, places, y, err);
}

static batten_trend_blank why_blank(const batten_trend *trend) {
    if (trend->not_positive > 0) return BATTEN_TREND_NOT_POSITIVE;
    for (size_t i = 0; i < trend->bin_count; i++)
        if (trend->bins[i].not_finite > 0) return BATTEN_TREND_NOT_FINITE;
    return BATTEN_TREND_ALL_NULL;
}

static const char *sparkline_of(const batten_trend *trend, bt_arena *arena) {
    static const char levels[][4] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < trend->bin_count; i++) {
        if (trend->bins[i].count == 0) continue;
        low = fmin(low, trend->bins[i].mean / 2); /* Halved, so that the difference is finite. */
        high = fmax(high, trend->bins[i].mean / 2);
    }
    char *text = bt_arena_alloc(arena, trend->bin_count + 1, sizeof *levels), *end = text;
    for (size_t i = 0; text && i < trend->bin_count; i++) {
        const batten_trend_bin *bin = &trend->bins[i];
        if (bin->count == 0) {
            *end++ = ' ';
        } else {
            end = stpcpy(end,
                         levels[high > low ? lround((bin->mean / 2 - low) / (high - low) * 7) : 3]);
        }
    }
    return text;
}

batten_status bt_trend_finish(bt_trend *trend, bt_arena *arena, batten_error *err) {
    static const char *const reasons[] = {
        [BATTEN_TREND_NO_ROWS] = "no rows",       [BATTEN_TREND_ALL_NULL] = "all null",
        [BATTEN_TREND_NOT_FINITE] = "not finite", [BATTEN_TREND_NOT_POSITIVE] = "not positive",
        [BATTEN_TREND_TOO_LARGE] = "too large",   [BATTEN_TREND_SAME_NAME] = "same name"};
    batten_trend *result = &trend->result;
    result->bins = trend->bins;
    for (size_t i = 0; i < result->bin_count; i++) {
        /* Rounding may have moved the mean of equal values. */
        batten_trend_bin *bin = &trend->bins[i];
        bin->mean = fmin(fmax(bin->mean, bin->lowest.y), bin->highest.y);
    }
    result->least = batten_array_at(trend->least.copy, 0);
    result->most = batten_array_at(trend->most.copy, 0);
    if (!result->blank && !trend->least.copy) result->blank = why_blank(result);
    result->text = result->blank ? reasons[result->blank] : sparkline_of(result, arena);
    return result->text ? BATTEN_OK : bt_no_memory(err);
}

void bt_trend_free(bt_trend *trend) {
    batten_array_release(trend->least.copy);
    batten_array_release(trend->most.copy);
}
