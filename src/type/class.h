/* What sort of value a type holds, whatever its width, unit, layout or encoding. Widening and
 * casting stay within a class, but for a few exceptions that cast/cast.h lists. The public
 * batten_kind is derived from the class. */
#ifndef BT_TYPE_CLASS_H
#define BT_TYPE_CLASS_H

#include "type/path.h"
#include "type/tensor_type.h"

typedef enum bt_class {
    BT_CLASS_NULL,
    BT_CLASS_BOOL,
    BT_CLASS_NUMBER,
    BT_CLASS_COMPLEX,
    BT_CLASS_DECIMAL,
    BT_CLASS_DATE,
    BT_CLASS_TIME,
    BT_CLASS_TIMESTAMP,
    BT_CLASS_ZONED_TIMESTAMP,
    BT_CLASS_DURATION,
    BT_CLASS_INTERVAL,
    BT_CLASS_STRING,
    BT_CLASS_BINARY,
    BT_CLASS_LIST,
    BT_CLASS_MAP,
    BT_CLASS_RECORD,
    BT_CLASS_TENSOR,
    BT_CLASS_UNION
} bt_class;

/* Dictionaries and run ends have the class of their values. */
bt_class bt_class_of(const batten_schema *schema);
/* Follows the levels of lists down to the decoded field of their items, and counts them. */
const batten_schema *bt_list_leaf(const batten_schema *schema, int32_t *depth);

/* The class of a field at `path`. The rows of a file are records even if their columns are `data`
 * and `shape`, so at the root only a marked struct is a tensor. */
bt_class bt_class_at(const batten_schema *schema, const bt_path *path);

/* A placeholder is a field of the null type that has not held so much as a null: the item of `[]`.
 * So it does not make the type that replaces it nullable. */
#define BT_KIND_PLACEHOLDER "placeholder"

bool bt_is_placeholder(const batten_schema *schema);

/* On a map that was inferred from dicts with integer keys, so that it reads as a dict again. */
#define BT_KIND_DICT "dict"

#endif
