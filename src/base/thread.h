/* The library's own threads, and telling a forked child from its parent. */
#ifndef BT_BASE_THREAD_H
#define BT_BASE_THREAD_H

#include <pthread.h>
#include <sys/types.h>
#include <time.h>

#include "base/error.h"

/* As pthread_create(), but the thread takes no signals: they belong to the program's own. */
int bt_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* A caller that waits for another thread checks for an interrupt this often. */
enum { BT_WAIT_STEP_MICROSECONDS = 20000 };

/* What `clock` will show after that long, for pthread's timed waits. */
struct timespec bt_time_after(clockid_t clock, int64_t microseconds);

/* As getpid(), without its system call. */
pid_t bt_process_id(void);

#endif
