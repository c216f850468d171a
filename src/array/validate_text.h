/* Checking that strings are UTF-8, once their offsets or views are known to be in bounds. */
#ifndef BT_ARRAY_VALIDATE_TEXT_H
#define BT_ARRAY_VALIDATE_TEXT_H

#include "array/array.h"

batten_status bt_validate_text(const batten_array *array, bt_span rows, batten_error *err);
batten_status bt_validate_text_views(const batten_array *array, bt_span rows, batten_error *err);

#endif
