/* A filter that is bound to a schema: step 2 of filter.h. */
#ifndef BT_FILTER_PREDICATE_H
#define BT_FILTER_PREDICATE_H

#include "filter/filter.h"
#include "filter/operand.h"

typedef enum bt_key_kind {
    BT_KEY_INTEGER,
    BT_KEY_REAL,
    BT_KEY_BYTES,
    BT_KEY_NONE /* The field's values have no order, so it can only be tested for null. */
} bt_key_kind;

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

/* The end of the group of tests that starts at `first`. */
static inline size_t bt_group_end(const bt_predicate *predicate, size_t first) {
    size_t end = first + 1;
    while (end < predicate->count && !predicate->tests[end].starts_group) end++;
    return end;
}

/* Whether a value that is neither null nor NaN passes. */
bool bt_key_passes(const bt_test *test, const bt_key *value);
/* The first of the test's keys that is not below `value`, or NULL. */
const bt_key *bt_first_key_from(const bt_test *test, const bt_key *value);

/* For qsort(): a comparison of two bt_keys. */
typedef int (*bt_key_order)(const void *a, const void *b);
bt_key_order bt_key_order_of(bt_key_kind kind);

#endif
