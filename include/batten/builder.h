/* The record builder: describe records value by value, then hand them to batten_writer_append().
 *
 *     batten_builder_begin_record(builder);
 *     batten_builder_int(batten_builder_key(builder, "epoch"), 47);
 *     batten_builder_begin_record(batten_builder_key(builder, "weights"));
 *     batten_builder_tensor(batten_builder_key(builder, "fc1"), BATTEN_DTYPE_FLOAT32, 2, shape, w);
 *     batten_builder_end(builder);
 *     batten_builder_end(builder);
 *     status = batten_writer_append(writer, builder, &err);
 *
 * The builder keeps its first error and ignores later calls, so only the last step needs a check.
 * Text is copied. The elements of tensors are borrowed until the builder is next empty, except by
 * batten_builder_tensor_copy().
 * Types are inferred when the builder is finished; docs/values.md has the rules. */
#ifndef BATTEN_BUILDER_H
#define BATTEN_BUILDER_H

#include "batten/tensor.h"

typedef struct batten_builder batten_builder;

BATTEN_API batten_status batten_builder_new(batten_builder **out, batten_error *err);
BATTEN_API void batten_builder_free(batten_builder *builder);

/* Containers. Each lasts until its batten_builder_end(). */

/* Holds a key before each value. A key that comes twice is an error when the builder finishes. */
BATTEN_API void batten_builder_begin_record(batten_builder *builder);
BATTEN_API void batten_builder_begin_list(batten_builder *builder);
/* Holds keys and values in turn, both given as values. */
BATTEN_API void batten_builder_begin_map(batten_builder *builder);
/* Many records at once, column by column. After each key comes a list of that column's values, a
 * tensor whose first axis is the rows, or a nested begin_columns; all of one length. */
BATTEN_API void batten_builder_begin_columns(batten_builder *builder);
BATTEN_API void batten_builder_end(batten_builder *builder);

/* Names the next value, in UTF-8 with no NUL inside, and returns `builder`. */
BATTEN_API batten_builder *batten_builder_key(batten_builder *builder, const char *name);
BATTEN_API batten_builder *batten_builder_key_sized(batten_builder *builder, const char *name,
                                                    size_t size);

/* Values. */

BATTEN_API void batten_builder_null(batten_builder *builder);
BATTEN_API void batten_builder_bool(batten_builder *builder, bool value);

/* Numbers of no set width, as in Python and JSON. They take the type that their field has if they
 * fit it exactly, and are otherwise int64, uint64 (beyond int64) or float64. A float becomes an
 * integer only under a declared schema. */
BATTEN_API void batten_builder_int(batten_builder *builder, int64_t value);
BATTEN_API void batten_builder_uint(batten_builder *builder, uint64_t value);
BATTEN_API void batten_builder_float(batten_builder *builder, double value);
/* One element of `dtype`, copied; its width is kept. */
BATTEN_API void batten_builder_scalar(batten_builder *builder, batten_dtype dtype,
                                      const void *element);
/* From text such as "-12.50" or "1.2E+7". */
BATTEN_API void batten_builder_decimal(batten_builder *builder, const char *text, size_t size);

/* In UTF-8. */
BATTEN_API void batten_builder_string(batten_builder *builder, const char *text);
BATTEN_API void batten_builder_string_sized(batten_builder *builder, const char *text, size_t size);
BATTEN_API void batten_builder_bytes(batten_builder *builder, const void *bytes, size_t size);
/* In the order of its text form. */
BATTEN_API void batten_builder_uuid(batten_builder *builder, const uint8_t bytes[16]);

/* Days since 1970. */
BATTEN_API void batten_builder_date(batten_builder *builder, int32_t days);
/* These three take the unit that their field has if they fit it exactly. A time counts from
 * midnight. A timestamp counts from 1970: in UTC if it has a `zone`, such as "Europe/Oslo" or
 * "+02:00", and on the wall clock if that is NULL or "". */
BATTEN_API void batten_builder_time(batten_builder *builder, int64_t count, batten_time_unit unit);
BATTEN_API void batten_builder_timestamp(batten_builder *builder, int64_t count,
                                         batten_time_unit unit, const char *zone);
BATTEN_API void batten_builder_duration(batten_builder *builder, int64_t count,
                                        batten_time_unit unit);

/* Borrows `elements`, which are in C order. Rank 0 is a scalar and rank 1 a list. */
BATTEN_API void batten_builder_tensor(batten_builder *builder, batten_dtype dtype, int32_t rank,
                                      const int64_t *shape, const void *elements);
/* The same, but copies them, so the caller may change or free them at once. */
BATTEN_API void batten_builder_tensor_copy(batten_builder *builder, batten_dtype dtype,
                                           int32_t rank, const int64_t *shape,
                                           const void *elements);
/* Borrows elements with any strides, byte order and mask. The struct itself is not kept. */
BATTEN_API void batten_builder_strided(batten_builder *builder, const batten_tensor *tensor);

/* `count` values of `array`, which is retained, with their Arrow types: one value after a key, any
 * number in a list, or any number of records outside all containers. */
BATTEN_API void batten_builder_values(batten_builder *builder, const batten_array *array,
                                      int64_t start, int64_t count);
/* One list of all the values of `array`: a ragged array as a value, or a whole column. */
BATTEN_API void batten_builder_list(batten_builder *builder, const batten_array *array);

/* State. */

/* The first error, if there was one. Its message names the field. */
BATTEN_API batten_status batten_builder_check(const batten_builder *builder, batten_error *err);
/* The finished records. */
BATTEN_API int64_t batten_builder_num_records(const batten_builder *builder);
/* About how many bytes the builder holds or borrows. */
BATTEN_API uint64_t batten_builder_size(const batten_builder *builder);
/* Forgets the error and the unfinished record, if any. Finished records stay. */
BATTEN_API void batten_builder_drop_unfinished(batten_builder *builder);
/* Forgets everything. */
BATTEN_API void batten_builder_clear(batten_builder *builder);

/* Makes an array that borrows nothing, with one row for each outermost value; these need not be
 * records here. It has exactly `schema`, as under a declared one, or an inferred type if that is
 * NULL. Leaves the builder empty, on failure too. */
BATTEN_API batten_status batten_builder_finish(batten_builder *builder, const batten_schema *schema,
                                               batten_array **out, batten_error *err);

#endif
