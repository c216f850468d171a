/* A growing run of bytes. It starts as {0}, and remembers a failed allocation, so a series of
 * appends needs one check at its end. */
#ifndef BT_BASE_VEC_H
#define BT_BASE_VEC_H

#include "base/buffer.h"

typedef struct bt_vec {
    uint8_t *data;
    size_t size; /* Lower it to drop bytes from the end. */
    size_t capacity;
    bool failed;
} bt_vec;

/* A vec that holds items of one type. */
#define BT_VEC_ITEMS(vec, type) ((type *)(void *)(vec)->data)
#define BT_VEC_COUNT(vec, type) ((vec)->size / sizeof(type))

/* Makes room for `more` bytes beyond the size; false on failure. */
bool bt_vec_reserve(bt_vec *vec, size_t more);

/* Adds `count` unset bytes and lends them until the vec next grows; NULL on failure. */
static inline uint8_t *bt_vec_extend(bt_vec *vec, size_t count) {
    if (count >= vec->capacity - vec->size && !bt_vec_reserve(vec, count)) return NULL;
    if (!vec->data) __builtin_unreachable();
    vec->size += count;
    return vec->data + vec->size - count;
}

static inline void bt_vec_append(bt_vec *vec, const void *bytes, size_t count) {
    uint8_t *end = bt_vec_extend(vec, count);
    if (end) bt_copy(end, bytes, count);
}

static inline void bt_vec_append_byte(bt_vec *vec, uint8_t byte) {
    bt_vec_append(vec, &byte, 1);
}

void bt_vec_append_zeros(bt_vec *vec, size_t count);
void bt_vec_printf(bt_vec *vec, const char *format, ...) BT_PRINTF(2, 3);

/* BATTEN_NO_MEMORY if any append failed. */
static inline batten_status bt_vec_check(const bt_vec *vec, batten_error *err) {
    return vec->failed ? bt_no_memory(err) : BATTEN_OK;
}

static inline batten_bytes bt_vec_bytes(const bt_vec *vec) {
    return (batten_bytes){vec->data, vec->size};
}

/* Each hands the bytes over and leaves the vec empty, on failure too. */
batten_status bt_vec_to_buffer(bt_vec *vec, bt_buffer *out, batten_error *err);
batten_status bt_vec_to_text(bt_vec *vec, char **out, batten_error *err);

void bt_vec_free(bt_vec *vec);

#endif
