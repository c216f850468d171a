#include "ipc/write.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "codec/checksum.h"
#include "codec/deferred.h"
#include "codec/hasher.h"
#include "io/staged_write.h"

enum { PARALLEL_MIN_SIZE = 128 << 10, WIDEST_ENTRY_ALIGNMENT = 16 };

static _Alignas(int64_t) const uint8_t zeros[BT_IPC_BODY_ALIGNMENT];

/* A batch's fields and buffers, in the depth-first order in which its message lists them. */
typedef struct flat_batch {
    const bt_ipc_output *output;
    bt_vec nodes, variadic_counts;
    bt_vec buffers; /* bt_buffer */
    uint64_t uncompressed_size;
} flat_batch;

static batten_status add_buffer(flat_batch *body, const bt_buffer *buffer, batten_error *err) {
    bt_vec_append(&body->buffers, buffer, sizeof *buffer);
    BT_TRY(bt_vec_check(&body->buffers, err));
    bt_retain(buffer->owner);
    body->uncompressed_size += buffer->size;
    return BATTEN_OK;
}

static batten_status add_indices(flat_batch *body, const bt_ipc_field *field,
                                 const batten_array *array, batten_error *err) {
    bt_buffer indices = {0};
    batten_status status =
        bt_ipc_send_dictionary(body->output, field->dictionary, array, &indices, err);
    if (status == BATTEN_OK) status = add_buffer(body, &indices, err);
    bt_buffer_release(&indices);
    if (status == BATTEN_LIMIT) bt_error_prefix(err, "field '%s'", field->schema->name);
    return status;
}

static batten_status add_buffers(flat_batch *body, const bt_ipc_field *field,
                                 const batten_array *array, batten_error *err) {
    const batten_schema *schema = field->schema;
    if (bt_is_union(schema->type)) {
        BT_TRY(add_buffer(body, &array->values, err));
        return bt_ipc_has_offsets(schema) ? add_buffer(body, &array->offsets, err) : BATTEN_OK;
    }
    if (bt_has_validity(schema)) BT_TRY(add_buffer(body, &array->validity, err));
    if (schema->type == BATTEN_TYPE_DICTIONARY) return add_indices(body, field, array, err);
    if (bt_ipc_has_offsets(schema)) {
        bt_buffer only_offset = {zeros, bt_offset_width(schema)};
        BT_TRY(add_buffer(body, array->length > 0 ? &array->offsets : &only_offset, err));
    }
    if (bt_ipc_has_values(schema)) BT_TRY(add_buffer(body, &array->values, err));
    if (bt_layout_of(schema) != BT_LAYOUT_VIEWS) return BATTEN_OK;
    int64_t block_count = (int64_t)array->block_count;
    bt_vec_append(&body->variadic_counts, &block_count, sizeof block_count);
    for (size_t i = 0; i < array->block_count; i++)
        BT_TRY(add_buffer(body, &array->blocks[i], err));
    return BATTEN_OK;
}

static batten_status add_fields(flat_batch *body, const bt_ipc_field *fields,
                                batten_array *const *arrays, size_t count, batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        const batten_array *array = arrays[i];
        BT_ASSERT(array->offset == 0);
        bool is_null_type = array->schema->type == BATTEN_TYPE_NULL;
        int64_t node[] = {array->length, is_null_type ? array->length : array->null_count};
        bt_vec_append(&body->nodes, node, sizeof node);
        BT_TRY(add_buffers(body, &fields[i], array, err));
        if (!fields[i].children) continue;
        BT_TRY(
            add_fields(body, fields[i].children, array->children, array->schema->child_count, err));
    }
    return BATTEN_OK;
}

typedef struct compression {
    bt_buffer *buffer;
    const bt_ipc_output *output;
} compression;

/* Even a buffer that does not shrink is compressed. The format can mark a buffer as uncompressed,
 * but not every reader knows that mark, and both codecs store such bytes almost as they are. */
