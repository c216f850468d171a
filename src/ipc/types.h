/* Types as IPC metadata stores them: a tag, and a table of parameters. */
#ifndef BT_IPC_TYPES_H
#define BT_IPC_TYPES_H

#include "ipc/flatbuffer.h"
#include "ipc/spec.h"
#include "type/schema.h"

/* Sets the type and its parameters in `plan`, whose `child_count` is set. Text goes in `arena`. */
batten_status bt_ipc_type_read(int64_t tag, bt_flat_table table, bt_arena *arena,
                               batten_schema *plan, batten_error *err);

/* Neither takes a dictionary, which IPC counts as an encoding rather than a type. */
bt_ipc_tag bt_ipc_type_tag(batten_type type);
void bt_ipc_type_write(bt_flat_builder *builder, bt_flat_link from, const batten_schema *schema);

/* Copies text that a schema keeps with a NUL after it, and so may have none inside. */
batten_status bt_ipc_text_copy(batten_bytes text, bt_arena *arena, const char **out,
                               batten_error *err);

#endif
