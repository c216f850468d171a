#include "loader/prefetch.h"

#include <stdatomic.h>

#include "base/interrupt.h"
#include "base/thread.h"

enum { CAPACITY = 2 * BT_MAX_ROUND_BATCHES, STOP_WAIT_MICROSECONDS = 1000000 };

/* Shared by its thread and its user. */
struct bt_prefetcher {
    pid_t process;
    pthread_t thread;
    bt_gatherer *gatherer; /* The thread's alone. */
    atomic_bool should_stop;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    bt_batch *ready[CAPACITY]; /* A ring. */
    size_t first, count;
    size_t low_mark; /* The thread begins a round when no more than this many are ready. */
    bool has_ended;
    batten_status status;
    batten_error failure;
};

static void end_prefetcher(void *object) {
    bt_prefetcher *self = object;
    for (size_t i = 0; i < self->count; i++) bt_release(self->ready[(self->first + i) % CAPACITY]);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->mutex);
}

static bool should_stop(void *context) {
    return ((bt_prefetcher *)context)->should_stop;
}

/* Adds a round, and waits until the next is due. */
static void hand_over(bt_prefetcher *self, bt_batch **batches, size_t count) {
    pthread_mutex_lock(&self->mutex);
    BT_ASSERT(self->count + count <= CAPACITY);
    for (size_t i = 0; i < count; i++)
        self->ready[(self->first + self->count++) % CAPACITY] = batches[i];
    self->low_mark = count;
    pthread_cond_broadcast(&self->changed);
    while (self->count > self->low_mark && !self->should_stop)
        pthread_cond_wait(&self->changed, &self->mutex);
    pthread_mutex_unlock(&self->mutex);
}

static void *run(void *context) {
    bt_prefetcher *self = context;
    batten_set_interrupt_check(should_stop, self);
    batten_status status = BATTEN_OK;
    while (!self->should_stop) {
        bt_batch *batches[BT_MAX_ROUND_BATCHES];
        size_t count;
        status = bt_gatherer_next(self->gatherer, batches, &count, &self->failure);
        if (count == 0) break;
        hand_over(self, batches, count);
    }
    batten_set_interrupt_check(NULL, NULL);
    bt_release(self->gatherer);
    pthread_mutex_lock(&self->mutex);
    self->status = status;
    self->has_ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    bt_release(self);
    return NULL;
}

batten_status bt_prefetcher_start(bt_gatherer *gatherer, bt_prefetcher **out, batten_error *err) {
    *out = NULL;
    bt_prefetcher *self = bt_shared_new(sizeof *self, end_prefetcher);
    if (!self) {
        bt_release(gatherer);
        return bt_no_memory(err);
    }
    pthread_mutex_init(&self->mutex, NULL);
    bt_cond_init(&self->changed);
    self->process = bt_process_id();
    self->gatherer = gatherer;
    int code = bt_thread_start(&self->thread, run, bt_retain(self));
    if (code == 0) {
        *out = self;
        return BATTEN_OK;
    }
    bt_release(gatherer);
    bt_release(self);
    bt_release(self);
    return bt_fail(err, BATTEN_NO_MEMORY, "the system refused a thread for prefetching");
}

bool bt_prefetcher_is_inherited(const bt_prefetcher *self) {
    return self->process != bt_process_id();
}

static void wait_a_step(bt_prefetcher *self) {
    bt_cond_wait_for(&self->changed, &self->mutex, BT_WAIT_STEP_MICROSECONDS);
}

batten_status bt_prefetcher_next(bt_prefetcher *self, bt_batch **out, batten_error *err) {
    BT_ASSERT(!bt_prefetcher_is_inherited(self));
    *out = NULL;
    for (;;) {
        pthread_mutex_lock(&self->mutex);
        if (self->count == 0 && !self->has_ended) wait_a_step(self);
        if (self->count > 0) {
            *out = self->ready[self->first];
            self->first = (self->first + 1) % CAPACITY;
            if (--self->count == self->low_mark) pthread_cond_broadcast(&self->changed);
        }
        bool has_ended = self->has_ended;
        pthread_mutex_unlock(&self->mutex);
        if (*out) return BATTEN_OK;
        if (has_ended) break;
        BT_TRY(bt_check_interrupt(err));
    }
    if (self->status != BATTEN_OK && err) *err = self->failure;
    return self->status;
}

/* The wait has a limit, since a read may hang, or may need the very thread that is stopping it. A
 * forked child leaves everything as it is, since the thread may have been changing any of it. */
void bt_prefetcher_stop(bt_prefetcher *self) {
    if (!self || bt_prefetcher_is_inherited(self)) return;
    int64_t limit = bt_now_microseconds() + STOP_WAIT_MICROSECONDS;
    pthread_mutex_lock(&self->mutex);
    self->should_stop = true;
    pthread_cond_broadcast(&self->changed);
    while (!self->has_ended && bt_now_microseconds() < limit) wait_a_step(self);
    bool has_ended = self->has_ended;
    pthread_mutex_unlock(&self->mutex);
    (void)(has_ended ? pthread_join(self->thread, NULL) : pthread_detach(self->thread));
    bt_release(self);
}
