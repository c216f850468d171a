/* The plan for storing each leaf of an Arrow schema. It is made from a parsed footer, so a new file
 * and another library's are written by the same code. */
#ifndef BT_PARQUET_WRITE_COLUMN_H
#define BT_PARQUET_WRITE_COLUMN_H

#include "format_api/encoder.h"
#include "parquet/metadata.h"

/* One field on the way from the root to a leaf. Dictionary and run-end encodings are not
 * fields of the path: they are looked through. */
typedef struct bt_pqw_path_field {
    size_t child;        /* Which child is next on the path. */
    uint8_t repetition;  /* The repetition level of its values, unless one begins a list. */
    uint8_t valid_level; /* The definition level of a value, or of an empty list. */
    bool may_be_null;    /* If so, a null has the level below that. */
} bt_pqw_path_field;

/* From an Arrow value to a plain Parquet one. */
typedef enum bt_pqw_conversion {
    BT_PQW_NO_VALUES, /* Nulls, and empty structs. */
    BT_PQW_SAME_BYTES,
    BT_PQW_BITS,
    BT_PQW_BYTE_ARRAYS,
    BT_PQW_INTEGERS, /* To another width or unit. */
    BT_PQW_DECIMALS,
    BT_PQW_INT96
} bt_pqw_conversion;

typedef enum bt_pqw_order {
    BT_PQW_UNORDERED, /* No bounds are written. */
    BT_PQW_SIGNED,
    BT_PQW_UNSIGNED,
    BT_PQW_FLOATING,
    BT_PQW_BYTEWISE, /* Booleans too. */
    BT_PQW_BIG_ENDIAN_SIGNED
} bt_pqw_order;

typedef struct bt_pqw_column {
    const char *name;              /* For messages. */
    batten_bytes stored_path;      /* From bt_pqw_put_path(). */
    const bt_pqw_path_field *path; /* The root's is first, and the leaf's last. */
    size_t leaf_depth;
    uint8_t max_definition, max_repetition;

    const batten_schema *type; /* Of the values. */
    bool is_categorical;       /* The leaf is a dictionary whose entries and order are kept. */
    bool is_tensor_data;

    bt_pq_physical physical;
    bt_pq_logical_kind annotation;
    size_t width; /* Of a plain value; 0 for booleans and byte arrays. */
    bt_pqw_conversion conversion;
    int64_t multiplier, divisor; /* From the Arrow unit to the stored one. */
    bt_pqw_order order;
    bool is_float; /* Its statistics count NaNs, whatever its order. */

    /* All copies of the column share these, which may gain a Bloom filter (inherit.h). */
    batten_column_options *options;
} bt_pqw_column;

/* Plans the `file->column_count` columns of a linked footer, for arrays of `schema`. The result
 * lives in `arena` and borrows from `schema` alone. BATTEN_UNSUPPORTED if the two do not match. */
batten_status bt_pqw_plan_columns(const batten_schema *schema, const bt_pq_metadata *file,
                                  const bt_encode_options *options, bt_arena *arena,
                                  bt_pqw_column **out, batten_error *err);

/* Whether the plain encoding of the values is a C array of them, which a reader can use without
 * copying it. */
static inline bool bt_pqw_is_c_array(const bt_pqw_column *column) {
    return column->conversion == BT_PQW_SAME_BYTES &&
           column->type->type != BATTEN_TYPE_FIXED_BINARY;
}

/* Appends the Thrift list that is the leaf's path_in_schema. */
void bt_pqw_put_path(const bt_pq_node *leaf, bt_vec *out);

/* Passes `status` on, with the column's name before a failure's message. */
batten_status bt_pqw_in_column(batten_status status, const bt_pqw_column *column,
                               batten_error *err);

#endif
