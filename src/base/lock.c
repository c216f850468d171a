#include "base/lock.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>

/* A prime, so that aligned addresses spread over all of them. */
enum { MUTEX_COUNT = 31, CACHE_LINE = 64 };

static struct {
    alignas(CACHE_LINE) pthread_mutex_t mutex;
} stripes[MUTEX_COUNT];

static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

static void lock_all(void) {
    pthread_rwlock_wrlock(&fork_gate);
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_lock(&stripes[i].mutex);
}

static void unlock_stripes(void) {
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_unlock(&stripes[i].mutex);
}

static void unlock_in_parent(void) {
    unlock_stripes();
    pthread_rwlock_unlock(&fork_gate);
}

/* The gate knows its holder and its waiters by their threads, which the child does not have. */
static void unlock_in_child(void) {
    unlock_stripes();
    pthread_rwlock_init(&fork_gate, NULL);
}

__attribute__((constructor)) static void set_up_locks(void) {
    for (int i = 0; i < MUTEX_COUNT; i++) pthread_mutex_init(&stripes[i].mutex, NULL);
    pthread_atfork(lock_all, unlock_in_parent, unlock_in_child);
}

static pthread_mutex_t *mutex_of(const void *object) {
    return &stripes[(uintptr_t)object % MUTEX_COUNT].mutex;
}

void bt_lock(const void *object) {
    pthread_mutex_lock(mutex_of(object));
}

void bt_unlock(const void *object) {
    pthread_mutex_unlock(mutex_of(object));
}

void bt_defer_forks(void) {
    pthread_rwlock_rdlock(&fork_gate);
}

void bt_allow_forks(void) {
    pthread_rwlock_unlock(&fork_gate);
}
