/* Checking that strings are UTF-8, once their offsets or views are known to be in bounds. */
#ifndef BT_ARRAY_VALIDATE_TEXT_H
#define BT_ARRAY_VALIDATE_TEXT_H

#include "array/array.h"

batten_status bt_validate_text(const batten_array *array, bt_span rows, batten_error *err);

/* What checking the views of some rows has found on the way. */
typedef struct bt_view_survey {
    uint64_t used_size; /* Of the values that lie in blocks. */
    bool is_inline_ascii;
} bt_view_survey;

batten_status bt_validate_text_views(const batten_array *array, bt_span rows, bt_view_survey survey,
                                     batten_error *err);

#endif
