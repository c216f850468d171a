/* A loader's samples are the rows that pass its filter, numbered from 0. Without a filter they take
 * no memory. With one they take a bit for each row, and a count for each 512 of those. */
#ifndef BT_LOADER_SAMPLES_H
#define BT_LOADER_SAMPLES_H

#include "dataset/dataset.h"

typedef struct bt_samples {
    int64_t count;
    uint64_t *passes; /* NULL if every row does. */
    int64_t *counts;  /* The samples before each group of words. */
    size_t word_count;
} bt_samples;

/* `filter` may be NULL. Free `*out` after a failure too. */
batten_status bt_samples_find(const batten_dataset *dataset, const batten_filter *filter,
                              bt_samples *out, batten_error *err);
void bt_samples_free(bt_samples *samples);

int64_t bt_sample_row(const bt_samples *samples, int64_t sample);
/* The first row from `row` on that is a sample, or else `end`. */
int64_t bt_next_sample_row(const bt_samples *samples, int64_t row, int64_t end);
/* Appends to a vec of spans the rows of these samples. */
void bt_rows_of_samples(const bt_samples *samples, bt_span range, bt_vec *spans);
/* Appends to a vec of spans those of `rows` that are samples. */
void bt_samples_within(const bt_samples *samples, bt_span rows, bt_vec *spans);

#endif
