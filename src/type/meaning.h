/* How field metadata and the shape of a type say what its values are: tensors and dtypes. */
#ifndef BT_TYPE_MEANING_H
#define BT_TYPE_MEANING_H

#include "array/array.h"
#include "batten/types.h"

/* On a scalar field: "bfloat16", "complex64", "complex128", or "datetime64" for any of NumPy's
 * times, whose lists are vectors. */
#define BT_DTYPE_KEY BT_MARK_PREFIX "dtype"
#define BT_KIND_KEY BT_MARK_PREFIX "kind"
#define BT_DTYPE_DATETIME "datetime64"
/* On a struct of data and shape: which of the two it is. */
#define BT_KIND_TENSOR "tensor"
#define BT_KIND_RECORD "record"
/* On a null field that stands for no value at all: the item of `[]`. */
#define BT_KIND_PLACEHOLDER "placeholder"

bool bt_is_marked(const batten_schema *schema, const char *key, const char *value);
bool bt_is_placeholder(const batten_schema *schema);

/* Follows dictionaries and run ends to the field of their values. */
const batten_schema *bt_schema_decoded(const batten_schema *schema);
/* The dtype of a scalar field itself. */
batten_dtype bt_scalar_dtype(const batten_schema *schema);

/* Types that hold the same sort of value, whatever their width, unit or spelling. */
typedef enum bt_class {
    BT_CLASS_NULL,
    BT_CLASS_BOOL,
    BT_CLASS_NUMBER,
    BT_CLASS_COMPLEX,
    BT_CLASS_DECIMAL,
    BT_CLASS_DATE,
    BT_CLASS_TIME,
    BT_CLASS_TIMESTAMP,
    BT_CLASS_ZONED_TIMESTAMP,
    BT_CLASS_DURATION,
    BT_CLASS_INTERVAL,
    BT_CLASS_STRING,
    BT_CLASS_BINARY,
    BT_CLASS_LIST,
    BT_CLASS_MAP,
    BT_CLASS_RECORD,
    BT_CLASS_TENSOR,
    BT_CLASS_UNION
} bt_class;

/* Dictionaries and run ends have the class of their values. */
bt_class bt_class_of(const batten_schema *schema);
/* Follows the levels of lists down to the decoded field of their items, and counts them. */
const batten_schema *bt_list_leaf(const batten_schema *schema, int32_t *depth);

static inline bool bt_is_encoded(const batten_schema *schema) {
    return schema->type == BATTEN_TYPE_DICTIONARY || schema->type == BATTEN_TYPE_RUN_END;
}

/* Whether two unions have one mode and the same type codes. */
static inline bool bt_has_same_cases(const batten_schema *a, const batten_schema *b) {
    return a->type == b->type &&
           bt_bytes_equal((batten_bytes){(const uint8_t *)a->type_codes, a->child_count},
                          (batten_bytes){(const uint8_t *)b->type_codes, b->child_count});
}

static inline bool bt_dtype_is_complex(batten_dtype dtype) {
    return dtype == BATTEN_DTYPE_COMPLEX64 || dtype == BATTEN_DTYPE_COMPLEX128;
}

static inline bool bt_dtype_is_temporal(batten_dtype dtype) {
    return dtype >= BATTEN_DTYPE_DATETIME_DAYS;
}

typedef enum bt_tensor_form {
    BT_TENSOR_NONE,
    BT_TENSOR_PLAIN,    /* A struct of the lists `data` and `shape`. */
    BT_TENSOR_VARIABLE, /* arrow.variable_shape_tensor: the same, with a set rank. */
    BT_TENSOR_FIXED     /* arrow.fixed_shape_tensor: a fixed list. */
} bt_tensor_form;

bt_tensor_form bt_tensor_form_of(const batten_schema *schema);
/* Which child of a PLAIN or VARIABLE tensor is `data`. The other is `shape`. */
size_t bt_tensor_data_child(const batten_schema *schema);
/* The field of a tensor's elements. */
const batten_schema *bt_tensor_element(const batten_schema *schema);

/* What a canonical tensor type says in its extension metadata. */
typedef struct bt_tensor_type {
    int32_t rank;                         /* -1 for PLAIN. */
    int64_t shape[BATTEN_MAX_RANK];       /* As stored; -1 for an axis that may vary. */
    bool is_permuted;                     /* If so, axis i of a value is... */
    int32_t permutation[BATTEN_MAX_RANK]; /* ...stored axis permutation[i]. */
} bt_tensor_type;

batten_status bt_tensor_type_of(const batten_schema *schema, bt_tensor_type *out,
                                batten_error *err);

enum { BT_LARGEST_ELEMENT = 16 };

/* Counts the elements of a shape. False if an axis is negative, or a stride could overflow. */
bool bt_shape_size(int32_t rank, const int64_t *shape, int64_t *size);

/* Where one tensor lies: `span` of `elements`, in C order of the stored `shape`. */
typedef struct bt_tensor_place {
    const batten_array *elements;
    bt_span span;
    int32_t rank;
    int64_t shape[BATTEN_MAX_RANK];
} bt_tensor_place;

/* Finds the tensor at `index`, which is not null, and checks its shape against its data. */
batten_status bt_tensor_at(const batten_array *array, const bt_tensor_type *type, int64_t index,
                           bt_tensor_place *out, batten_error *err);

#endif
