/* Making the fields that Batten stores values in, and new fields from old ones. */
#ifndef BT_TYPE_FIELD_H
#define BT_TYPE_FIELD_H

#include "type/class.h"
#include "type/type_text.h"

#define BT_ITEM_NAME "item"

/* `type` under another name and nullability; itself, retained, if it has those. */
batten_status bt_field_with_name(const batten_schema *type, const char *name, bool nullable,
                                 batten_schema **out, batten_error *err);
/* A list item that is not null. */
batten_status bt_field_of_element(batten_dtype dtype, batten_schema **out, batten_error *err);
batten_status bt_field_placeholder(const char *name, batten_schema **out, batten_error *err);
/* A large list of `item`, which keeps its name. */
batten_status bt_field_of_list(const batten_schema *item, const char *name, bool nullable,
                               batten_schema **out, batten_error *err);
/* Batten's own struct of data and shape. */
batten_status bt_field_of_tensor(const batten_schema *element, const char *name, bool nullable,
                                 batten_schema **out, batten_error *err);
/* `model` with other children; itself, retained, if they are its own. It loses its extension type,
 * which described the old ones. A record that comes to look like a tensor is marked as a record,
 * unless it `is_root`: the rows of a file are always records. */
batten_status bt_field_with_children(const batten_schema *model, batten_schema *const *children,
                                     size_t count, bool is_root, batten_schema **out,
                                     batten_error *err);
/* Makes `plan`, with the metadata of `model` apart from its extension type and Batten's marks, and
 * with the plan's own. */
batten_status bt_field_retype(const batten_schema *model, const batten_schema *plan,
                              batten_schema **out, batten_error *err);

/* `schema` with each bfloat16 field of a record stored as float32, in which other libraries see the
 * number rather than its bits. The elements of lists and tensors stay bits, so that they can be
 * views. `is_in_record` says whether `schema` itself is a field of a record. */
batten_status bt_field_with_float_scalars(const batten_schema *schema, bool is_in_record,
                                          batten_schema **out, batten_error *err);

/* The fields that have no children, `field` itself included. */
size_t bt_count_leaves(const batten_schema *field);

#endif
