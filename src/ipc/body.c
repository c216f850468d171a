#include "ipc/body.h"

#include "codec/deferred.h"

/* A buffer may have no checksum of its own, as in files of version 0.1. So the whole body is
 * checked if it is at most this many times the size of the selected buffers. */
enum { MOST_MAPPED_EXCESS = 16, MOST_FETCHED_EXCESS = 2 };

/* Up to this size, a batch of small rows is checked even to read one of them. That covers the
 * batches that a log is merged into, and delays the first read by a millisecond or two. */
#define MOST_CHECKED_FOR_A_ROW (16 * BT_MIB)

typedef struct bt_ipc_checked_buffers {
    size_t count;
    atomic_bool has_passed[];
} bt_ipc_checked_buffers;

static batten_status fetch_buffers(bt_ipc_body *body, bt_ipc_buffer *buffers, size_t count,
                                   batten_error *err) {
    bt_extent *extents = bt_alloc_zeroed(count, sizeof *extents);
    bt_buffer *fetched = bt_alloc_zeroed(count, sizeof *fetched);
    batten_status status = extents && fetched ? BATTEN_OK : bt_no_memory(err);
    if (status != BATTEN_OK) goto done;
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        bt_extent extent = buffers[i].extent;
        if (extent.size > 0)
            extents[wanted++] = (bt_extent){body->offset + extent.offset, extent.size};
        body->copied_size += extent.size;
    }
    BT_TRY_OR_DONE(bt_source_get_many(body->source, extents, wanted, fetched, err));
    for (size_t i = 0, next = 0; i < count; i++) {
        if (buffers[i].extent.size > 0) buffers[i].bytes = fetched[next++];
    }
done:
    bt_free(extents);
    bt_free(fetched);
    return status;
}

static bool is_mapped(const bt_ipc_body *body) {
    return body->source->mapping.data != NULL;
}

/* Whether the read gives views of large arrays, whose check is deferred. */
static bool gives_large_views(const bt_ipc_body *body, uint64_t selected_size) {
    const bt_ipc_message *message = body->message;
    return is_mapped(body) && !body->is_wholly_read &&
           (message->body_size > MOST_CHECKED_FOR_A_ROW ||
            selected_size / BT_LARGE_ARRAY_SIZE >= (uint64_t)message->length);
}

static bool body_check_is_due(const bt_ipc_body *body, uint64_t selected_size) {
    uint64_t size = body->message->body_size;
    if (body->call->options.checksums == BATTEN_CHECKSUMS_ALWAYS) return true;
    if (body->message->codec != BT_CODEC_NONE) return false;
    if (size <= BT_ALWAYS_CHECKED_SIZE) return true;
    if (!is_mapped(body)) return !body->is_projected || size / MOST_FETCHED_EXCESS <= selected_size;
    return !gives_large_views(body, selected_size) && size / MOST_MAPPED_EXCESS <= selected_size;
}

/* `*out` is NULL unless the file is mapped: bytes that are fetched again must be checked again. */
static batten_status get_checked_buffers(const bt_ipc_body *body, bt_ipc_checked_buffers **out,
                                         batten_error *err) {
    *out = body->checked->buffers;
    if (*out || !is_mapped(body)) return BATTEN_OK;
    size_t count = body->message->buffers.count;
    bt_ipc_checked_buffers *made =
        bt_alloc_zeroed(1, sizeof *made + count * sizeof *made->has_passed);
    if (!made) return bt_no_memory(err);
    made->count = count;
    if (atomic_compare_exchange_strong(&body->checked->buffers, out, made)) {
        *out = made;
    } else {
        bt_free(made);
    }
    return BATTEN_OK;
}

static batten_status check_buffers(const bt_ipc_body *body, const bt_ipc_buffer *buffers,
                                   size_t count, bool skips_large, batten_error *err) {
    bt_ipc_checked_buffers *checked;
    BT_TRY(get_checked_buffers(body, &checked, err));
    for (const bt_ipc_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        atomic_bool *has_passed =
            checked && buffer->index < checked->count ? &checked->has_passed[buffer->index] : NULL;
        if (buffer->bytes.size == 0 || (has_passed && *has_passed)) continue;
        if (buffer->bytes.size > BT_ALWAYS_CHECKED_SIZE && skips_large) continue;
        batten_status status =
            bt_ipc_check_buffer(body->message, buffer->index, bt_buffer_bytes(&buffer->bytes), err);
        if (status != BATTEN_OK) {
            bt_error_prefix(err, "field '%s'", buffer->field->schema->name);
            return status;
        }
        if (has_passed) *has_passed = true;
    }
    return BATTEN_OK;
}

static void slice_buffers(const bt_ipc_body *body, bt_ipc_buffer *buffers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffers[i].bytes =
            bt_buffer_slice(&body->bytes, buffers[i].extent.offset, buffers[i].extent.size);
    }
}

batten_status bt_ipc_body_fetch(bt_ipc_body *body, bt_ipc_selection *selection, batten_error *err) {
    bt_ipc_buffer *buffers = BT_VEC_ITEMS(&selection->buffers, bt_ipc_buffer);
    size_t count = BT_VEC_COUNT(&selection->buffers, bt_ipc_buffer);
    if (!body->source) {
        slice_buffers(body, buffers, count);
        return BATTEN_OK;
    }
    const bt_ipc_message *message = body->message;
    bt_extent whole = {body->offset, message->body_size};
    bool needs_check = message->has_checksum && !(is_mapped(body) && body->checked->body) &&
                       body->call->options.checksums != BATTEN_CHECKSUMS_NEVER;
    bool checks_body = needs_check && body_check_is_due(body, selection->stored_size);
    if (is_mapped(body) || checks_body || !body->is_projected) {
        BT_TRY(bt_source_get(body->source, whole, &body->bytes, err));
        if (!is_mapped(body)) body->copied_size = whole.size;
        slice_buffers(body, buffers, count);
    } else if (selection->stored_size > 0) {
        BT_TRY(fetch_buffers(body, buffers, count, err));
    }
    if (checks_body) {
        BT_TRY(bt_ipc_check_body(message, bt_buffer_bytes(&body->bytes), err));
        body->checked->body = true;
    } else if (needs_check && message->codec == BT_CODEC_NONE) {
        BT_TRY(check_buffers(body, buffers, count, gives_large_views(body, selection->stored_size),
                             err));
        if (is_mapped(body))
            BT_TRY(bt_deferred_add(body->source, whole, bt_ipc_check_digest, message->body_digest,
                                   err));
    }
    return BATTEN_OK;
}
