/* Dates, times and durations as ISO 8601 text, in the proleptic Gregorian calendar. Every stored
 * value has a text, and parsing never rounds. */
#ifndef BT_SCALAR_TIME_TEXT_H
#define BT_SCALAR_TIME_TEXT_H

#include "type/schema.h"

enum { BT_SECONDS_PER_DAY = 86400 };

/* `field` is a date, time, timestamp or duration, and `value` counts its units. */
void bt_temporal_to_text(const batten_schema *field, int64_t value, bt_vec *out);

__extension__ typedef __int128 bt_int128;

/* What text says, before it is fitted to a field. */
typedef struct bt_moment {
    bt_int128 nanoseconds;       /* Since 1970, since midnight, or of a duration. */
    bool names_time, names_zone; /* After a date. */
} bt_moment;

/* False if the text is not of the sort that `type` holds. A date may have a time of day. */
bool bt_parse_moment(batten_type type, batten_bytes text, bt_moment *out);

/* Gives a count of the field's units. Returns NULL, or else what is wrong with the text. */
const char *bt_parse_temporal(const batten_schema *field, batten_bytes text, int64_t *out);

static inline bool bt_is_temporal(batten_type type) {
    return type >= BATTEN_TYPE_DATE32 && type <= BATTEN_TYPE_DURATION;
}

/* Days from 1970-01-01 to the given day. */
int64_t bt_days_from_date(int64_t year, int month, int day);

#endif
