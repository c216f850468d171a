#include "ipc/load.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "codec/decompress.h"

enum { PARALLEL_MIN_SIZE = 128 << 10 };

typedef struct loader {
    const bt_ipc_body *body;
    bt_ipc_buffer *buffers;
} loader;

static size_t entry_width(const bt_ipc_buffer *buffer) {
    const batten_schema *schema = buffer->field->schema;
    if (buffer->role == BT_IPC_OFFSETS) return bt_offset_width(schema);
    if (buffer->role != BT_IPC_VALUES || schema->type == BATTEN_TYPE_FIXED_BINARY) return 1;
    switch (bt_layout_of(schema)) {
    case BT_LAYOUT_FIXED:
    case BT_LAYOUT_DICTIONARY: return bt_value_width(schema);
    case BT_LAYOUT_VIEWS: return BT_VIEW_SIZE;
    case BT_LAYOUT_LIST_VIEW: return bt_offset_width(schema);
    default: return 1;
    }
}

static size_t alignment_of(const bt_ipc_buffer *buffer) {
    return BT_MIN(entry_width(buffer), BT_IPC_ALIGNMENT);
}

static void reverse(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size / 2; i++) {
        uint8_t kept = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = kept;
    }
}

static void swap_entry(const batten_schema *schema, uint8_t *entry, size_t width) {
    if (bt_layout_of(schema) == BT_LAYOUT_VIEWS) {
        reverse(entry, 4);
        if (bt_load_i32(entry) <= BT_VIEW_INLINE_MAX) return;
        reverse(entry + 8, 4);
        reverse(entry + 12, 4);
    } else if (schema->type == BATTEN_TYPE_INTERVAL_DAY_TIME ||
               schema->type == BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO) {
        reverse(entry, 4);
        reverse(entry + 4, 4);
        reverse(entry + 8, width - 8);
    } else {
        reverse(entry, width);
    }
}

static batten_status swap_buffer(bt_ipc_buffer *buffer, batten_error *err) {
    size_t width = entry_width(buffer), size = buffer->bytes.size;
    if (width == 1 || size == 0) return BATTEN_OK;
    bt_buffer swapped;
    uint8_t *bytes = bt_buffer_new(size, &swapped);
    if (!bytes) return bt_no_memory(err);
    memcpy(bytes, buffer->bytes.data, size);
    for (size_t at = 0; at + width <= size; at += width) {
        swap_entry(buffer->field->schema, bytes + at, width);
    }
    bt_buffer_release(&buffer->bytes);
    buffer->bytes = swapped;
    return BATTEN_OK;
}

static batten_bytes packed_bytes(const bt_ipc_buffer *buffer) {
    return (batten_bytes){buffer->bytes.data + BT_IPC_PLAIN_SIZE_SIZE,
                          buffer->bytes.size - BT_IPC_PLAIN_SIZE_SIZE};
}

static batten_status decompress_buffer(const bt_ipc_body *body, bt_ipc_buffer *buffer,
                                       batten_error *err) {
    if (body->call->options.checksums != BATTEN_CHECKSUMS_NEVER) {
        BT_TRY(bt_ipc_check_buffer(body->message, buffer->index, bt_buffer_bytes(&buffer->bytes),
                                   err));
    }
    int64_t size = bt_load_i64(buffer->bytes.data);
    batten_bytes packed = packed_bytes(buffer);
    bt_buffer plain = {0};
    batten_status status = BATTEN_OK;
    if (size == BT_IPC_NOT_COMPRESSED) {
        plain = bt_buffer_slice(&buffer->bytes, BT_IPC_PLAIN_SIZE_SIZE, packed.size);
    } else if (size > 0) {
        uint8_t *bytes = bt_buffer_new((size_t)size, &plain);
        if (!bytes) return bt_no_memory(err);
        status = bt_decompress(body->message->codec, packed, bytes, (size_t)size, err);
    }
    bt_buffer_release(&buffer->bytes);
    buffer->bytes = plain;
    return status;
}

static batten_status convert_buffer(void *context, size_t index, batten_error *err) {
    const loader *load = context;
    bt_ipc_buffer *buffer = &load->buffers[index];
    if (buffer->bytes.size == 0) return BATTEN_OK;
    batten_status status = BATTEN_OK;
    if (load->body->message->codec != BT_CODEC_NONE)
        status = decompress_buffer(load->body, buffer, err);
    if (status == BATTEN_OK && load->body->layout->is_big_endian) status = swap_buffer(buffer, err);
    if (status == BATTEN_OK) status = bt_buffer_align(&buffer->bytes, alignment_of(buffer), err);
    if (status != BATTEN_OK) bt_error_prefix(err, "field '%s'", buffer->field->schema->name);
    return status;
}

/* How many bytes converting the buffer will produce; 0 if it can stay as it is. */
static batten_status converted_size(const bt_ipc_body *body, const bt_ipc_buffer *buffer,
                                    uint64_t *out, batten_error *err) {
    bt_codec codec = body->message->codec;
    *out = buffer->bytes.size;
    if (codec == BT_CODEC_NONE || buffer->bytes.size == 0) {
        bool is_aligned = (uintptr_t)buffer->bytes.data % alignment_of(buffer) == 0;
        if (is_aligned && !body->layout->is_big_endian) *out = 0;
        return BATTEN_OK;
    }
    if (buffer->bytes.size >= BT_IPC_PLAIN_SIZE_SIZE) {
        int64_t size = bt_load_i64(buffer->bytes.data);
        if (size == BT_IPC_NOT_COMPRESSED || size == 0) return BATTEN_OK;
        *out = (uint64_t)size;
        if (size > 0 && bt_codec_can_expand(codec, packed_bytes(buffer).size, *out))
            return BATTEN_OK;
    }
    return bt_corrupt(err, "field '%s': a compressed buffer claims an impossible size",
                      buffer->field->schema->name);
}

static batten_status count_decoded(bt_ipc_call *call, uint64_t size, batten_error *err) {
    uint64_t limit = call->options.max_decoded_bytes;
    if (size == 0 || bt_fits(atomic_fetch_add(&call->decoded_size, size), size, limit)) {
        return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_LIMIT,
                   "this call would decode more than the limit of %" PRIu64 " bytes", limit);
}

batten_status bt_ipc_load(bt_ipc_body *body, bt_ipc_selection *selection, batten_error *err) {
    bt_ipc_buffer *buffers = BT_VEC_ITEMS(&selection->buffers, bt_ipc_buffer);
    size_t count = BT_VEC_COUNT(&selection->buffers, bt_ipc_buffer);
    BT_TRY(bt_ipc_body_fetch(body, selection, err));
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t size;
        BT_TRY(converted_size(body, &buffers[i], &size, err));
        BT_TRY(count_decoded(body->call, size, err));
        total += size;
    }
    if (total == 0) return BATTEN_OK;
    body->copied_size += total;
    loader load = {body, buffers};
    int threads = total < PARALLEL_MIN_SIZE ? 1 : body->call->options.threads;
    return bt_parallel_for(threads, count, convert_buffer, &load, err);
}
