/* The "huggingface" key, in which that library's `datasets` keeps a feature for each column.
 *
 * A feature repeats a field's type, and may add a meaning: a ClassLabel names the integers, and an
 * Array2D to Array5D gives nested lists a shape. The library infers the feature of a column that
 * has none, so removing one is always safe. */
#ifndef BT_METADATA_HUGGING_FACE_H
#define BT_METADATA_HUGGING_FACE_H

#include "metadata/addition.h"

#define BT_HUGGING_FACE_KEY "huggingface"

/* Each of these may replace `*schema`. metadata/foreign.h says when they are called. */
batten_status bt_hugging_face_revise(const batten_schema *before, batten_schema **schema,
                                     batten_error *err);
batten_status bt_hugging_face_adopt(batten_schema **schema, const batten_schema *given,
                                    batten_error *err);
batten_status bt_hugging_face_combine(batten_schema **schema, const bt_addition *addition,
                                      batten_error *err);
batten_status bt_hugging_face_remove_fingerprint(batten_schema **schema, batten_error *err);

/* Whether bt_hugging_face_combine() may refuse rows for their values, although their types fit. */
bool bt_hugging_face_limits_values(const batten_schema *schema);

#endif
