/* The dtypes of NumPy and torch, and the Arrow fields that store them. */
#ifndef BT_TYPE_DTYPE_H
#define BT_TYPE_DTYPE_H

#include "batten/types.h"
#include "type/schema.h"

/* On a scalar field: "bfloat16", a float8 type, "complex64", "complex128", or "datetime64" for any
 * of NumPy's times, whose lists are vectors. */
#define BT_DTYPE_KEY BT_MARK_PREFIX "dtype"
#define BT_DTYPE_DATETIME "datetime64"

enum { BT_DTYPE_COUNT = BATTEN_DTYPE_FLOAT8_E8M0FNU + 1 };

/* The dtype of the bytes that a scalar field stores, or NONE. Like the next function, it looks
 * through dictionaries and run ends. */
batten_dtype bt_scalar_dtype(const batten_schema *schema);
/* The dtype that its values read as. That differs in two cases: arrow.bool8 stores bools as int8,
 * and a record stores a bfloat16 field as float32, so that other libraries see the number. */
batten_dtype bt_value_dtype(const batten_schema *schema);

static inline bool bt_dtype_is_complex(batten_dtype dtype) {
    return dtype == BATTEN_DTYPE_COMPLEX64 || dtype == BATTEN_DTYPE_COMPLEX128;
}

static inline bool bt_dtype_is_temporal(batten_dtype dtype) {
    return dtype >= BATTEN_DTYPE_DATETIME_DAYS && dtype <= BATTEN_DTYPE_TIMEDELTA_NS;
}

static inline bool bt_dtype_is_float8(batten_dtype dtype) {
    return dtype >= BATTEN_DTYPE_FLOAT8_E4M3FN && dtype <= BATTEN_DTYPE_FLOAT8_E8M0FNU;
}

/* Whether it is a float that Arrow lacks, whose bits are stored as an unsigned integer. */
static inline bool bt_dtype_is_stored_as_bits(batten_dtype dtype) {
    return dtype == BATTEN_DTYPE_BFLOAT16 || bt_dtype_is_float8(dtype);
}

#endif
