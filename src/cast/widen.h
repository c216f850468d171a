/* Widening chooses the schema that arrays are then cast to, as cast.h explains. Failures are
 * BATTEN_SCHEMA and name the field by its whole path. */
#ifndef BT_CAST_WIDEN_H
#define BT_CAST_WIDEN_H

#include "cast/cast.h"
#include "type/field.h"

/* The narrowest schema for the values of both: `current`'s fields in order and then the new ones,
 * with `current`'s layout where both hold the same values (list or large list, string or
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

/* For a field at `path` rather than a root. `rows` is NULL, or has the type `incoming`. */
batten_status bt_field_widen(const batten_schema *current, const batten_schema *incoming,
                             const batten_array *rows, const bt_path *path, batten_schema **out,
                             batten_error *err);
#endif
