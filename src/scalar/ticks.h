/* Converting between units of time. A tick is the unit that a stored value counts. */
#ifndef BT_SCALAR_TICKS_H
#define BT_SCALAR_TICKS_H

#include "scalar/number.h"

#define BT_NANOSECONDS_IN_DAY INT64_C(86400000000000)

/* The nanoseconds in one tick of a unit, and of a date, time, timestamp or duration field. */
int64_t bt_tick_of_unit(batten_time_unit unit);
int64_t bt_tick_of_field(const batten_schema *schema);
/* Stores `count` ticks of `tick` nanoseconds in the unit of `schema`; false if it would change. */
bool bt_ticks_store(int64_t count, int64_t tick, const batten_schema *schema, uint8_t *element);

#endif