static batten_status compress_buffer(void *context, size_t index, batten_error *err) {
    const compression *task = (const compression *)context + index;
    bt_buffer *buffer = task->buffer;
    if (buffer->size == 0) return BATTEN_OK;
    /* A codec reads its input more than once, and could write a broken frame if that changed. */
    bt_buffer copy;
    BT_TRY(bt_buffer_copy(bt_buffer_bytes(buffer), &copy, err));
    bt_buffer_release(buffer);
    bt_codec codec = task->output->codec;
    uint8_t *bytes =
        bt_buffer_new(BT_IPC_PLAIN_SIZE_SIZE + bt_compress_bound(codec, copy.size), buffer);
    batten_status status = bytes ? BATTEN_OK : bt_no_memory(err);
    if (bytes) {
        size_t size = 0;
        bt_store_u64(bytes, copy.size);
        status = bt_compress(codec, task->output->level, bt_buffer_bytes(&copy),
                             bytes + BT_IPC_PLAIN_SIZE_SIZE, &size, err);
        buffer->size = BT_IPC_PLAIN_SIZE_SIZE + size;
    }
    bt_buffer_release(&copy);
    return status;
}

static int largest_first(const void *a, const void *b) {
    size_t first = ((const compression *)a)->buffer->size;
    size_t second = ((const compression *)b)->buffer->size;
    return (first < second) - (first > second);
}

static batten_status compress_buffers(const flat_batch *body, batten_error *err) {
    size_t count = BT_VEC_COUNT(&body->buffers, bt_buffer);
    compression *tasks = bt_alloc_zeroed(count, sizeof *tasks);
    if (!tasks) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (compression){BT_VEC_ITEMS(&body->buffers, bt_buffer) + i, body->output};
    }
    qsort(tasks, count, sizeof *tasks, largest_first); /* So that the threads end together. */
    int threads = body->uncompressed_size < PARALLEL_MIN_SIZE ? 1 : body->output->threads;
    batten_status status = bt_parallel_for(threads, count, compress_buffer, tasks, err);
    bt_free(tasks);
    return status;
}

/* Small buffers are aligned only for their entries, which keeps a log of small records small. */
static uint64_t alignment_for(size_t size, bt_codec codec) {
    if (codec != BT_CODEC_NONE || size < WIDEST_ENTRY_ALIGNMENT) return BT_IPC_ALIGNMENT;
    return size < BT_IPC_BODY_ALIGNMENT ? WIDEST_ENTRY_ALIGNMENT : BT_IPC_BODY_ALIGNMENT;
}

static void add_part(bt_vec *parts, const uint8_t *data, size_t size) {
    batten_bytes part = {data, size};
    if (size > 0) bt_vec_append(parts, &part, sizeof part);
}

/* Lists the body's parts and its buffers' extents, and returns its size. */
static uint64_t lay_out(const flat_batch *body, bt_vec *parts, bt_vec *extents) {
    const bt_buffer *buffers = BT_VEC_ITEMS(&body->buffers, bt_buffer);
    uint64_t end = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&body->buffers, bt_buffer); i++) {
        size_t size = buffers[i].size;
        bt_extent extent = {bt_align_up(end, alignment_for(size, body->output->codec)), size};
        bt_vec_append(extents, &extent, sizeof extent);
        add_part(parts, zeros, extent.offset - end);
        add_part(parts, buffers[i].data, size);
        end = extent.offset + size;
    }
    add_part(parts, zeros, bt_align_up(end, BT_IPC_ALIGNMENT) - end);
    return bt_align_up(end, BT_IPC_ALIGNMENT);
}

/* A message whose body is laid out. */
typedef struct outgoing {
    bt_sink *sink;
    uint64_t offset;
    bt_ipc_message message;
    bt_vec header;
    batten_bytes *parts; /* The first is left free for the header, and the rest are the body. */
    size_t part_count;
    const bt_extent *extents; /* Of the buffers. */
    bt_vec *buffer_digests;
    int threads;
} outgoing;

/* Hashes a body as its bytes go by, and each of its large buffers along with it. */
typedef struct body_hasher {
    const outgoing *next;
    bt_hasher *body, *buffer;
    uint64_t position;
    size_t index; /* Of the first buffer that does not end before `position`. */
    bool failed;
} body_hasher;

/* Small buffers have their checksums already. One that fills half its body needs none, since its
 * reader checks the body. */
static bool needs_own_digest(bt_extent buffer, uint64_t body_size) {
    return buffer.size > BT_ALWAYS_CHECKED_SIZE && buffer.size < body_size / 2;
}

