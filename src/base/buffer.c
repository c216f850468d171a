#include "base/buffer.h"

#include <sys/mman.h>

enum { ALIGNMENT = 64 };
#define HUGE_PAGE (2 * BT_MIB)

typedef struct adopted {
    void (*release)(void *context);
    void *context;
} adopted;

static void end_adopted(void *object) {
    adopted *owner = object;
    if (owner->release) owner->release(owner->context);
}

batten_status bt_buffer_adopt(batten_bytes bytes, void (*release)(void *context), void *context,
                              bt_buffer *out, batten_error *err) {
    *out = (bt_buffer){0};
    adopted *owner = bt_shared_new(sizeof *owner, end_adopted);
    if (!owner) {
        if (release) release(context);
        return bt_no_memory(err);
    }
    *owner = (adopted){release, context};
    *out = (bt_buffer){bytes.data, bytes.size, owner};
    return BATTEN_OK;
}

static uint8_t *aligned(uint8_t *memory, size_t alignment) {
    return memory + (bt_align_up((uintptr_t)memory, alignment) - (uintptr_t)memory);
}

/* Faulting in fresh memory costs more than decoding into it, unless the pages are huge. */
static void ask_for_huge_pages(uint8_t *data, size_t size) {
#ifdef MADV_HUGEPAGE
    (void)madvise(data, size & ~(HUGE_PAGE - 1), MADV_HUGEPAGE);
#else
    (void)data, (void)size;
#endif
}

void *bt_buffer_new(size_t size, bt_buffer *out) {
    *out = (bt_buffer){0};
    if (size > PTRDIFF_MAX) return NULL;
    size_t alignment = size >= 2 * HUGE_PAGE ? HUGE_PAGE : ALIGNMENT;
    uint8_t *memory = bt_alloc(size + alignment + BT_BUFFER_MARGIN);
    if (!memory) return NULL;
    uint8_t *data = aligned(memory, alignment);
    if (alignment == HUGE_PAGE) ask_for_huge_pages(data, size);
    batten_bytes bytes = {data, size};
    return bt_buffer_adopt(bytes, bt_free, memory, out, NULL) == BATTEN_OK ? data : NULL;
}

void *bt_buffer_new_zeroed(size_t size, bt_buffer *out) {
    void *data = bt_buffer_new(size, out);
    return data ? memset(data, 0, size) : NULL;
}

batten_status bt_buffer_copy(batten_bytes bytes, bt_buffer *out, batten_error *err) {
    void *data = bt_buffer_new(bytes.size, out);
    if (!data) return bt_no_memory(err);
    bt_copy(data, bytes.data, bytes.size);
    return BATTEN_OK;
}

batten_status bt_buffer_align(bt_buffer *buffer, size_t alignment, batten_error *err) {
    if ((uintptr_t)buffer->data % alignment == 0) return BATTEN_OK;
    bt_buffer copy;
    BT_TRY(bt_buffer_copy(bt_buffer_bytes(buffer), &copy, err));
    bt_buffer_release(buffer);
    *buffer = copy;
    return BATTEN_OK;
}
