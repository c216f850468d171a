/* The known faults of writers, told from the footer's `created_by`. */
#ifndef BT_PARQUET_READ_QUIRKS_H
#define BT_PARQUET_READ_QUIRKS_H

#include "batten/base.h"

typedef struct bt_pq_quirks {
    bool compresses_every_page;       /* Even V2 pages that say otherwise. */
    bool orders_only_signed_integers; /* Other bounds are wrong, or upset by a NaN. */
    bool has_sound_byte_bounds; /* Its bounds on byte arrays hold, at least where they are equal. */
    bool misorders_fixed_decimals; /* Those stored as fixed byte arrays. */
    bool miscounts_nulls;          /* In nested or dictionary fields. */
} bt_pq_quirks;

bt_pq_quirks bt_pq_quirks_of(batten_bytes created_by);

#endif
