#include "cast/site.h"

/* The last row whose items start at or before `item`. */
static int64_t row_of_item(const batten_array *lists, int64_t item) {
    if (lists->schema->type == BATTEN_TYPE_FIXED_LIST) return item / lists->schema->fixed_size;
    int64_t low = 0, high = lists->length;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(bt_array_offset_at(lists, middle) <= item ? &low : &high) = middle;
    }
    return low;
}

bool bt_site_is_visible(const bt_site *site, int64_t index) {
    for (; site->holder; site = site->parent) {
        if (site->holder->schema->type != BATTEN_TYPE_STRUCT) {
            index = row_of_item(site->holder, index);
        }
        if (bt_array_is_null(site->holder, index)) return false;
    }
    return true;
}
