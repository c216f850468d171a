/* What a writer needs of a record builder. */
#ifndef BT_BUILDER_BUILDER_H
#define BT_BUILDER_BUILDER_H

#include "cast/widen.h"

typedef struct batten_builder batten_builder;

/* Turns the records into a struct array and empties the builder, on failure too.
 *
 * With `is_declared` the array has exactly `schema`. Otherwise its schema is `schema` itself where
 * the records fit that, and else `schema` widened for them; `schema` may then be NULL.
 * With `may_borrow` the array may refer to memory that the builder only borrowed, and must be
 * released before control returns to the builder's user. */
batten_status bt_builder_finish(batten_builder *builder, const batten_schema *schema,
                                bool is_declared, bool may_borrow, batten_array **out,
                                batten_error *err);

#endif
