/* Long unsigned integers as 32-bit limbs, the least significant first, changed in place. */
#ifndef BT_BASE_LIMBS_H
#define BT_BASE_LIMBS_H

#include "batten/base.h"

/* Multiplies and adds, and returns the carry. */
static inline uint32_t bt_limbs_grow(uint32_t *limbs, size_t count, uint32_t factor,
                                     uint32_t term) {
    uint64_t carry = term;
    for (size_t i = 0; i < count; i++, carry >>= 32) {
        carry += (uint64_t)limbs[i] * factor;
        limbs[i] = (uint32_t)carry;
    }
    return (uint32_t)carry;
}

/* Returns the remainder. */
static inline uint32_t bt_limbs_divide(uint32_t *limbs, size_t count, uint32_t divisor) {
    uint64_t rest = 0;
    for (size_t i = count; i-- > 0; rest %= divisor) {
        rest = rest << 32 | limbs[i];
        limbs[i] = (uint32_t)(rest / divisor);
    }
    return (uint32_t)rest;
}

/* In two's complement, gives -value if `add_one`, and else -value - 1. */
static inline void bt_limbs_complement(uint32_t *limbs, size_t count, bool add_one) {
    for (size_t i = 0; i < count; i++) limbs[i] = ~limbs[i];
    bt_limbs_grow(limbs, count, 1, add_one);
}

#endif
