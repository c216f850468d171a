/* Tensors: numbers in memory with a shape, as NumPy and PyTorch hold them. */
#ifndef BATTEN_TENSOR_H
#define BATTEN_TENSOR_H

#include "batten/table.h"

/* Tensors with more dimensions are refused with BATTEN_LIMIT. */
#define BATTEN_MAX_RANK 32

/* What one element is. Those from BOOL to FLOAT64 have the numbers of their batten_type. */
typedef enum batten_dtype {
    BATTEN_DTYPE_NONE = 0,
    BATTEN_DTYPE_BOOL, /* One byte each. */
    BATTEN_DTYPE_INT8,
    BATTEN_DTYPE_INT16,
    BATTEN_DTYPE_INT32,
    BATTEN_DTYPE_INT64,
    BATTEN_DTYPE_UINT8,
    BATTEN_DTYPE_UINT16,
    BATTEN_DTYPE_UINT32,
    BATTEN_DTYPE_UINT64,
    BATTEN_DTYPE_FLOAT16,
    BATTEN_DTYPE_FLOAT32,
    BATTEN_DTYPE_FLOAT64,
    BATTEN_DTYPE_BFLOAT16,  /* Stored as uint16. */
    BATTEN_DTYPE_COMPLEX64, /* This and the next are stored as a list of two floats. */
    BATTEN_DTYPE_COMPLEX128,
    /* The times are int64 counts, as NumPy's are. Given as input, INT64_MIN ("NaT") is null. */
    BATTEN_DTYPE_DATETIME_DAYS,
    BATTEN_DTYPE_DATETIME_S,
    BATTEN_DTYPE_DATETIME_MS,
    BATTEN_DTYPE_DATETIME_US,
    BATTEN_DTYPE_DATETIME_NS,
    BATTEN_DTYPE_TIMEDELTA_S,
    BATTEN_DTYPE_TIMEDELTA_MS,
    BATTEN_DTYPE_TIMEDELTA_US,
    BATTEN_DTYPE_TIMEDELTA_NS,
    /* The 8-bit floats of torch and ml_dtypes, which are stored as uint8. */
    BATTEN_DTYPE_FLOAT8_E4M3FN,
    BATTEN_DTYPE_FLOAT8_E4M3FNUZ,
    BATTEN_DTYPE_FLOAT8_E5M2,
    BATTEN_DTYPE_FLOAT8_E5M2FNUZ,
    BATTEN_DTYPE_FLOAT8_E8M0FNU
} batten_dtype;

/* The bytes of one element; 0 for NONE or an unknown dtype. */
BATTEN_API size_t batten_dtype_size(batten_dtype dtype);
/* NumPy's spelling, such as "float32" or "datetime64[us]". */
BATTEN_API const char *batten_dtype_name(batten_dtype dtype);

/* Keeps a tensor's memory alive, whatever becomes of the array or the file that it came from. */
typedef struct batten_owner batten_owner;
BATTEN_API batten_owner *batten_owner_retain(batten_owner *owner);
BATTEN_API void batten_owner_release(batten_owner *owner);

/* A tensor that Batten returns is read-only, aligned, in native byte order, and in C order unless
 * its type states a permutation. End it with batten_owner_release(tensor.owner). */
typedef struct batten_tensor {
    batten_dtype dtype;
    int32_t rank;
    bool byte_swapped; /* Input only: the elements are big-endian. */
    const void *data;  /* The element at [0, 0, ...]. */
    /* NULL unless an element really is null. Then one byte each, in C order, nonzero for null. */
    const uint8_t *mask;
    batten_owner *owner; /* Ignored in input. May be NULL. */
    int64_t shape[BATTEN_MAX_RANK];
    int64_t strides[BATTEN_MAX_RANK]; /* In bytes; of any sign in input. */
} batten_tensor;

/* How many elements it has. */
BATTEN_API int64_t batten_tensor_size(const batten_tensor *tensor);
/* Lends the elements as a plain array. BATTEN_SCHEMA unless they are of `dtype`, lie in C order,
 * and none is null. */
BATTEN_API batten_status batten_tensor_get_elements(const batten_tensor *tensor, batten_dtype dtype,
                                                    const void **out, batten_error *err);
/* Copies the elements in C order to `out`, which has room for `capacity` elements of `dtype`
 * (BATTEN_INVALID if that is too few). Numbers, bools and the counts of times convert to any type
 * of number. A float may be rounded to a narrower float, but any other change of value is
 * BATTEN_SCHEMA. So is a null, unless `fill` points to an element of `dtype` to put in its place.
 * After a failure, part of `out` may have been written. */
BATTEN_API batten_status batten_tensor_copy(const batten_tensor *tensor, batten_dtype dtype,
                                            const void *fill, void *out, size_t capacity,
                                            batten_error *err);

/* A whole column as one tensor whose first axis is the rows: a column of numbers or times, or of
 * lists or tensors of them that all have one shape (BATTEN_INVALID if they differ, BATTEN_SCHEMA
 * for any other column). A null row is a row of nulls. `fill`, unless NULL, is one element of
 * batten_schema_dtype() that stands in for each null, and there is then no mask.
 *
 * It is a view if the column is one chunk whose elements lie end to end, and are not bools or
 * days, and if there is no null to fill. On failure `out->owner` is NULL. */
BATTEN_API batten_status batten_table_to_tensor(const batten_table *column, const void *fill,
                                                batten_tensor *out, batten_error *err);
/* The same for one array. */
BATTEN_API batten_status batten_array_to_tensor(const batten_array *array, const void *fill,
                                                batten_tensor *out, batten_error *err);

/* The first axis of `tensor` as rows, and further axes as nested lists. Aligned elements in C order
 * are shared (bools, days and swapped bytes aside), and must not change until `release(context)`
 * is called, from any thread; that happens on failure too. With no `release` they are copied. */
BATTEN_API batten_status batten_array_from_tensor(const batten_tensor *tensor,
                                                  void (*release)(void *context), void *context,
                                                  batten_array **out, batten_error *err);

/* Under BATTEN_CHECKSUMS_AUTO, a view of a large array comes back before its checksum is checked.
 * If `address` lies in such a view, this checks it now, and fails with BATTEN_CORRUPT if the file
 * is damaged there. Any other address passes. Writers do this themselves, so it is needed only
 * before you copy a view and write the copy. */
BATTEN_API batten_status batten_check_view(const void *address, batten_error *err);

#endif
