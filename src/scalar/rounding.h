/* Whether a conversion may change a value. */
#ifndef BT_SCALAR_ROUNDING_H
#define BT_SCALAR_ROUNDING_H

typedef enum bt_rounding {
    BT_EXACT,
    BT_ROUND_FLOATS /* For a declared schema. A finite value never becomes infinite. */
} bt_rounding;

#endif
