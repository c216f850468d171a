/* Keeping stored states readable while other rows join them.
 *
 * The structs of a state can also arrive as plain data, as from a data frame. On the way a library
 * may have changed the type of a tensor's elements. Widening the stored ones to match would leave
 * every earlier state unreadable. */
#ifndef BT_STATE_CHECK_H
#define BT_STATE_CHECK_H

#include "array/array.h"

bool bt_schema_has_states(const batten_schema *schema);

/* BATTEN_SCHEMA if `after` keeps the elements of a state's tensor in another type than theirs, or
 * has states where `before` has plain records. `before` may be NULL. */
batten_status bt_check_state_types(const batten_schema *before, const batten_schema *after,
                                   batten_error *err);
/* BATTEN_SCHEMA if `rows` have a plain record where `schema` has states. Rows from a builder are
 * checked one by one. Those of a table are checked by their type, so that any table can be copied.
 */
batten_status bt_check_states_are_marked(const batten_schema *schema, const batten_array *rows,
                                         bool are_built, batten_error *err);

#endif
