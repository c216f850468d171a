#include "base/buffer.h"

#include "base/allocation.h"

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

static void end_allocation(void *object) {
    bt_allocation_free(*(bt_allocation *)object);
}

void *bt_buffer_new(size_t size, bt_buffer *out) {
    *out = (bt_buffer){0};
    if (size > PTRDIFF_MAX) return NULL;
    bt_allocation *allocation = bt_shared_new(sizeof *allocation, end_allocation);
    if (!allocation) return NULL;
    if (!bt_allocation_new(size + BT_BUFFER_MARGIN, allocation)) {
        bt_release(allocation);
        return NULL;
    }
    *out = (bt_buffer){allocation->data, size, allocation};
    return allocation->data;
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

bool bt_buffer_is_borrowed(const bt_buffer *buffer) {
    const void *owner = buffer->owner;
    if (!owner || bt_shared_ends_with(owner, end_allocation)) return false;
    return !bt_shared_ends_with(owner, end_adopted) || ((const adopted *)owner)->release != bt_free;
}

batten_status bt_buffer_align(bt_buffer *buffer, size_t alignment, batten_error *err) {
    if ((uintptr_t)buffer->data % alignment == 0) return BATTEN_OK;
    bt_buffer copy;
    BT_TRY(bt_buffer_copy(bt_buffer_bytes(buffer), &copy, err));
    bt_buffer_release(buffer);
    *buffer = copy;
    return BATTEN_OK;
}
