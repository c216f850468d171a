/* Schemas as bytes, whole or as their difference from a schema that the reader has. */
#ifndef BT_WIRE_SCHEMA_H
#define BT_WIRE_SCHEMA_H

#include "wire/wire.h"

void bt_put_schema(bt_vec *out, const batten_schema *schema);

/* What a schema may leave out, because the reader will have a base schema that has it. Fields are
 * found in the base by position, so it may gain fields at the end of any struct. */
typedef enum bt_reliance {
    BT_RELIES_ON_NOTHING,
    BT_RELIES_ON_NAMES, /* And on metadata that is not part of a type. The base's types may widen.
                         */
    BT_RELIES_ON_TYPES
} bt_reliance;

/* Writes the fields of a struct. Its own metadata is left to be that of the base. */
void bt_put_fields(bt_vec *out, const batten_schema *schema, const batten_schema *base,
                   bt_reliance reliance);

/* `base` is NULL for what bt_put_schema() wrote. */
batten_status bt_get_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                            batten_error *err);
/* As bt_get_schema(), for one that must be a struct. */
batten_status bt_get_row_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                                batten_error *err);

#endif
