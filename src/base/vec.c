#include "base/vec.h"

#include <stdarg.h>
#include <stdio.h>

bool bt_vec_reserve(bt_vec *vec, size_t more) {
    if (vec->failed) return false;
    if (more < vec->capacity - vec->size) return true;
    size_t needed, capacity = 0;
    uint8_t *data = NULL;
    if (bt_add(vec->size, more, &needed) && needed < PTRDIFF_MAX) {
        capacity = BT_MAX(needed + 64, 2 * vec->capacity);
        data = bt_realloc(vec->data, capacity);
    }
    if (!data) {
        vec->failed = true;
        return false;
    }
    vec->data = data;
    vec->capacity = capacity;
    return true;
}

void bt_vec_append_zeros(bt_vec *vec, size_t count) {
    uint8_t *end = bt_vec_extend(vec, count);
    if (end) memset(end, 0, count);
}

void bt_vec_printf(bt_vec *vec, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0) vec->failed = true;
    if (!bt_vec_reserve(vec, (size_t)size + 1)) return;
    va_start(arguments, format);
    (void)vsnprintf((char *)vec->data + vec->size, (size_t)size + 1, format, arguments);
    va_end(arguments);
    vec->size += (size_t)size;
}

batten_status bt_vec_to_buffer(bt_vec *vec, bt_buffer *out, batten_error *err) {
    *out = (bt_buffer){0};
    if (!bt_vec_reserve(vec, 0)) {
        bt_vec_free(vec);
        return bt_no_memory(err);
    }
    bt_vec taken = *vec;
    *vec = (bt_vec){0};
    return bt_buffer_adopt(bt_vec_bytes(&taken), bt_free, taken.data, out, err);
}

batten_status bt_vec_to_text(bt_vec *vec, char **out, batten_error *err) {
    *out = NULL;
    bt_vec_append_byte(vec, 0);
    if (vec->failed) {
        bt_vec_free(vec);
        return bt_no_memory(err);
    }
    *out = (char *)vec->data;
    *vec = (bt_vec){0};
    return BATTEN_OK;
}

void bt_vec_free(bt_vec *vec) {
    bt_free(vec->data);
    *vec = (bt_vec){0};
}
