/* For code that goes on past bad bytes, but stops for anything else. */
#ifndef BT_FORMAT_API_FAULT_H
#define BT_FORMAT_API_FAULT_H

#include "io/source.h"

/* Whether the stored bytes are to blame for a failure, rather than the system or the caller. */
static inline bool bt_is_fault(batten_status status) {
    return status == BATTEN_CORRUPT || status == BATTEN_UNSUPPORTED || status == BATTEN_LIMIT;
}

/* Yields `status`, and on failure gives the caller the error that was caught. */
static inline batten_status bt_pass_on(batten_status status, const batten_error *caught,
                                       batten_error *err) {
    if (status != BATTEN_OK && err) *err = *caught;
    return status;
}

/* Bytes in which salvage found nothing of use. */
typedef struct bt_gap {
    bt_extent extent;
    int64_t next_batch; /* The first of the salvaged batches after it. */
    char reason[200];
} bt_gap;

#endif
