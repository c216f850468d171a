/* Waiting, and letting the caller stop a long call. */
#ifndef BT_BASE_INTERRUPT_H
#define BT_BASE_INTERRUPT_H

#include "base/error.h"

/* BATTEN_INTERRUPTED if this thread's check asks to stop. Cheap enough for once a page. */
batten_status bt_check_interrupt(batten_error *err);

/* Sleeps briefly, then checks for an interrupt. */
batten_status bt_pause(int64_t microseconds, batten_error *err);

/* A clock that never steps back. */
int64_t bt_now_microseconds(void);

#endif
