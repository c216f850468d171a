/* Writing a schema as IPC metadata. */
#ifndef BT_IPC_SCHEMA_WRITE_H
#define BT_IPC_SCHEMA_WRITE_H

#include "ipc/flatbuffer.h"
#include "type/schema.h"

/* Adds a Schema table in which each dictionary field's id is its number. */
batten_status bt_ipc_schema_write(bt_flat_builder *builder, bt_flat_link from,
                                  const batten_schema *schema, batten_error *err);

/* Adds a KeyValue table, and returns the place of its value in the builder's vec. */
size_t bt_ipc_pair_write(bt_flat_builder *builder, bt_flat_link from, batten_key_value pair);
void bt_ipc_pairs_write(bt_flat_builder *builder, bt_flat_link from, const batten_key_value *pairs,
                        size_t count);

#endif
