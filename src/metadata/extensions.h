/* Extension types that other libraries define. Only they know what a stored value means. */
#ifndef BT_METADATA_EXTENSIONS_H
#define BT_METADATA_EXTENSIONS_H

#include "metadata/addition.h"

/* Warns where plain values take on such a type, or values of such a type become plain. */
batten_status bt_extensions_combine(const batten_schema *schema, const bt_addition *addition,
                                    batten_error *err);

#endif
