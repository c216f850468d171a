/* Widening chooses the schema that arrays are then cast to, as cast.h explains. Failures are
 * BATTEN_SCHEMA, and name the field by its whole path. */
#ifndef BT_CAST_WIDEN_H
#define BT_CAST_WIDEN_H

#include "cast/cast.h"
#include "cast/census.h"
#include "type/field.h"

/* A type, and what is known of its values. With neither rows nor a census, every field has values.
 */
typedef struct bt_typed_data {
    const batten_schema *schema;
    bt_census *census;
    const batten_array *rows; /* Only for the incoming side. They have the type `schema`. */
} bt_typed_data;

/* Whether the type sets the size, the shape or the rank of its values. */
bool bt_has_fixed_shape(const batten_schema *field);

/* The narrowest type for the values of both. It has the fields of `current` in order and then the
 * new ones, and the layout of `current` where both hold the same values (list or large list, string
 * or view, dictionary or not). It is `current` itself, retained, when that needs no change.
 *
 * A field that is vacant (census.h) gives way to the type of the other side. If the incoming rows
 * are given, a field becomes nullable only for a real null, and the fixed sizes and shapes of
 * fields with values stay as they are, for the cast to check.
 *
 * Four widenings hold only some values, which shows only in the cast: integer to float64, signed to
 * uint64, a finer unit of time, and more places in a decimal that has all its digits. */
batten_status bt_field_widen(bt_typed_data current, bt_typed_data incoming, const bt_path *path,
                             batten_schema **out, batten_error *err);

/* For two roots, of which only the schemas are known. */
batten_status bt_schema_widen(const batten_schema *current, const batten_schema *incoming,
                              batten_schema **out, batten_error *err);
/* For a root that is to take `rows`. `census` is that of `current`, or NULL. */
batten_status bt_schema_widen_for(const batten_schema *current, bt_census *census,
                                  const batten_array *rows, batten_schema **out, batten_error *err);

/* `schema` with every dictionary replaced by its values; itself, retained, if it has none. */
batten_status bt_schema_without_dictionaries(const batten_schema *schema, batten_schema **out,
                                             batten_error *err);

#endif
