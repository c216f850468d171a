/* Reading single values, with no Arrow library:
 *
 *     batten_value row = batten_array_at(rows, 47);
 *     double loss = batten_value_float(batten_value_field(row, "loss"));
 *     batten_value fc1 = batten_value_field(batten_value_field(row, "weights"), "fc1");
 *     status = batten_value_tensor(fc1, &tensor, &err);
 *
 * Asking for what is not there gives a null value, or zero, so such chains need no checks. The
 * checked getters at the end fail instead. */
#ifndef BATTEN_VALUE_H
#define BATTEN_VALUE_H

#include "batten/types.h"

/* A place in an array, lent for as long as the array that it was reached from lives. Dictionaries,
 * run ends and unions are already followed: `array` holds the value itself. `array` is NULL where
 * there is no such row, field or item. */
typedef struct batten_value {
    const batten_array *array;
    int64_t index;
} batten_value;

BATTEN_API batten_value batten_array_at(const batten_array *array, int64_t index);

BATTEN_API bool batten_value_is_null(batten_value value);
/* BATTEN_KIND_NULL for a null; otherwise batten_schema_kind() of the array that holds it. */
BATTEN_API batten_kind batten_value_kind(batten_value value);

/* Scalars. */

BATTEN_API bool batten_value_bool(batten_value value);
/* An integer, or a date, time, timestamp or duration as a count of its unit (days for DATE32,
 * milliseconds for DATE64). A uint64 beyond int64 needs the next function. */
BATTEN_API int64_t batten_value_int(batten_value value);
BATTEN_API uint64_t batten_value_uint(batten_value value);
/* A float of any width, bfloat16 too, or an integer rounded to the nearest double. */
BATTEN_API double batten_value_float(batten_value value);
/* Sets the real and the imaginary part. BATTEN_CORRUPT unless exactly those two are stored. */
BATTEN_API batten_status batten_value_complex(batten_value value, double parts[2],
                                              batten_error *err);
/* Lends a string (with no NUL after it), a binary, or the stored bytes of any fixed-width value. */
BATTEN_API batten_bytes batten_value_bytes(batten_value value);

#define BATTEN_DECIMAL_TEXT_SIZE 96
/* Writes a decimal exactly, as in "-12.50" or "125E+3", with a NUL after it. Returns its length. */
BATTEN_API size_t batten_value_decimal(batten_value value, char text[BATTEN_DECIMAL_TEXT_SIZE]);

typedef struct batten_interval {
    int32_t months, days;
    int64_t nanoseconds;
} batten_interval;
/* Of any of the three interval types. */
BATTEN_API batten_interval batten_value_interval(batten_value value);

/* Records. */

/* Null if no field has that name, or several do; batten_schema_find() tells which. */
BATTEN_API batten_value batten_value_field(batten_value record, const char *name);
BATTEN_API batten_value batten_value_field_at(batten_value record, size_t index);

/* Lists of any kind, and maps, whose items are records of a key and a value. */

BATTEN_API int64_t batten_value_length(batten_value list);
BATTEN_API batten_value batten_value_item(batten_value list, int64_t index);
/* A view of the items. For BATTEN_KIND_RAGGED that is a ragged array, as in ragged.h. */
BATTEN_API batten_status batten_value_items(batten_value list, batten_array **out,
                                            batten_error *err);

/* A value of BATTEN_KIND_VECTOR or BATTEN_KIND_TENSOR, or a scalar that has a dtype (as rank 0).
 * It is a view, except of bools, days and encoded elements. BATTEN_SCHEMA for any other value;
 * BATTEN_CORRUPT if a stored shape disagrees with its data. On failure `out->owner` is NULL. */
BATTEN_API batten_status batten_value_tensor(batten_value value, batten_tensor *out,
                                             batten_error *err);

/* Checked getters. Each fails with BATTEN_NOT_FOUND if there is no such value, and with
 * BATTEN_SCHEMA if it is null, or of another kind. `*out` is then zero. */

/* The field or item that these two find may itself be null. */
BATTEN_API batten_status batten_value_get_field(batten_value record, const char *name,
                                                batten_value *out, batten_error *err);
/* BATTEN_OUT_OF_RANGE if the list has no such item. */
BATTEN_API batten_status batten_value_get_item(batten_value list, int64_t index, batten_value *out,
                                               batten_error *err);

BATTEN_API batten_status batten_value_get_bool(batten_value value, bool *out, batten_error *err);
/* These three take an integer or a float of any width, if `*out` holds it exactly. So a field that
 * has widened to floats still gives its integers. The first also takes a time, as
 * batten_value_int() does. */
BATTEN_API batten_status batten_value_get_int(batten_value value, int64_t *out, batten_error *err);
BATTEN_API batten_status batten_value_get_uint(batten_value value, uint64_t *out,
                                               batten_error *err);
BATTEN_API batten_status batten_value_get_float(batten_value value, double *out, batten_error *err);
/* Lends a string, with no NUL after it, or a binary. */
BATTEN_API batten_status batten_value_get_bytes(batten_value value, batten_bytes *out,
                                                batten_error *err);

#endif
