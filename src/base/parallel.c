#include "base/parallel.h"

#include "base/bytes.h"
#include "base/context.h"
#include "base/interrupt.h"
#include "base/thread.h"

enum { MAX_WORKERS = 255 };

/* Lives on its caller's stack. The pool's mutex guards all that changes. */
typedef struct job {
    struct job *older;
    const struct job *parent; /* The one whose task began it, if any. */
    bt_task task;
    void *context;
    size_t next, count;
    int helpers, max_helpers;
    size_t failed_index;
    batten_status status;
    batten_error *err;
} job;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t has_work, wakes_callers;
    job *newest;
    int workers;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

static _Thread_local const job *current_job;

static void before_fork(void) {
    pthread_mutex_lock(&pool.mutex);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&pool.mutex);
}

/* The child has none of the workers, and none of the threads whose jobs were listed. */
static void after_fork_in_child(void) {
    pool.newest = NULL;
    pool.workers = 0;
    pthread_cond_init(&pool.has_work, NULL);
    pthread_cond_init(&pool.wakes_callers, NULL);
    after_fork_in_parent();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static batten_status run_task(bt_task task, void *context, size_t index, batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    return task(context, index, err);
}

/* Called, and returns, with the mutex held. */
static void work_on(job *work) {
    const job *before = current_job;
    current_job = work;
    while (work->next < work->count) {
        size_t index = work->next++;
        pthread_mutex_unlock(&pool.mutex);
        batten_error failure;
        batten_status status = run_task(work->task, work->context, index, &failure);
        pthread_mutex_lock(&pool.mutex);
        if (status == BATTEN_OK || index > work->failed_index) continue;
        work->next = work->count;
        work->failed_index = index;
        work->status = status;
        if (work->err) *work->err = failure;
    }
    current_job = before;
}

static bool stems_from(const job *work, const job *ancestor) {
    while (work && work != ancestor) work = work->parent;
    return work == ancestor;
}

/* Helps with a job that stems from `ancestor`, or with any if that is NULL; or else waits. */
static void help_or_wait(const job *ancestor) {
    for (job *work = pool.newest; work; work = work->older) {
        bool needs_help = work->next < work->count && work->helpers < work->max_helpers;
        if (!needs_help || !stems_from(work, ancestor)) continue;
        work->helpers++;
        work_on(work);
        if (--work->helpers == 0) pthread_cond_broadcast(&pool.wakes_callers);
        return;
    }
    pthread_cond_wait(ancestor ? &pool.wakes_callers : &pool.has_work, &pool.mutex);
}

static void *run_worker(void *unused) {
    pthread_mutex_lock(&pool.mutex);
    for (;;) help_or_wait(NULL);
    return unused;
}

/* If the system refuses a thread, the callers do the work themselves. */
static void start_workers(int wanted) {
    pthread_t thread;
    while (pool.workers < wanted && bt_thread_start(&thread, run_worker, NULL) == 0) {
        pthread_detach(thread);
        pool.workers++;
    }
}

batten_status bt_parallel_for(int threads, size_t count, bt_task task, void *context,
                              batten_error *err) {
    if (count > 1) threads = bt_thread_count(threads);
    if (count <= 1 || threads == 1) {
        for (size_t i = 0; i < count; i++) BT_TRY(run_task(task, context, i, err));
        return BATTEN_OK;
    }
    job work = {
        .parent = current_job, .task = task, .context = context, .count = count, .err = err};
    work.failed_index = SIZE_MAX;
    work.max_helpers = (int)BT_MIN(count - 1, (size_t)BT_MIN(threads - 1, MAX_WORKERS));

    pthread_mutex_lock(&pool.mutex);
    start_workers(work.max_helpers);
    work.older = pool.newest;
    pool.newest = &work;
    pthread_cond_broadcast(&pool.has_work);
    if (work.parent) pthread_cond_broadcast(&pool.wakes_callers);
    work_on(&work);
    /* While the last tasks finish, help only with jobs that they started. An unrelated job could
     * delay this caller's return for too long. */
    while (work.helpers > 0) help_or_wait(&work);
    job **link = &pool.newest;
    while (*link != &work) link = &(*link)->older;
    *link = work.older;
    pthread_mutex_unlock(&pool.mutex);
    return work.status;
}
