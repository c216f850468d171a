/* The process's thread pool. It starts threads only when there is work, and survives fork. */
#ifndef BT_BASE_PARALLEL_H
#define BT_BASE_PARALLEL_H

#include "base/error.h"

typedef batten_status (*bt_task)(void *context, size_t index, batten_error *err);

/* Runs task(0) to task(count - 1), started in order, on up to `threads` threads (0 for the
 * default), the caller's among them, which runs task 0. After a failure no more start, and the
 * failure with the lowest index is returned. Tasks may call this too. It checks for interrupts. */
batten_status bt_parallel_for(int threads, size_t count, bt_task task, void *context,
                              batten_error *err);

#endif
