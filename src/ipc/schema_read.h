/* Reading a schema from IPC metadata. Dictionary fields are counted depth first, parents before
 * their children, here and in schema_write.h and layout.h. */
#ifndef BT_IPC_SCHEMA_READ_H
#define BT_IPC_SCHEMA_READ_H

#include "ipc/flatbuffer.h"
#include "type/schema.h"

/* Reads a Schema table, and appends each dictionary field's id to `ids`, as an int64. */
batten_status bt_ipc_schema_read(bt_flat_table table, batten_schema **out, bt_vec *ids,
                                 batten_error *err);
/* The same, but a field of a type that Batten does not know gets the null type. */
batten_status bt_ipc_schema_read_known(bt_flat_table table, batten_schema **out, bt_vec *ids,
                                       batten_error *err);
/* Appends the pairs in a slot of custom metadata to `pairs`, as batten_key_values that it lends. */
batten_status bt_ipc_pairs_read(bt_flat_table table, size_t slot, bt_vec *pairs, batten_error *err);

#endif