static void hash_copy(void *context, batten_bytes copy) {
    body_hasher *self = context;
    const bt_ipc_message *message = &self->next->message;
    bt_hasher_add(self->body, copy);
    uint64_t start = self->position, end = start + copy.size;
    self->position = end;
    for (; self->index < message->buffers.count; self->index++) {
        bt_extent buffer = self->next->extents[self->index];
        if (!needs_own_digest(buffer, message->body_size)) continue;
        if (buffer.offset >= end) return;
        if (!self->buffer) self->buffer = bt_hasher_new();
        self->failed |= !self->buffer;
        if (self->failed) return;
        uint64_t from = BT_MAX(buffer.offset, start), buffer_end = buffer.offset + buffer.size;
        bt_hasher_add(self->buffer,
                      (batten_bytes){copy.data + (from - start), BT_MIN(buffer_end, end) - from});
        if (buffer_end > end) return;
        bt_ipc_set_buffer_digest(self->next->buffer_digests, self->index,
                                 bt_hasher_finish(self->buffer));
        self->buffer = NULL;
    }
}

static batten_status make_header(outgoing *next, uint64_t body_digest, batten_error *err) {
    next->message.body_digest = body_digest;
    next->header.size = 0;
    BT_TRY(bt_ipc_write_batch_header(&next->message, next->offset, &next->header, err));
    next->parts[0] = bt_vec_bytes(&next->header);
    return BATTEN_OK;
}

/* For a body in memory of our own, which cannot change between being hashed and being written. */
static batten_status write_private_body(outgoing *next, batten_error *err) {
    BT_TRY(make_header(next, bt_hash_parts(next->parts + 1, next->part_count - 1, 0), err));
    return bt_sink_write(next->sink, next->parts, next->part_count, err);
}

static batten_status write_copied_body(outgoing *next, batten_error *err) {
    bt_buffer copy;
    uint8_t *end = bt_buffer_new(next->message.body_size, &copy);
    if (!end) return bt_no_memory(err);
    for (size_t i = 1; i < next->part_count; end += next->parts[i++].size) {
        memcpy(end, next->parts[i].data, next->parts[i].size);
    }
    for (size_t i = 0; i < next->message.buffers.count; i++) {
        bt_extent buffer = next->extents[i];
        if (!needs_own_digest(buffer, copy.size)) continue;
        bt_ipc_set_buffer_digest(next->buffer_digests, i,
                                 bt_hash(copy.data + buffer.offset, buffer.size, 0));
    }
    next->parts[1] = bt_buffer_bytes(&copy);
    next->part_count = 2;
    batten_status status = write_private_body(next, err);
    bt_buffer_release(&copy);
    return status;
}

/* The header gets its checksum after the body has been written. See io/staged_write.h. */
static batten_status write_staged_body(outgoing *next, batten_error *err) {
    BT_TRY(make_header(next, 0, err));
    BT_TRY(bt_sink_write(next->sink, next->parts, 1, err));
    body_hasher hasher = {next, bt_hasher_new()};
    if (!hasher.body) return bt_no_memory(err);
    batten_status status = bt_sink_write_staged(next->sink, next->parts + 1, next->part_count - 1,
                                                next->threads, hash_copy, &hasher, err);
    uint64_t digest = bt_hasher_finish(hasher.body);
    if (hasher.buffer) (void)bt_hasher_finish(hasher.buffer);
    BT_TRY(hasher.failed ? bt_no_memory(err) : status);
    BT_TRY(make_header(next, digest, err));
    return next->sink->overwrite(next->sink, next->offset, next->parts[0], err);
}

static batten_status write_header_and_body(outgoing *next, batten_error *err) {
    uint64_t size = next->message.body_size;
    if (size == 0 || next->message.codec != BT_CODEC_NONE) return write_private_body(next, err);
    bool is_staged = size > BT_STAGE_SIZE && next->sink->overwrite;
    return is_staged ? write_staged_body(next, err) : write_copied_body(next, err);
}

/* A reader checks a compressed buffer as it decompresses it, and a small body as a whole. In a
 * large uncompressed body, the buffers get checksums so that they can be checked without the rest.
 * Another thread may be changing the caller's arrays, so the small buffers are copied first, and
 * the large ones are hashed later, as they are written. */
