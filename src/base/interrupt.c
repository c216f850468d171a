#include "base/interrupt.h"

#include <time.h>

enum { CHECK_EVERY_MICROSECONDS = 50000, MICROSECONDS_PER_SECOND = 1000000 };

static _Thread_local struct {
    bool (*should_stop)(void *context);
    void *context;
    /* When to ask next. It is zero until a call first checks, so that short calls never ask. */
    int64_t due;
} check;

void batten_set_interrupt_check(bool (*should_stop)(void *context), void *context) {
    check.should_stop = should_stop;
    check.context = context;
    check.due = 0;
}

int64_t bt_now_microseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * MICROSECONDS_PER_SECOND + now.tv_nsec / 1000;
}

batten_status bt_check_interrupt(batten_error *err) {
    if (!check.should_stop) return BATTEN_OK;
    int64_t now = bt_now_microseconds();
    if (check.due != 0 && now < check.due) return BATTEN_OK;
    if (check.due != 0 && check.should_stop(check.context)) {
        return bt_fail(err, BATTEN_INTERRUPTED, "interrupted");
    }
    check.due = now + CHECK_EVERY_MICROSECONDS;
    return BATTEN_OK;
}

batten_status bt_pause(int64_t microseconds, batten_error *err) {
    struct timespec span = {microseconds / MICROSECONDS_PER_SECOND,
                            microseconds % MICROSECONDS_PER_SECOND * 1000};
    (void)nanosleep(&span, NULL);
    return bt_check_interrupt(err);
}
