/* Binary search. */
#ifndef BT_BASE_SEARCH_H
#define BT_BASE_SEARCH_H

#include "batten/base.h"

/* The index of the last of `count` ascending numbers that is at most `value`; 0 if none is. */
static inline size_t bt_last_at_most(const int64_t *numbers, size_t count, int64_t value) {
    size_t found = 0;
    while (count > 1) {
        size_t half = count / 2;
        if (numbers[found + half] <= value) found += half;
        count -= half;
    }
    return found;
}

#endif
