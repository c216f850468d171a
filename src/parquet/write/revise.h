/* Giving an existing file another schema, while as many of its column chunks as possible stay. */
#ifndef BT_PARQUET_WRITE_REVISE_H
#define BT_PARQUET_WRITE_REVISE_H

#include "parquet/write/row_group.h"

/* Appends the footer, with no rows, of `file` under `schema`. A top-level field that does not
 * change keeps its schema elements, whichever library wrote them, and the other fields of the
 * footer stay too. */
batten_status bt_pqw_revise_footer(const bt_pq_metadata *file, const batten_schema *schema,
                                   const bt_schema_codec *codec, bt_vec *out, batten_error *err);

/* Works out which columns of `after`, the encoder's footer, can take over the chunks of `before`.
 * Sets the encoder's `edit` and `recoded`. */
batten_status bt_pqw_match_columns(bt_pqw_encoder *encoder, const bt_pq_metadata *before,
                                   const bt_pq_metadata *after, batten_error *err);

#endif
