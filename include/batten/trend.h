/* Trends: columns of numbers, thinned to a few bins for drawing.
 *
 * The range of x is cut into equal bins. Each keeps its mean, and its first, last, lowest and
 * highest points, so a line through those shows every spike. Memory depends on the number of bins,
 * and not on the number of rows. */
#ifndef BATTEN_TREND_H
#define BATTEN_TREND_H

#include "batten/dataset.h"
#include "batten/value.h"

typedef struct batten_trends batten_trends;

typedef struct batten_trend_options {
    size_t struct_size;
    size_t bins; /* By default 16. Without `x`, there is at most one for each row. */
    /* A field of numbers or times, in any order. Rows where it is null or not finite are left out.
     * By default x is the row's number; under a filter, its number among those that pass. */
    const batten_field_path *x;
    /* Reads only as many fields, from the left, as have this many values. In a small batch a field
     * counts as 80 values, for the cost of finding it. By default there is no limit. */
    uint64_t max_values;
    bool positive_only; /* Leaves out zero and negative values, for a logarithmic axis. */
    bool reserved[7];
} batten_trend_options;

/* Bools are 0 and 1. Times are in seconds: since 1970, since midnight, or of a duration. */
typedef struct batten_trend_point {
    double x, y;
} batten_trend_point;

typedef struct batten_trend_bin {
    int64_t count;      /* Of its points. If it is 0, only `not_finite` is set. */
    int64_t not_finite; /* How many NaNs and infinities were left out. Nulls are just skipped. */
    double mean;
    batten_trend_point first, last; /* By x. */
    batten_trend_point lowest, highest;
} batten_trend_bin;

/* Why a trend has no points. */
typedef enum batten_trend_blank {
    BATTEN_TREND_NOT_BLANK = 0,
    BATTEN_TREND_NO_ROWS,
    BATTEN_TREND_ALL_NULL,
    BATTEN_TREND_NOT_FINITE,
    BATTEN_TREND_NOT_POSITIVE,
    BATTEN_TREND_TOO_LARGE, /* Not read, because of `max_values`. */
    BATTEN_TREND_SAME_NAME  /* Not read, because another field has its name. */
} batten_trend_blank;

/* The library allocates this struct, and may add members to its end. */
typedef struct batten_trend {
    batten_field_path path;
    const batten_schema *field;
    batten_trend_blank blank;
    /* One UTF-8 block for each bin, as high as its mean; or else the reason for a blank trend. */
    const char *text;
    const batten_trend_bin *bins;
    size_t bin_count;
    double x_start, x_stop;   /* The range that the bins divide. */
    batten_value least, most; /* As they are stored. They are null if the trend is blank. */
    int64_t not_positive;     /* How many values `positive_only` left out. */
} batten_trend;

/* Makes a trend for each selected field of numbers, bools or durations, in order, including those
 * inside records. It passes over other fields. BATTEN_SCHEMA if x has no numbers or times. */
BATTEN_API batten_status batten_dataset_trends(const batten_dataset *dataset,
                                               const batten_selection *selection,
                                               const batten_trend_options *options,
                                               batten_trends **out, batten_error *err);
/* NULL after the last one. */
BATTEN_API const batten_trend *batten_trends_at(const batten_trends *trends, size_t index);
BATTEN_API void batten_trends_release(const batten_trends *trends);

#endif
