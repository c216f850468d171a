/* Forwards to class.h. */
#ifndef BT_TYPE_MEANING_H
#define BT_TYPE_MEANING_H

#include "array/array.h"
#include "tensor/locate.h"
#include "type/class.h"
#include "type/type_text.h"

#endif
