/* Finding fields by names such as "muon.pt", and by patterns such as "val_*" or "*.pt".
 *
 * Names may hold dots and wildcards themselves, so a field that has the very name always wins.
 * Lists have no name of their own on a path: "muon.pt" also leads through a list of muons. */
#ifndef BT_FILTER_DOTTED_NAME_H
#define BT_FILTER_DOTTED_NAME_H

#include "base/vec.h"
#include "batten/filter.h"

/* Appends a batten_field_path to `out` for each field that `columns` choose, as batten_selection
 * describes. The new paths borrow from `columns`, `schema` and `arena`. */
batten_status bt_expand_columns(const batten_schema *schema, const batten_field_path *columns,
                                size_t count, bt_arena *arena, bt_vec *out, batten_error *err);

#endif
