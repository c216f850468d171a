/* Awkward Array's record of its own types: names of records, tuples, and which values are optional.
 * It ignores the nulls of a field that it has noted as not optional. */
#ifndef BT_METADATA_AWKWARD_H
#define BT_METADATA_AWKWARD_H

#include "metadata/addition.h"

/* Each of these may replace `*schema`. metadata/foreign.h says when they are called. */
batten_status bt_awkward_revise(const batten_schema *before, batten_schema **schema,
                                batten_error *err);
batten_status bt_awkward_combine(batten_schema **schema, const bt_addition *addition,
                                 batten_error *err);

#endif
