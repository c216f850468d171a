/* Loops that test a whole array, for the layouts that most filters meet. */
#ifndef BT_FILTER_COMPARE_H
#define BT_FILTER_COMPARE_H

#include "filter/predicate.h"

/* Sets `keep[i]` to 1 or 0 for each value, and to either for a null. Returns false, with nothing
 * done, if there is no loop for this test and layout. */
bool bt_test_array(const bt_test *test, const batten_array *array, uint8_t *keep);

#endif
