/* Naming a nested field in an error. */
#ifndef BT_TYPE_PATH_H
#define BT_TYPE_PATH_H

#include "base/vec.h"

/* The path from a field up to the root, as a linked list on the stack. The root itself is NULL. */
typedef struct bt_path {
    const struct bt_path *parent;
    const char *name; /* NULL for the items of a list. */
} bt_path;

/* Puts `field 'a.b': ` before the message of a failure, and passes `status` on. */
batten_status bt_at_path(batten_status status, const bt_path *path, batten_error *err);
/* Fails with BATTEN_SCHEMA: a value does not fit the field at `path`. */
#define bt_misfit(err, path, ...)                                                                  \
    (bt_at_path(bt_fail((err), BATTEN_SCHEMA, __VA_ARGS__), (path), (err)), BATTEN_SCHEMA)

#endif
