/* Arrow's extension types. A field has one when its metadata names it, and the field's own type is
 * then only the storage. Batten interprets those listed here, and carries all others through. */
#ifndef BT_TYPE_EXTENSION_H
#define BT_TYPE_EXTENSION_H

#include "type/path.h"
#include "type/schema.h"

typedef enum bt_extension {
    BT_EXTENSION_NONE,
    BT_EXTENSION_OTHER,    /* Unknown, or known but on a storage type that it does not allow. */
    BT_EXTENSION_ARRAY_2D, /* Hugging Face's. */
    BT_EXTENSION_ARRAY_3D,
    BT_EXTENSION_ARRAY_4D,
    BT_EXTENSION_ARRAY_5D,
    BT_EXTENSION_AWKWARD,
    BT_EXTENSION_BOOL8,
    BT_EXTENSION_JSON,
    BT_EXTENSION_UUID,
    BT_EXTENSION_FIXED_TENSOR,
    BT_EXTENSION_VARIABLE_TENSOR
} bt_extension;

enum { BT_UUID_SIZE = 16 };

bt_extension bt_extension_of(const batten_schema *field);
/* Of an extension type that Batten interprets. */
const char *bt_extension_name(bt_extension extension);

/* The name of the extension type of a field, or of the values that it encodes. NULL if there is
 * none. */
const batten_bytes *bt_extension_name_of(const batten_schema *field);

/* BATTEN_SCHEMA if two fields have one extension type, but with parameters under which the same
 * storage means different things: periods of months and of days, or points in two reference
 * systems. */
batten_status bt_check_extension_parameters(const batten_schema *held, const batten_schema *given,
                                            const bt_path *path, batten_error *err);

#endif
