#include "array/stream.h"

#include <errno.h>

#include "array/array_abi.h"

typedef struct producer {
    const batten_schema *schema;
    bt_stream_producer next;
    void *state;
    void (*end)(void *state);
    batten_error error;
} producer;

static int errno_for(batten_status status, const batten_error *error) {
    switch (status) {
    case BATTEN_OK: return 0;
    case BATTEN_NO_MEMORY: return ENOMEM;
    case BATTEN_IO: return error->system_errno ? error->system_errno : EIO;
    case BATTEN_UNSUPPORTED: return ENOSYS;
    case BATTEN_INTERRUPTED: return EINTR;
    default: return EINVAL;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    producer *from = stream->private_data;
    return errno_for(batten_schema_export(from->schema, out, &from->error), &from->error);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    producer *from = stream->private_data;
    *out = (struct ArrowArray){0};
    batten_array *array = NULL;
    batten_status status = from->next(from->state, &array, &from->error);
    if (status == BATTEN_OK && array) status = batten_array_export(array, out, &from->error);
    bt_release(array);
    return errno_for(status, &from->error);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((producer *)stream->private_data)->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    producer *from = stream->private_data;
    if (from->end) from->end(from->state);
    bt_release(from->schema);
    bt_free(from);
    stream->release = NULL;
}

batten_status bt_stream_export(const batten_schema *schema, bt_stream_producer next, void *state,
                               void (*end)(void *state), struct ArrowArrayStream *out,
                               batten_error *err) {
    *out = (struct ArrowArrayStream){0};
    producer *from = bt_alloc(sizeof *from);
    if (!from) {
        if (end) end(state);
        return bt_no_memory(err);
    }
    *from = (producer){bt_retain(schema), next, state, end};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, from};
    return BATTEN_OK;
}

static producer *own_producer(const struct ArrowArrayStream *stream) {
    return stream->get_next == get_next ? stream->private_data : NULL;
}

static batten_status check_foreign(struct ArrowArrayStream *stream, int code, batten_error *err) {
    if (code == 0) return BATTEN_OK;
    const char *cause = stream->get_last_error(stream);
    batten_status status = code == ENOMEM ? BATTEN_NO_MEMORY : BATTEN_INVALID;
    return bt_fail(err, status, "the Arrow stream failed: %s", cause ? cause : strerror(code));
}

batten_status bt_stream_schema(struct ArrowArrayStream *stream, batten_schema **out,
                               batten_error *err) {
    *out = NULL;
    if (!stream->release) return bt_fail(err, BATTEN_INVALID, "the Arrow stream is released");
    if (own_producer(stream)) {
        *out = bt_retain(own_producer(stream)->schema);
        return BATTEN_OK;
    }
    struct ArrowSchema schema = {0};
    BT_TRY(check_foreign(stream, stream->get_schema(stream, &schema), err));
    batten_status status = batten_schema_import(&schema, out, err);
    if (schema.release) schema.release(&schema);
    return status;
}

batten_status bt_stream_next(struct ArrowArrayStream *stream, const batten_schema *schema,
                             batten_array **out, batten_error *err) {
    return bt_stream_next_in_parallel(stream, schema, 1, out, err);
}

batten_status bt_stream_next_in_parallel(struct ArrowArrayStream *stream,
                                         const batten_schema *schema, int threads,
                                         batten_array **out, batten_error *err) {
    *out = NULL;
    producer *from = own_producer(stream);
    if (from) return from->next(from->state, out, err);
    struct ArrowArray array = {0};
    BT_TRY(check_foreign(stream, stream->get_next(stream, &array), err));
    return array.release ? bt_array_import(schema, &array, threads, out, err) : BATTEN_OK;
}

void bt_stream_release(struct ArrowArrayStream *stream) {
    if (stream && stream->release) stream->release(stream);
}
