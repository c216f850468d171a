/* Schemas as IPC metadata spells them. Dictionary fields are counted depth first, parents before
 * their children, here and in layout.h. */
#ifndef BT_IPC_SCHEMA_H
#define BT_IPC_SCHEMA_H

#include "ipc/flatbuffer.h"
#include "type/schema.h"

/* Reads a Schema table, and appends each dictionary field's id to `ids`, as an int64. */
batten_status bt_ipc_schema_read(bt_flat_table table, batten_schema **out, bt_vec *ids,
                                 batten_error *err);
/* Adds a Schema table in which each dictionary field's id is its number. */
batten_status bt_ipc_schema_write(bt_flat_builder *builder, bt_flat_link from,
                                  const batten_schema *schema, batten_error *err);

/* Appends the pairs in a slot of custom metadata to `pairs`, as batten_key_values that it lends. */
batten_status bt_ipc_pairs_read(bt_flat_table table, size_t slot, bt_vec *pairs, batten_error *err);
/* Adds a KeyValue table, and returns the place of its value in the builder's vec. */
size_t bt_ipc_pair_write(bt_flat_builder *builder, bt_flat_link from, batten_key_value pair);
void bt_ipc_pairs_write(bt_flat_builder *builder, bt_flat_link from, const batten_key_value *pairs,
                        size_t count);

#endif
