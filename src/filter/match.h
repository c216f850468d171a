/* Judging rows, and statistics of rows, by a bound filter: step 3 of filter.h. */
#ifndef BT_FILTER_MATCH_H
#define BT_FILTER_MATCH_H

#include "filter/predicate.h"

/* Sets `keep[i]` to 1 or 0 for each row of a struct array that has the tested fields. */
batten_status bt_predicate_match(const bt_predicate *predicate, const batten_array *rows,
                                 uint8_t *keep, batten_error *err);

/* The same for `count` tests, all of which a row must pass. */
batten_status bt_tests_match_rows(const bt_test *tests, size_t count, const batten_array *rows,
                                  uint8_t *keep, batten_error *err);
/* The same for tests of one field, and an array of that field's values. It need not be aligned. */
batten_status bt_tests_match_values(const bt_test *tests, size_t count, const batten_array *values,
                                    uint8_t *keep, batten_error *err);

/* Whether one value, of the test's type, passes. */
bool bt_test_passes(const bt_test *test, const batten_array *values, int64_t index);

/* What is known of some rows. The bounds leave out nulls and NaN, and are null where unknown. */
typedef struct bt_zone {
    const batten_array *lower, *upper;
    int64_t index; /* Of the zone's bounds in those arrays. */
    int64_t rows;
    int64_t nulls; /* -1 if unknown. */
    bool has_no_nan;
} bt_zone;

/* False only if surely none of the zone's rows passes. */
bool bt_test_may_pass(const bt_test *test, const bt_zone *zone);

/* The only values that pass, for asking a Bloom filter. `*out` stays NULL if others can pass too,
 * or if equal values can be stored differently. Views are given as plain binary. */
batten_status bt_test_candidates(const bt_test *test, batten_array **out, batten_error *err);

#endif
