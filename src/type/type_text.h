/* Types as text, either as they are stored or as their values read. */
#ifndef BT_TYPE_TYPE_TEXT_H
#define BT_TYPE_TYPE_TEXT_H

#include "type/path.h"
#include "type/schema.h"

/* Appends what batten_schema_type_text() gives. */
void bt_schema_to_text(const batten_schema *schema, bt_vec *text);

/* What batten_schema_value_text() gives, cut to fit in a message. */
typedef struct bt_type_label {
    char text[160];
} bt_type_label;

bt_type_label bt_label(const batten_schema *schema);

/* Says that the field, of type `held`, cannot take what is `given`. */
batten_status bt_mismatch(const batten_schema *held, const char *given, const bt_path *path,
                          batten_error *err);

#endif
