/* The inside of a builder: a tape with one node for each call. builder.h explains how it is used.
 */
#ifndef BT_BUILDER_TAPE_H
#define BT_BUILDER_TAPE_H

#include "array/array.h"
#include "base/allocation.h"
#include "batten/builder.h"
#include "scalar/decimal.h"
#include "scalar/number_text.h"
#include "scalar/ticks.h"
#include "type/class.h"
#include "type/names.h"

typedef enum bt_node_kind {
    BT_NODE_NULL,
    BT_NODE_FILLER, /* Beneath a null: null where that is allowed, and otherwise zero or empty. */
    BT_NODE_SCALAR,
    BT_NODE_ARRAY, /* Values of an array, or tensors made of them. */
    BT_NODE_LIST,  /* This and the rest are followed on the tape by what they hold. */
    BT_NODE_MAP,
    BT_NODE_RECORD,
    BT_NODE_COLUMNS
} bt_node_kind;

typedef struct bt_tape_array {
    const batten_array *array;
    bool is_borrowed;
    int32_t rank;
    int64_t shape[];
} bt_tape_array;

typedef struct bt_node {
    uint8_t kind;
    uint8_t class; /* The bt_class of a scalar. */
    uint8_t dtype; /* Of a number or a time whose width was given. */
    union {
        uint8_t unit;
        uint8_t is_uuid; /* Of bytes. */
        uint8_t rank;    /* An array's values span this many of the source's last axes. */
    };
    uint32_t key;  /* Its number among the builder's names. */
    int64_t count; /* The values that it stands for. */
    union {
        bt_number number;  /* Bools too. */
        batten_bytes text; /* Decimals too. */
        struct {
            int64_t ticks;
            const char *zone;
        };
        const bt_tape_array *source; /* The node covers all of it. */
        struct {
            size_t inner_nodes;
            int64_t length; /* The values directly inside. */
        };
    };
} bt_node;

struct batten_builder {
    bt_vec tape; /* Its bytes are those of `tape_memory`, so only tape.c may grow it. */
    bt_allocation tape_memory;
    bt_names keys;
    size_t likely_key; /* Records mostly repeat their keys in order, so this is tried first. */
    bt_arena arena;
    bt_array_list arrays;
    batten_schema *elements[BT_DTYPE_COUNT]; /* Made when first needed. */
    uint64_t held_bytes;
    size_t open[BATTEN_MAX_DEPTH]; /* The unfinished containers' places on the tape. */
    size_t depth;
    size_t key; /* For the next value; BT_NO_NAME if none was given. */
    int64_t finished_values;
    uint64_t record_rows; /* Those of them that were given as single records. */
    batten_error error;
    bt_node discarded; /* Takes the value of a scalar that could not be added. */
};

/* Empties the builder, but keeps its table of keys, which the next records are likely to use. */
void bt_builder_clear_values(batten_builder *builder);

/* For layers that add values of their own. The first is batten_builder_strided() for elements that
 * a shared `owner` keeps alive, unless that is NULL. The second makes `err` the builder's error. */
void bt_builder_add_tensor(batten_builder *builder, const batten_tensor *tensor, const void *owner);
void bt_builder_fail(batten_builder *builder, const batten_error *err);

static inline const bt_node *bt_node_next(const bt_node *node) {
    return node + 1 + (node->kind >= BT_NODE_LIST ? node->inner_nodes : 0);
}

static inline const int64_t *bt_node_shape(const bt_node *array) {
    return array->source->shape + (array->source->rank - array->rank);
}

static inline bool bt_node_is_null(const bt_node *node) {
    return node->kind <= BT_NODE_FILLER;
}

/* Whether its values are those of its source's array, rather than tensors made of them. */
static inline bool bt_node_is_from_array(const bt_node *node) {
    return node->kind == BT_NODE_ARRAY && node->rank == 0;
}

/* The length of each list that a node of a list, or of tensors, stands for. */
static inline int64_t bt_node_length(const bt_node *node) {
    return node->kind == BT_NODE_ARRAY ? bt_node_shape(node)[0] : node->length;
}

/* Whether it is a list, or an array with at least one axis. */
static inline bool bt_node_is_list(const bt_node *node) {
    return node->kind == BT_NODE_LIST || (node->kind == BT_NODE_ARRAY && node->rank > 0);
}

static inline bool bt_node_is_uuid(const bt_node *node) {
    return node->class == BT_CLASS_BINARY && node->is_uuid;
}

#endif
