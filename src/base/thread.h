/* The library's own threads, and telling a forked child from its parent. */
#ifndef BT_BASE_THREAD_H
#define BT_BASE_THREAD_H

#include <pthread.h>
#include <sys/types.h>

#include "base/error.h"

/* As pthread_create(), but the thread takes no signals: they belong to the program's own. */
int bt_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* A caller that waits for another thread checks for an interrupt this often. */
enum { BT_WAIT_STEP_MICROSECONDS = 20000 };

/* Timed waits, which macOS has in other forms than Linux. Each may return early. */

/* Makes a condition whose timed waits take no notice of changes to the time of day. */
void bt_cond_init(pthread_cond_t *condition);
void bt_cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t microseconds);
/* Waits for at most BT_WAIT_STEP_MICROSECONDS, and says whether it has the lock. */
bool bt_mutex_lock_soon(pthread_mutex_t *mutex);

/* As getpid(), without its system call. */
pid_t bt_process_id(void);

#endif
