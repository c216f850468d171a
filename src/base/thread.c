#include "base/thread.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { MICROSECONDS_PER_SECOND = 1000000 };

int bt_thread_start(pthread_t *thread, void *(*run)(void *context), void *context) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static struct timespec time_after(struct timespec start, int64_t microseconds) {
    microseconds += start.tv_nsec / 1000;
    return (struct timespec){start.tv_sec + microseconds / MICROSECONDS_PER_SECOND,
                             microseconds % MICROSECONDS_PER_SECOND * 1000};
}

#ifdef __APPLE__

void bt_cond_init(pthread_cond_t *condition) {
    pthread_cond_init(condition, NULL);
}

void bt_cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t microseconds) {
    struct timespec length = time_after((struct timespec){0}, microseconds);
    (void)pthread_cond_timedwait_relative_np(condition, mutex, &length);
}

bool bt_mutex_lock_soon(pthread_mutex_t *mutex) {
    enum { PAUSE_MICROSECONDS = 100 };
    (void)usleep(PAUSE_MICROSECONDS);
    return pthread_mutex_trylock(mutex) == 0;
}

#else

static struct timespec deadline(clockid_t clock, int64_t microseconds) {
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return time_after(now, microseconds);
}

void bt_cond_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void bt_cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t microseconds) {
    struct timespec end = deadline(CLOCK_MONOTONIC, microseconds);
    (void)pthread_cond_timedwait(condition, mutex, &end);
}

bool bt_mutex_lock_soon(pthread_mutex_t *mutex) {
    struct timespec end = deadline(CLOCK_REALTIME, BT_WAIT_STEP_MICROSECONDS);
    return pthread_mutex_timedlock(mutex, &end) == 0;
}

#endif

static pid_t process_id;

static void note_process_id(void) {
    process_id = getpid();
}

__attribute__((constructor)) static void watch_forks(void) {
    note_process_id();
    pthread_atfork(NULL, NULL, note_process_id);
}

pid_t bt_process_id(void) {
    return process_id;
}
