#include "base/memory.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bytes.h"

static atomic_int_least64_t allocations_until_failure = -1;

bool bt_fail_allocation_after(int64_t count) {
    return atomic_exchange(&allocations_until_failure, count) < 0;
}

/* Whether this is the allocation that a test wants to fail. */
static bool must_fail(void) {
    return atomic_load_explicit(&allocations_until_failure, memory_order_relaxed) >= 0 &&
           atomic_fetch_sub(&allocations_until_failure, 1) == 0;
}

void *bt_alloc(size_t size) {
    return bt_realloc(NULL, size);
}

void *bt_alloc_zeroed(size_t count, size_t size) {
    size_t total;
    if (!bt_multiply(count, size, &total) || total > PTRDIFF_MAX) return NULL;
    return must_fail() ? NULL : calloc(1, BT_MAX(total, 1));
}

void *bt_realloc(void *memory, size_t size) {
    if (size > PTRDIFF_MAX || must_fail()) return NULL;
    return realloc(memory, BT_MAX(size, 1));
}

char *bt_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = bt_alloc(size);
    if (copy) memcpy(copy, text, size);
    return copy;
}

void bt_free(void *memory) {
    free(memory);
}

void batten_free(void *memory) {
    free(memory);
}

typedef struct shared_header {
    alignas(max_align_t) atomic_size_t references;
    void (*destroy)(void *object);
} shared_header;

static shared_header *header_of(const void *object) {
    return (shared_header *)object - 1;
}

void *bt_shared_new(size_t size, void (*destroy)(void *object)) {
    size_t total;
    if (!bt_add(size, sizeof(shared_header), &total)) return NULL;
    shared_header *header = bt_alloc(total);
    if (!header) return NULL;
    atomic_init(&header->references, 1);
    header->destroy = destroy;
    return memset(header + 1, 0, size);
}

void *bt_retain(const void *object) {
    if (object) atomic_fetch_add_explicit(&header_of(object)->references, 1, memory_order_relaxed);
    return (void *)object;
}

void bt_release(const void *object) {
    if (!object) return;
    shared_header *header = header_of(object);
    if (atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1) return;
    if (header->destroy) header->destroy(header + 1);
    free(header);
}

bool bt_shared_ends_with(const void *object, void (*destroy)(void *object)) {
    return header_of(object)->destroy == destroy;
}

struct bt_arena_block {
    struct bt_arena_block *older;
    size_t used, capacity;
    alignas(max_align_t) uint8_t bytes[];
};

/* The bytes are unset. */
static inline void *arena_take(bt_arena *arena, size_t wanted) {
    if (wanted > PTRDIFF_MAX) return NULL;
    wanted = bt_align_up(wanted, alignof(max_align_t));
    struct bt_arena_block *block = arena->newest;
    if (!block || wanted > block->capacity - block->used) {
        size_t usual = block ? BT_MIN(2 * block->capacity, BT_MIB) : 2 * BT_KIB;
        size_t capacity = BT_MAX(wanted, usual);
        block = bt_alloc(sizeof *block + capacity);
        if (!block) return NULL;
        *block = (struct bt_arena_block){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
    }
    block->used += wanted;
    return block->bytes + block->used - wanted;
}

void *bt_arena_alloc(bt_arena *arena, size_t count, size_t size) {
    size_t total;
    void *memory = bt_multiply(count, size, &total) ? arena_take(arena, total) : NULL;
    return memory ? memset(memory, 0, total) : NULL;
}

char *bt_arena_text(bt_arena *arena, batten_bytes text) {
    char *copy = arena_take(arena, text.size + 1);
    if (!copy) return NULL;
    bt_copy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

void bt_arena_free(bt_arena *arena) {
    while (arena->newest) {
        struct bt_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
