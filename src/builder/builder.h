/* The builder turns values that come one at a time, in rows, into Arrow arrays, and infers their
 * types.
 *
 * Unlike Arrow's builders it cannot append to columns as it goes, since a later value may change a
 * type: 1, 2, 0.5 is a column of floats, and a key may first appear in the last record. So it has
 * two phases.
 *
 * Recording (tape.c). Each public call appends a "node" to a "tape", in the order of the calls. The
 * node of a record, list or map is followed by the nodes inside it. Arrays and tensors are not
 * copied: one node refers to all their values. The first error is kept, and later calls do nothing.
 *
 * Finishing (finish.c). A "column" is a list of pointers to the nodes of one field, in the order of
 * the rows; the first column is the rows themselves. A column of scalars becomes an array
 * (scalars.c). Any other is split into the columns of its children, which are finished first:
 *
 *     {a: 1, b: [x]}  {b: [y, z]}     records.c    a: 1, null      b: [x], [y, z]
 *                                     lists.c                      offsets 0, 1, 3; items x, y, z
 *
 * maps.c and tensors.c do the same for theirs. Each column starts from the type that its field has
 * so far, and widens it (cast/widen.h) for the values that do not fit, unless the schema is
 * "declared".
 *
 * 1. No value changes: one that no type holds together with the others is a BATTEN_SCHEMA that
 * names its field. Only a declared schema rounds, and only floats.
 * 2. Numbers and times without a width, as Python's and JSON's are, take the type of their field if
 * they fit it exactly. Those with a dtype widen it to hold that dtype.
 * 3. If nothing widens, the array has the very schema that it started from, so callers compare
 * pointers.
 * 4. Time is linear in the values plus the fields. A field that no record has takes no memory for
 * each row.
 * 5. Finishing empties the builder, on failure too. */
#ifndef BT_BUILDER_BUILDER_H
#define BT_BUILDER_BUILDER_H

#include "cast/widen.h"

typedef struct batten_builder batten_builder;

typedef struct bt_finish_options {
    /* The records' type so far, or NULL. The result has it, widened unless it is declared. */
    const batten_schema *schema;
    bool is_declared;
    /* The array may refer to memory that the builder only borrowed. It must then be released before
     * control returns to the builder's user. */
    bool may_borrow;
    /* Of the rows that have `schema`. If NULL, every field keeps its type or widens. */
    bt_census *census;
} bt_finish_options;

/* Turns the records into a struct array. */
batten_status bt_builder_finish(batten_builder *builder, bt_finish_options options,
                                batten_array **out, batten_error *err);

/* The same, but the builder keeps its records. */
batten_status bt_builder_preview(const batten_builder *builder, bt_finish_options options,
                                 batten_array **out, batten_error *err);
/* The bytes of the text and arrays among its values. */
uint64_t bt_builder_held_bytes(const batten_builder *builder);

#endif