static batten_status digest_buffers(flat_batch *body, bt_vec *digests, batten_error *err) {
    bool is_compressed = body->output->codec != BT_CODEC_NONE;
    size_t count = BT_VEC_COUNT(&body->buffers, bt_buffer);
    if (!is_compressed &&
        body->uncompressed_size + count * BT_IPC_BODY_ALIGNMENT <= BT_ALWAYS_CHECKED_SIZE)
        return BATTEN_OK;
    for (size_t i = 0; i < count; i++) {
        bt_buffer *buffer = &BT_VEC_ITEMS(&body->buffers, bt_buffer)[i];
        bool is_small = buffer->size > 0 && buffer->size <= BT_ALWAYS_CHECKED_SIZE;
        if (is_small && !is_compressed) {
            bt_buffer copy;
            BT_TRY(bt_buffer_copy(bt_buffer_bytes(buffer), &copy, err));
            bt_buffer_release(buffer);
            *buffer = copy;
        }
        batten_bytes stored = bt_buffer_bytes(buffer);
        bt_ipc_add_buffer_digest(is_small || is_compressed ? &stored : NULL, digests);
    }
    return bt_vec_check(digests, err);
}

static batten_status write_flat_batch(flat_batch *body, bt_ipc_message message, bt_ipc_block *out,
                                      batten_error *err) {
    bt_sink *sink = body->output->sink;
    size_t buffer_count = BT_VEC_COUNT(&body->buffers, bt_buffer);
    bt_vec parts = {0}, extents = {0}, digests = {0};
    batten_status status = digest_buffers(body, &digests, err);
    bt_vec_append_zeros(&parts, sizeof(batten_bytes)); /* The header's place. */
    message.body_size = lay_out(body, &parts, &extents);
    message.nodes = (bt_flat_vector){body->nodes.data, body->nodes.size / BT_IPC_NODE_SIZE};
    message.buffers = (bt_flat_vector){extents.data, buffer_count};
    message.variadic_counts =
        (bt_flat_vector){body->variadic_counts.data, BT_VEC_COUNT(&body->variadic_counts, int64_t)};
    message.buffer_digests = bt_vec_bytes(&digests);
    outgoing next = {sink,
                     sink->position,
                     message,
                     .parts = BT_VEC_ITEMS(&parts, batten_bytes),
                     .part_count = BT_VEC_COUNT(&parts, batten_bytes),
                     .extents = BT_VEC_ITEMS(&extents, bt_extent),
                     .buffer_digests = &digests,
                     .threads = body->output->threads};
    if (status == BATTEN_OK && (parts.failed || extents.failed)) status = bt_no_memory(err);
    if (status == BATTEN_OK) status = write_header_and_body(&next, err);
    if (status == BATTEN_OK) *out = bt_ipc_block_of(&message, next.offset, next.header.size);
    bt_vec_free(&parts);
    bt_vec_free(&extents);
    bt_vec_free(&digests);
    bt_vec_free(&next.header);
    return status;
}

batten_status bt_ipc_write_message(const bt_ipc_output *output, bt_ipc_message message,
                                   const bt_ipc_columns *columns, batten_array *const *arrays,
                                   bt_ipc_block *out, batten_error *err) {
    flat_batch body = {.output = output};
    message.codec = output->codec;
    batten_status status;
    BT_TRY_OR_DONE(add_fields(&body, columns->fields, arrays, columns->count, err));
    BT_TRY_OR_DONE(bt_vec_check(&body.nodes, err));
    BT_TRY_OR_DONE(bt_vec_check(&body.variadic_counts, err));
    if (output->codec != BT_CODEC_NONE) BT_TRY_OR_DONE(compress_buffers(&body, err));
    status = write_flat_batch(&body, message, out, err);
done:
    for (size_t i = 0; i < BT_VEC_COUNT(&body.buffers, bt_buffer); i++) {
        bt_buffer_release(&BT_VEC_ITEMS(&body.buffers, bt_buffer)[i]);
    }
    bt_vec_free(&body.buffers);
    bt_vec_free(&body.nodes);
    bt_vec_free(&body.variadic_counts);
    return status;
}
