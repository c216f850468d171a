/* Forwards to schema.h. */
#ifndef BT_TYPE_FIND_H
#define BT_TYPE_FIND_H

#include "type/schema.h"

#endif
