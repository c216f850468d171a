/* Schemas as bytes, whole or as their difference from a schema that the reader has. */
#ifndef BT_WIRE_SCHEMA_H
#define BT_WIRE_SCHEMA_H

#include "wire/wire.h"

/* `base`, unless NULL, is a schema that the reader will have too. Only differences take room. */
void bt_put_schema(bt_vec *out, const batten_schema *schema, const batten_schema *base);

batten_status bt_get_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                            batten_error *err);
/* As bt_get_schema(), for one that must be a struct. */
batten_status bt_get_row_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                                batten_error *err);

#endif
