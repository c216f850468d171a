/* Reading a stream that can only be read onwards. */
#include <errno.h>
#include <inttypes.h>

#include "array/stream.h"
#include "array/take.h"
#include "array/trim.h"
#include "base/interrupt.h"
#include "batten/stream.h"
#include "ipc/decode.h"

/* Memory is allocated as bytes arrive, since the size that a header claims may be false. */
enum { FIRST_READ = 64 << 10 };

typedef struct pipe_reader {
    batten_stream_input read;
    void *context;
    uint64_t position;
    bool has_ended;
    bt_ipc_layout *layout;
    bt_array_list *dictionaries; /* For each, its first values and then its deltas. */
    bt_vec header;
} pipe_reader;

/* Appends `size` bytes, or as many as there are. */
static batten_status receive_some(pipe_reader *pipe, uint64_t size, bt_vec *out,
                                  batten_error *err) {
    while (size > 0) {
        BT_TRY(bt_check_interrupt(err));
        size_t wanted = BT_MIN(size, BT_MAX(out->size, FIRST_READ)), done = 0;
        if (out->capacity - out->size <= 1 && !bt_vec_reserve(out, wanted))
            return bt_no_memory(err);
        wanted = BT_MIN(size, out->capacity - out->size - 1);
        int code = pipe->read(pipe->context, out->data + out->size, wanted, &done);
        if (code == EINTR) continue;
        if (code != 0) {
            bt_error_set(err, BATTEN_IO, "cannot read the stream: %s", strerror(code));
            if (err) err->system_errno = code;
            return BATTEN_IO;
        }
        if (done == 0) break;
        out->size += done;
        pipe->position += done;
        size -= done;
    }
    return BATTEN_OK;
}

static batten_status receive(pipe_reader *pipe, uint64_t size, bt_vec *out, batten_error *err) {
    uint64_t start = pipe->position;
    BT_TRY(receive_some(pipe, size, out, err));
    return pipe->position - start == size ? BATTEN_OK
                                          : bt_corrupt(err, "the stream is cut inside it");
}

static batten_status receive_header(pipe_reader *pipe, bt_ipc_message *out, batten_error *err) {
    bt_vec *header = &pipe->header;
    header->size = 0;
    BT_TRY(receive_some(pipe, 1, header, err));
    pipe->has_ended = header->size == 0;
    if (pipe->has_ended) return BATTEN_OK;
    bt_ipc_prefix prefix;
    while (!bt_ipc_prefix_read(bt_vec_bytes(header), &prefix)) {
        BT_TRY(receive(pipe, BT_IPC_OLD_PREFIX_SIZE - header->size % BT_IPC_OLD_PREFIX_SIZE, header,
                       err));
    }
    pipe->has_ended = prefix.metadata_size == 0;
    if (pipe->has_ended) return BATTEN_OK;
    if (prefix.metadata_size < 0) return bt_corrupt(err, "no message starts here");
    if ((uint64_t)prefix.metadata_size > bt_read_defaults().max_footer_bytes) {
        return bt_fail(err, BATTEN_LIMIT, "its header is larger than the limit for footers");
    }
    BT_TRY(receive(pipe, (uint64_t)prefix.metadata_size, header, err));
    return bt_ipc_header_parse(bt_vec_bytes(header), out, err);
}

static batten_status find_dictionary(void *context, size_t index, batten_array **out,
                                     batten_error *err) {
    bt_array_list *arrays = &((pipe_reader *)context)->dictionaries[index];
    *out = NULL;
    if (arrays->count == 0) return BATTEN_OK;
    if (arrays->count > 1) {
        batten_array *joined;
        BT_TRY(
            bt_array_concat(arrays->items[0]->schema, arrays->items, arrays->count, &joined, err));
        bt_array_list_free(arrays);
        BT_TRY(bt_array_list_push(arrays, joined, err));
    }
    *out = batten_array_retain(arrays->items[0]);
    return BATTEN_OK;
}

static batten_status update_dictionary(pipe_reader *pipe, bt_ipc_body *body, batten_error *err) {
    size_t index;
    batten_array *values;
    BT_TRY(bt_ipc_layout_find(pipe->layout, body->message->dictionary_id, &index, err));
    BT_TRY(bt_ipc_decode_dictionary(body, index, &values, err));
    if (!body->message->is_delta) bt_array_list_free(&pipe->dictionaries[index]);
    return bt_array_list_push(&pipe->dictionaries[index], values, err);
}

