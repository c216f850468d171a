#include "scalar/ticks.h"

int64_t bt_tick_of_unit(batten_time_unit unit) {
    static const int64_t ticks[] = {1000000000, 1000000, 1000, 1};
    return ticks[unit];
}

int64_t bt_tick_of_field(const batten_schema *schema) {
    if (schema->type == BATTEN_TYPE_DATE32) return BT_NANOSECONDS_IN_DAY;
    return bt_tick_of_unit(schema->type == BATTEN_TYPE_DATE64 ? BATTEN_MILLISECONDS : schema->unit);
}

bool bt_ticks_store(int64_t count, int64_t tick, const batten_schema *schema, uint8_t *element) {
    int64_t own = bt_tick_of_field(schema);
    if (tick > own && !bt_multiply(count, tick / own, &count)) return false;
    if (tick < own) {
        if (count % (own / tick) != 0) return false;
        count /= own / tick;
    }
    size_t width = bt_value_width(schema);
    bt_store_integer(element, width, 0, count);
    return bt_load_signed(element, width, 0) == count;
}
