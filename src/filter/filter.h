/* Filters from the inside: conditions as they were given, and the tests that they become once the
 * schema is known. Binding brings each operand into the field's own type without rounding, so that
 * rows, statistics and Bloom filters are all judged by the same keys. */
#ifndef BT_FILTER_FILTER_H
#define BT_FILTER_FILTER_H

#include "array/array.h"
#include "batten/filter.h"
#include "filter/operand.h"

typedef struct bt_condition {
    batten_field_path field;
    batten_comparison comparison;
    bool starts_group;
    bool is_text; /* The operands are bytes, to be read as the field's type. */
    batten_array **operands;
    size_t operand_count;
} bt_condition;

struct batten_filter {
    bt_arena arena;
    bt_vec conditions;
    bool is_group_open;
};

/* Copies the condition. Its `starts_group` is as if batten_filter_or() came first. */
batten_status bt_filter_add(batten_filter *filter, const bt_condition *condition,
                            batten_error *err);

typedef enum bt_key_kind { BT_KEY_INTEGER, BT_KEY_REAL, BT_KEY_BYTES } bt_key_kind;

/* A value in a field's own units. */
typedef union bt_key {
    bt_wide integer;
    double real;
    batten_bytes bytes;
} bt_key;

typedef enum bt_relation { BT_AMONG, BT_BELOW, BT_AT_MOST } bt_relation;

typedef struct bt_test {
    batten_field_path field;
    const batten_schema *type; /* Of the field's values, behind any dictionary or run ends. */
    bt_key_kind kind;
    bt_relation relation;
    bool is_negated; /* This does not apply to nulls and NaN. */
    bool keeps_null, keeps_nan;
    bool starts_group;
    bt_key *keys; /* Ascending. Exactly one, unless the relation is BT_AMONG. */
    size_t key_count;
} bt_test;

/* Starts as {0}, which keeps every row. It borrows the schema that it was bound to. */
typedef struct bt_predicate {
    bt_arena arena;
    bt_test *tests;
    size_t count;
} bt_predicate;

/* `filter` may be NULL. */
batten_status bt_predicate_bind(const batten_filter *filter, const batten_schema *schema,
                                bt_predicate *out, batten_error *err);
void bt_predicate_free(bt_predicate *predicate);

/* Sets `keep[i]` to 1 or 0 for each row of a struct array that has the tested fields. */
batten_status bt_predicate_match(const bt_predicate *predicate, const batten_array *rows,
                                 uint8_t *keep, batten_error *err);

/* Whether one value, of the test's type, passes. */
bool bt_test_passes(const bt_test *test, const batten_array *values, int64_t index);

/* What is known of some rows. The bounds leave out nulls and NaN, and are null where unknown. */
typedef struct bt_zone {
    const batten_array *lower, *upper;
    int64_t index; /* Of the zone's bounds in those arrays. */
    int64_t rows;
    int64_t nulls; /* -1 if unknown. */
} bt_zone;

/* False only if surely none of the zone's rows passes. */
bool bt_test_may_pass(const bt_test *test, const bt_zone *zone);

/* The only values that pass, for asking a Bloom filter. `*out` stays NULL if others can pass too,
 * or if equal values can be stored differently. */
batten_status bt_test_candidates(const bt_test *test, batten_array **out, batten_error *err);

/* For qsort(): a comparison of two bt_keys. */
typedef int (*bt_key_order)(const void *a, const void *b);
bt_key_order bt_key_order_of(bt_key_kind kind);

#endif
