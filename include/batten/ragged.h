/* Ragged arrays: rows of numbers that differ in length, at any depth.
 *
 * A ragged array is a batten_array of BATTEN_KIND_VECTOR or BATTEN_KIND_RAGGED: its rows are lists.
 * So array.h gives its length and slices, value.h its rows, and batten_array_to_tensor() a dense
 * view of it if it is rectangular. Given any other array, these functions fail with BATTEN_SCHEMA.
 */
#ifndef BATTEN_RAGGED_H
#define BATTEN_RAGGED_H

#include "batten/value.h"

/* Makes each tensor one row, in a single copy. They have one rank, of at least 1, and their axes
 * become nested lists. Dtypes that differ widen without loss. No tensors give float64. */
BATTEN_API batten_status batten_ragged_from_tensors(const batten_tensor *tensors, size_t count,
                                                    batten_array **out, batten_error *err);

/* Cuts `content` (numbers, or a ragged array) into rows, and shares it. `offsets` and `counts` are
 * arrays of integers, as from batten_array_from_tensor(); int64 offsets are shared too. Offsets
 * never fall and stay within the content, and counts add up to its length, or else
 * BATTEN_INVALID says which does not. */
BATTEN_API batten_status batten_ragged_from_offsets(const batten_array *offsets,
                                                    const batten_array *content, batten_array **out,
                                                    batten_error *err);
BATTEN_API batten_status batten_ragged_from_counts(const batten_array *counts,
                                                   const batten_array *content, batten_array **out,
                                                   batten_error *err);

/* A column of vectors, of ragged values, or of tensors of one rank. The elements of a single chunk
 * are shared. */
BATTEN_API batten_status batten_ragged_from_column(const batten_table *column, batten_array **out,
                                                   batten_error *err);

/* The levels of lists: 1 if the rows are vectors. 0 if this is no ragged array. */
BATTEN_API int32_t batten_ragged_depth(const batten_array *ragged);

/* One int64 more than there are rows, starting from 0. */
BATTEN_API batten_status batten_ragged_offsets(const batten_array *ragged, batten_tensor *out,
                                               batten_error *err);
/* One int64 for each row; masked where the row is null. */
BATTEN_API batten_status batten_ragged_counts(const batten_array *ragged, batten_tensor *out,
                                              batten_error *err);
/* What the offsets point into, covering just these rows: numbers at depth 1, else a ragged array.
 */
BATTEN_API batten_status batten_ragged_content(const batten_array *ragged, batten_array **out,
                                               batten_error *err);

/* Copies these rows, in this order. Negative numbers count from the end. */
BATTEN_API batten_status batten_ragged_take(const batten_array *ragged, const int64_t *rows,
                                            size_t count, batten_array **out, batten_error *err);
/* The rows of all parts, of which there is at least one. Dtypes that differ widen without loss. */
BATTEN_API batten_status batten_ragged_concatenate(batten_array *const *parts, size_t count,
                                                   batten_array **out, batten_error *err);

/* Copies the rows into a tensor of the same dtype, each axis as long as its longest list. `fill` is
 * one element, or NULL for zero; it pads the rest, and stands in for null lists. Null elements are
 * masked. `lengths` gets the length of each innermost list, 0 where there is none: int64, in the
 * batch's shape without its last axis. On failure both owners are NULL. */
BATTEN_API batten_status batten_ragged_padded(const batten_array *ragged, const void *fill,
                                              batten_tensor *batch, batten_tensor *lengths,
                                              batten_error *err);

#endif
