/* Widening schemas without loss, and bringing arrays to a schema. Failures are BATTEN_SCHEMA and
 * name the field by its whole path. */
#ifndef BT_CAST_WIDEN_H
#define BT_CAST_WIDEN_H

#include "type/field.h"

/* The narrowest schema for the values of both: `current`'s fields in order and then the new ones,
 * with `current`'s spelling of a type where both mean the same (list or large list, string or
 * view, dictionary or not). It is `current` itself, retained, when that needs no change.
 *
 * Four widenings hold only some values, which shows only in bt_array_cast(): integer to float64,
 * signed to uint64, a finer unit of time, and more places in a decimal that has all its digits. */
batten_status bt_schema_widen(const batten_schema *current, const batten_schema *incoming,
                              batten_schema **out, batten_error *err);

/* As bt_schema_widen(), but a field stays as it is if it merely is declared nullable in `rows`, and
 * holds no null. Fixed sizes and shapes stay too, for bt_array_cast() to check. */
batten_status bt_schema_widen_for(const batten_schema *current, const batten_array *rows,
                                  batten_schema **out, batten_error *err);

/* `schema` with every dictionary replaced by its values; itself, retained, if it has none. */
batten_status bt_schema_without_dictionaries(const batten_schema *schema, batten_schema **out,
                                             batten_error *err);

typedef enum bt_rounding {
    BT_EXACT,
    BT_ROUND_FLOATS /* For a declared schema. A finite value never becomes infinite. */
} bt_rounding;

/* The same values under `target`, sharing buffers wherever it can. Struct fields match by name, and
 * missing ones are null. Any value that would be dropped or changed is a failure. */
batten_status bt_array_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, batten_array **out, batten_error *err);

/* For a field at `path` rather than a root. `rows` is NULL, or has the type `incoming`. */
batten_status bt_field_widen(const batten_schema *current, const batten_schema *incoming,
                             const batten_array *rows, const bt_path *path, batten_schema **out,
                             batten_error *err);
batten_status bt_field_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, const bt_path *path, batten_array **out,
                            batten_error *err);

/* Says that the field, of type `held`, cannot take what is `given`. */
batten_status bt_mismatch(const batten_schema *held, const char *given, const bt_path *path,
                          batten_error *err);

#endif
