#include "base/thread.h"

#include <signal.h>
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

struct timespec bt_time_after(clockid_t clock, int64_t microseconds) {
    struct timespec now;
    (void)clock_gettime(clock, &now);
    microseconds += now.tv_nsec / 1000;
    return (struct timespec){now.tv_sec + microseconds / MICROSECONDS_PER_SECOND,
                             microseconds % MICROSECONDS_PER_SECOND * 1000};
}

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
