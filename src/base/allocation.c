#include "base/allocation.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "batten/config.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h> /* Its macros do nothing in other builds. */
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

#define HUGE_PAGE (2 * BT_MIB)
#define SMALLEST_KEPT (128 * BT_KIB)
#define MOST_NOT_OFFERED (32 * BT_MIB)
enum { ALIGNMENT = 64, MOST_KEPT = 128 };

/* Oldest first, and guarded by bt_lock(kept). */
static bt_allocation kept[MOST_KEPT];
static size_t kept_count;
static atomic_size_t kept_bytes;
static atomic_size_t reserved_bytes; /* The part of the budget that the cache's entries take. */

static size_t room(void) {
    size_t budget = batten_cache_bytes(), reserved = reserved_bytes;
    return budget - BT_MIN(budget, reserved);
}

static bt_allocation take_kept(size_t index) {
    BT_ASSERT(index < kept_count);
    bt_allocation allocation = kept[index];
    memmove(&kept[index], &kept[index + 1], (--kept_count - index) * sizeof *kept);
    kept_bytes -= allocation.capacity;
    return allocation;
}

/* The closest fit, if it wastes at most a quarter. */
static bool reuse(size_t size, bt_allocation *out) {
    bt_lock(kept);
    size_t best = kept_count, least = size + size / 4;
    for (size_t i = 0; i < kept_count; i++) {
        if (kept[i].capacity < size || kept[i].capacity > least) continue;
        best = i;
        least = kept[i].capacity;
    }
    bool is_found = best < kept_count;
    if (is_found) *out = take_kept(best);
    bt_unlock(kept);
    if (is_found) ASAN_UNPOISON_MEMORY_REGION(out->data, size);
    return is_found;
}

/* Frees the smallest kept allocation that covers `size`, or else as many as add up to it. */
static void free_kept(size_t size) {
    for (size_t freed = 0; freed < size;) {
        bt_lock(kept);
        size_t best = 0;
        for (size_t i = 1; i < kept_count; i++) {
            bool is_smaller = kept[i].capacity < kept[best].capacity;
            if (is_smaller ? kept[i].capacity >= size - freed
                           : kept[best].capacity < size - freed) {
                best = i;
            }
        }
        bt_allocation allocation = kept_count > 0 ? take_kept(best) : (bt_allocation){0};
        bt_unlock(kept);
        if (!allocation.start) return;
        bt_free(allocation.start);
        freed += allocation.capacity;
    }
}

static bool is_huge(size_t size) {
    return size >= HUGE_PAGE;
}

bool bt_allocation_new(size_t size, bt_allocation *out) {
    if (size >= SMALLEST_KEPT) {
        if (reuse(size, out)) return true;
        free_kept(size);
    }
    size_t alignment = is_huge(size) ? HUGE_PAGE : ALIGNMENT;
    uint8_t *memory = bt_alloc(size + alignment);
    if (!memory) return false;
    size_t skipped = bt_align_up((uintptr_t)memory, alignment) - (uintptr_t)memory;
    *out = (bt_allocation){memory, memory + skipped, size};
    ASAN_POISON_MEMORY_REGION(memory, skipped);
    ASAN_POISON_MEMORY_REGION(out->data + size, alignment - skipped);
#ifdef MADV_HUGEPAGE
    if (is_huge(size)) (void)madvise(out->data, size & ~(HUGE_PAGE - 1), MADV_HUGEPAGE);
#endif
    return true;
}

/* Lets the system take back kept memory if it runs short. That interrupts every core, and slows the
 * next use. So the newest allocations are spared, as a loop is about to use them again. Needs the
 * lock. */
static void offer_older_kept(void) {
#ifdef MADV_FREE
    size_t newer = 0;
    for (size_t i = kept_count; i-- > 0;) {
        bt_allocation *each = &kept[i];
        newer += each->capacity;
        if (newer <= MOST_NOT_OFFERED || each->is_offered || !is_huge(each->capacity)) continue;
        (void)madvise(each->data, each->capacity & ~(HUGE_PAGE - 1), MADV_FREE);
        each->is_offered = true;
    }
#endif
}

void bt_allocation_free(bt_allocation allocation) {
    size_t most = allocation.capacity < SMALLEST_KEPT ? 0 : room();
    if (most == 0 || allocation.capacity > most) {
        bt_free(allocation.start);
        return;
    }
    ASAN_POISON_MEMORY_REGION(allocation.data, allocation.capacity);
    allocation.is_offered = false;
    for (bool is_kept = false; !is_kept;) {
        bt_lock(kept);
        is_kept = kept_count < MOST_KEPT && kept_bytes + allocation.capacity <= most;
        void *oldest = is_kept ? NULL : take_kept(0).start;
        if (is_kept) {
            kept[kept_count++] = allocation;
            kept_bytes += allocation.capacity;
            offer_older_kept();
        }
        bt_unlock(kept);
        bt_free(oldest);
    }
}

void bt_allocation_leave_room(size_t bytes) {
    if (reserved_bytes != bytes) reserved_bytes = bytes;
    for (size_t most = room(); kept_bytes > most;) {
        bt_lock(kept);
        void *oldest = kept_count > 0 ? take_kept(0).start : NULL;
        bt_unlock(kept);
        bt_free(oldest);
    }
}
