/* Allocation, all of it through here so that tests can make any one allocation fail. */
#ifndef BT_BASE_MEMORY_H
#define BT_BASE_MEMORY_H

#include "batten/base.h"

/* These return NULL on failure or overflow, and never for a size of zero. */
void *bt_alloc(size_t size);
void *bt_alloc_zeroed(size_t count, size_t size);
void *bt_realloc(void *memory, size_t size);
char *bt_strdup(const char *text);
void bt_free(void *memory);

/* A zeroed object with a hidden atomic count of references, at first one. After the last release,
 * `destroy` (which may be NULL) ends what the object holds, and its memory is freed. */
void *bt_shared_new(size_t size, void (*destroy)(void *object));
/* Both accept NULL. */
void *bt_retain(const void *object);
void bt_release(const void *object);
/* Tells kinds of shared object apart, by the `destroy` that they were made with. */
bool bt_shared_ends_with(const void *object, void (*destroy)(void *object));

/* Many small allocations that end together. Starts as {0}. */
typedef struct bt_arena {
    struct bt_arena_block *newest;
} bt_arena;

/* Zeroed, and aligned for any type. */
void *bt_arena_alloc(bt_arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
char *bt_arena_text(bt_arena *arena, batten_bytes text);
void bt_arena_free(bt_arena *arena);

/* For tests: lets `count` allocations succeed and fails the next one; negative turns that off.
 * Returns whether the failure set by the previous call has happened. */
bool bt_fail_allocation_after(int64_t count);

#endif
