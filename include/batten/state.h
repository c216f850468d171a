/* States: trees that come back exactly as they were given, such as a model with its optimizer.
 *
 * A record's values are typed by their column, so its dicts take the same keys in every row, and
 * its lists hold one type. A state is a single value of a record that is free of those rules. Its
 * tensors are still typed columns, and the rest is JSON; docs/checkpoints.md has the layout.
 *
 *     batten_state entries[] = {
 *         {BATTEN_STATE_STRING, .bytes = {(const uint8_t *)"weight", 6}},
 *         {BATTEN_STATE_TENSOR, .tensor = &weight},
 *     };
 *     batten_state model = {BATTEN_STATE_DICT, .items = entries, .count = 2};
 *     batten_builder_state(batten_builder_key(builder, "state"), &model, 0);
 */
#ifndef BATTEN_STATE_H
#define BATTEN_STATE_H

#include "batten/builder.h"
#include "batten/value.h"

typedef enum batten_state_kind {
    BATTEN_STATE_NONE = 0,
    BATTEN_STATE_BOOL, /* `integer` is 0 or 1. */
    BATTEN_STATE_INT,
    BATTEN_STATE_BIG_INT, /* `bytes` are lower-case hexadecimal digits after "0x" or "-0x". */
    BATTEN_STATE_FLOAT,   /* In `parts[0]`. Every bit is kept, those of a NaN too. */
    BATTEN_STATE_COMPLEX,
    BATTEN_STATE_STRING, /* `bytes` are UTF-8. */
    BATTEN_STATE_BYTES,
    BATTEN_STATE_TENSOR, /* With no mask, and in native byte order. */
    BATTEN_STATE_LIST,
    BATTEN_STATE_TUPLE,
    BATTEN_STATE_DICT /* `items` are keys and values in turn. Keys are strings or integers. */
} batten_state_kind;

/* One node of a tree. */
typedef struct batten_state {
    batten_state_kind kind;
    /* NULL, or UTF-8 text that is stored with the node and that Batten does not interpret. Python
     * uses it to tell a tensor of torch from one of NumPy. */
    const char *label;
    size_t count; /* Of the items. */
    union {
        int64_t integer;
        double parts[2];
        batten_bytes bytes;
        const batten_tensor *tensor;
        const struct batten_state *items;
    };
} batten_state;

/* Adds a tree as one value. Memory that several of its tensors share is stored once. The elements
 * of a tensor are copied if they take fewer than `copy_below` bytes, and are otherwise borrowed, as
 * the builder's always are. Nothing else is borrowed. */
BATTEN_API void batten_builder_state(batten_builder *builder, const batten_state *tree,
                                     size_t copy_below);

/* Whether a value is a state, or a part of one that holds tensors. Its kind is then RECORD. */
BATTEN_API bool batten_value_is_state(batten_value value);

/* Reads the tree. Its tensors are copies that have passed their checksums, so the caller may write
 * to them, and those that shared memory share it again. Each tensor's `owner` is lent:
 * batten_owner_retain() keeps its memory beyond batten_state_free().
 *
 * BATTEN_CORRUPT for a malformed tree. BATTEN_UNSUPPORTED for a part of a state that shares memory
 * with a tensor outside that part. */
BATTEN_API batten_status batten_value_state(batten_value value, batten_state **out,
                                            batten_error *err);
/* Ends a tree from batten_value_state(). Accepts NULL. */
BATTEN_API void batten_state_free(batten_state *tree);

#endif
