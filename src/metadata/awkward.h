/* Awkward Array's record of its own types: names of records, parameters, tuples, and which values
 * are optional.
 *
 * Awkward describes a field with a JSON object, which is called a node here. A node lies in one of
 * three places:
 *
 * - In the tree under the table's key "awkward_array_metadata", as `ak.to_parquet` writes it. The
 *   tree must have a node for every field. Batten keeps one in every layout.
 * - In the field's extension type "awkward", as `ak.to_feather` writes it.
 * - Under the field's key "awkward:node". That is how the Python adapter hands a node over, since a
 *   field's metadata goes wherever its values go. Such a node is moved into the tree.
 *
 * A node may promise that a nullable field has no nulls of its own, and Awkward then ignores any
 * that it has. So a promise is withdrawn as soon as rows arrive that may break it. */
#ifndef BT_METADATA_AWKWARD_H
#define BT_METADATA_AWKWARD_H

#include "metadata/addition.h"
#include "metadata/awkward_tree.h"

/* Each of these may replace `*schema`. metadata/foreign.h says when they are called. */
batten_status bt_awkward_revise(const batten_schema *before, batten_schema **schema,
                                batten_error *err);
batten_status bt_awkward_adopt(batten_schema **schema, const batten_schema *added,
                               batten_error *err);
batten_status bt_awkward_combine(batten_schema **schema, const bt_addition *addition,
                                 batten_error *err);

#endif
