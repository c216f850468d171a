/* The footer's flat list of schema elements, as a tree. */
#ifndef BT_PARQUET_SCHEMA_TREE_H
#define BT_PARQUET_SCHEMA_TREE_H

#include "base/memory.h"
#include "parquet/spec.h"
#include "parquet/thrift.h"

/* The most digits that an Arrow decimal holds. */
enum { BT_PQ_MAX_PRECISION = 76 };

/* The fields of a SchemaElement, unchecked. `physical`, `converted` and `field_id` are negative
 * where they are absent. */
typedef struct bt_pq_element {
    batten_bytes name;
    int32_t physical, type_length, repetition, child_count, converted, scale, precision, field_id;
    batten_bytes logical_type; /* The LogicalType union, as Thrift bytes. */
    bt_pq_logical logical;     /* What that means; or without it, what `converted` means. */
} bt_pq_element;

/* A failure shows in the cursor. */
bt_pq_element bt_pq_element_parse(bt_thrift *in);
/* Sets `logical` from the other members. False if `logical_type` is malformed. */
bool bt_pq_element_interpret(bt_pq_element *element);

/* One element of the Parquet schema, as stored. Levels count the element itself. */
typedef struct bt_pq_node {
    const char *name;
    const struct bt_pq_node *parent; /* NULL for the root. */
    struct bt_pq_node *children;
    size_t child_count;
    bool is_leaf;
    bt_pq_repetition repetition;
    bt_pq_physical physical;   /* Of a leaf. */
    int32_t type_length;       /* Of a FIXED_LEN_BYTE_ARRAY. */
    bt_pq_converted converted; /* As stored. */
    /* The stored logical type, or else the equivalent of the converted type. BT_PQ_LOGICAL_OTHER if
     * it does not suit the physical type. */
    bt_pq_logical logical;
    int32_t field_id; /* Negative for none. */
    uint8_t max_definition, max_repetition;
    size_t first_column, column_count; /* The leaves at or below it. */
    batten_bytes element;              /* The SchemaElement, lent by the footer. */
} bt_pq_node;

/* Reads the list at the cursor. The nodes below `root` live in `arena`, and point to it. */
batten_status bt_pq_schema_tree_parse(bt_thrift *in, bt_thrift_type type, bt_arena *arena,
                                      bt_pq_node *root, batten_error *err);

#endif
