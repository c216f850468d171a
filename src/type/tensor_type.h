/* The three types that store tensors, and what each says of their shapes. */
#ifndef BT_TYPE_TENSOR_TYPE_H
#define BT_TYPE_TENSOR_TYPE_H

#include "type/dtype.h"

/* On a struct with the fields `data` and `shape`, this mark says whether it is a tensor or a
 * record. */
#define BT_KIND_KEY BT_MARK_PREFIX "kind"
#define BT_KIND_TENSOR "tensor"
#define BT_KIND_RECORD "record"

typedef enum bt_tensor_form {
    BT_TENSOR_NONE,
    BT_TENSOR_PLAIN,    /* A struct of the lists `data` and `shape`. */
    BT_TENSOR_VARIABLE, /* arrow.variable_shape_tensor: the same, with a set rank. */
    BT_TENSOR_FIXED     /* arrow.fixed_shape_tensor: a fixed list. */
} bt_tensor_form;

bt_tensor_form bt_tensor_form_of(const batten_schema *schema);
/* Which child of a PLAIN or VARIABLE tensor is `data`. The other is `shape`. */
size_t bt_tensor_data_child(const batten_schema *schema);
/* The field of the elements of a tensor, or of an ArrayND. */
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

/* Whether a field is one of Hugging Face's Array2D to Array5D. Their values read as tensors. But
 * they are stored, cast and widened as the nested lists that they are, so they have no form. */
bool bt_is_array_nd(const batten_schema *schema);
/* BATTEN_CORRUPT unless such a field states a length, or null, for each level of its lists. */
batten_status bt_array_nd_type(const batten_schema *schema, bt_tensor_type *out, batten_error *err);

enum { BT_LARGEST_ELEMENT = 16 };

/* Counts the elements of a shape. False if an axis is negative, or a stride could overflow. */
bool bt_shape_size(int32_t rank, const int64_t *shape, int64_t *size);

/* The BATTEN_LIMIT of a tensor with more than BATTEN_MAX_RANK axes. */
batten_status bt_too_many_axes(const batten_schema *schema, int64_t rank, batten_error *err);

#endif