static batten_status decode_rows(bt_ipc_body *body, batten_array **out, batten_error *err) {
    batten_array *batch;
    bt_span all = {0, body->message->length};
    BT_TRY(bt_ipc_decode_batch(body, NULL, body->layout->schema, &batch, err));
    batten_status status = bt_ipc_validate_rows(batch, all, body->call->options.threads, err);
    if (status == BATTEN_OK) status = bt_array_trim_keeping_shared(batch, all, out, err);
    batten_array_release(batch);
    return status;
}

/* Sets `*out` only if the message is a record batch. */
static batten_status receive_message(pipe_reader *pipe, batten_array **out, batten_error *err) {
    bt_ipc_message message;
    BT_TRY(receive_header(pipe, &message, err));
    if (pipe->has_ended) return BATTEN_OK;
    if (message.kind == BT_IPC_SCHEMA) return bt_corrupt(err, "it is a second schema");
    bt_ipc_call call = {.options = bt_read_defaults()};
    bt_ipc_body body = {.call = &call,
                        .layout = pipe->layout,
                        .message = &message,
                        .find_dictionary = find_dictionary,
                        .context = pipe};
    bt_vec bytes = {0};
    batten_status status;
    BT_TRY_OR_DONE(receive(pipe, message.body_size, &bytes, err));
    BT_TRY_OR_DONE(bt_vec_to_buffer(&bytes, &body.bytes, err));
    BT_TRY_OR_DONE(bt_ipc_check_body(&message, bt_buffer_bytes(&body.bytes), err));
    status = message.kind == BT_IPC_RECORD_BATCH ? decode_rows(&body, out, err)
                                                 : update_dictionary(pipe, &body, err);
done:
    bt_vec_free(&bytes);
    bt_buffer_release(&body.bytes);
    return status;
}

static batten_status next_batch(void *state, batten_array **out, batten_error *err) {
    pipe_reader *pipe = state;
    *out = NULL;
    while (!*out && !pipe->has_ended) {
        uint64_t start = pipe->position;
        batten_status status = receive_message(pipe, out, err);
        if (bt_is_fault(status)) bt_error_prefix(err, "the message at byte %" PRIu64, start);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

static void end_pipe(void *state) {
    pipe_reader *pipe = state;
    for (size_t i = 0; pipe->dictionaries && i < pipe->layout->dictionary_count; i++) {
        bt_array_list_free(&pipe->dictionaries[i]);
    }
    bt_free(pipe->dictionaries);
    bt_release(pipe->layout);
    bt_vec_free(&pipe->header);
    bt_free(pipe);
}

static batten_status receive_schema(pipe_reader *pipe, batten_error *err) {
    bt_ipc_message message;
    bt_flat flat;
    BT_TRY(receive_header(pipe, &message, err));
    if (pipe->has_ended) return bt_corrupt(err, "the stream is empty");
    if (message.body_size > 0) return bt_corrupt(err, "the schema is missing");
    BT_TRY(bt_ipc_layout_read(bt_ipc_message_schema(&message, &flat), &pipe->layout, err));
    pipe->dictionaries = bt_alloc_zeroed(pipe->layout->dictionary_count, sizeof(bt_array_list));
    return pipe->dictionaries ? BATTEN_OK : bt_no_memory(err);
}

batten_status batten_stream_open(batten_stream_input read, void *context,
                                 struct ArrowArrayStream *out, batten_error *err) {
    *out = (struct ArrowArrayStream){0};
    pipe_reader *pipe = bt_alloc_zeroed(1, sizeof *pipe);
    if (!pipe) return bt_no_memory(err);
    *pipe = (pipe_reader){.read = read, .context = context};
    batten_status status = receive_schema(pipe, err);
    if (status == BATTEN_OK)
        return bt_stream_export(pipe->layout->schema, next_batch, pipe, end_pipe, out, err);
    if (bt_is_fault(status)) bt_error_prefix(err, "the schema message");
    end_pipe(pipe);
    return status;
}
