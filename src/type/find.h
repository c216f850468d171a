/* Finding a schema's children by name. */
#ifndef BT_TYPE_FIND_H
#define BT_TYPE_FIND_H

#include "type/schema.h"

/* The child called `name`, or SIZE_MAX. It looks at `hint` first and goes on from there. */
size_t bt_find_child(const batten_schema *schema, const char *name, size_t hint);

#endif
