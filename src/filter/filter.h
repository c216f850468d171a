/* Filters, from the inside. A filter goes through three steps:
 *
 * 1. It is built as conditions (filter.c), perhaps from text (expression.c). A condition names a
 *    field, a comparison and its operands, and knows no schema. Conditions form an OR of groups,
 * and each group is an AND.
 * 2. It is bound to a schema (predicate.c). Each condition becomes a test, and its operands become
 *    keys: values in the field's own type and unit. Nothing is rounded. Where the type cannot hold
 *    an operand, the comparison changes instead, so `n < 2.5` on integers becomes `n <= 2`.
 * 3. The tests judge rows, and zones (match.c). A zone is a row group or a page, known only by its
 *    statistics. dataset/read/prune.c skips the zones that cannot pass.
 *
 * Rows, statistics and Bloom filters are all judged by the same keys, so skipping never changes the
 * result. */
#ifndef BT_FILTER_FILTER_H
#define BT_FILTER_FILTER_H

#include "array/array.h"
#include "batten/filter.h"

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

static inline bool bt_is_membership(batten_comparison comparison) {
    return comparison == BATTEN_IN || comparison == BATTEN_NOT_IN;
}

/* False for lack of memory. */
bool bt_field_path_copy(bt_arena *arena, batten_field_path path, batten_field_path *out);

#endif
