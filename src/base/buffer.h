/* Bytes together with a reference to what keeps them alive: memory, a mapping, a caller's array. */
#ifndef BT_BASE_BUFFER_H
#define BT_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"

typedef struct bt_buffer {
    const uint8_t *data;
    size_t size;
    const void *owner; /* A shared object; NULL for static or borrowed bytes. */
} bt_buffer;

/* Kernels may read and write this far past the end of a buffer from bt_buffer_new(). */
enum { BT_BUFFER_MARGIN = 64 };

/* Unset bytes, aligned to 64, for the caller to fill before it shares them; NULL on failure. */
void *bt_buffer_new(size_t size, bt_buffer *out);
void *bt_buffer_new_zeroed(size_t size, bt_buffer *out);
batten_status bt_buffer_copy(batten_bytes bytes, bt_buffer *out, batten_error *err);

/* Wraps bytes that `release(context)` ends. That is called on failure too. */
batten_status bt_buffer_adopt(batten_bytes bytes, void (*release)(void *context), void *context,
                              bt_buffer *out, batten_error *err);

/* Whether the bytes are a mapped file's or a caller's, and so not the library's own memory. */
bool bt_buffer_is_borrowed(const bt_buffer *buffer);

/* Replaces `*buffer` with a copy if it is not aligned to `alignment`, a power of two up to 64. */
batten_status bt_buffer_align(bt_buffer *buffer, size_t alignment, batten_error *err);

/* A new reference to a range that the caller has checked. */
static inline bt_buffer bt_buffer_slice(const bt_buffer *buffer, size_t offset, size_t size) {
    return (bt_buffer){buffer->data ? buffer->data + offset : NULL, size, bt_retain(buffer->owner)};
}

static inline bt_buffer bt_buffer_retain(const bt_buffer *buffer) {
    return bt_buffer_slice(buffer, 0, buffer->size);
}

static inline void bt_buffer_release(bt_buffer *buffer) {
    bt_release(buffer->owner);
    *buffer = (bt_buffer){0};
}

static inline batten_bytes bt_buffer_bytes(const bt_buffer *buffer) {
    return (batten_bytes){buffer->data, buffer->size};
}

#endif
