#include "ipc/write.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "codec/checksum.h"

enum { PARALLEL_MIN_SIZE = 128 << 10, WIDEST_ENTRY_ALIGNMENT = 16 };

static _Alignas(int64_t) const uint8_t zeros[BT_IPC_BODY_ALIGNMENT];

/* A message's fields, flattened. */
typedef struct draft {
    const bt_ipc_output *output;
    bt_vec nodes, variadic_counts;
    bt_vec buffers; /* bt_buffer */
    uint64_t plain_size;
} draft;

static batten_status add_buffer(draft *body, const bt_buffer *buffer, batten_error *err) {
    bt_vec_append(&body->buffers, buffer, sizeof *buffer);
    BT_TRY(bt_vec_check(&body->buffers, err));
    bt_retain(buffer->owner);
    body->plain_size += buffer->size;
    return BATTEN_OK;
}

static batten_status add_indices(draft *body, const bt_ipc_field *field, const batten_array *array,
                                 batten_error *err) {
    bt_buffer indices = {0};
    batten_status status =
        bt_ipc_send_dictionary(body->output, field->dictionary, array, &indices, err);
    if (status == BATTEN_OK) status = add_buffer(body, &indices, err);
    bt_buffer_release(&indices);
    if (status == BATTEN_LIMIT) bt_error_prefix(err, "field '%s'", field->schema->name);
    return status;
}

static batten_status add_buffers(draft *body, const bt_ipc_field *field, const batten_array *array,
                                 batten_error *err) {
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

static batten_status add_fields(draft *body, const bt_ipc_field *fields,
                                batten_array *const *arrays, size_t count, batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        const batten_array *array = arrays[i];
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
    bt_codec codec;
} compression;

/* Even a buffer that does not shrink is compressed: not every reader knows the way to say that
 * one was left plain, and both codecs store such bytes almost as they are. */
static batten_status compress_buffer(void *context, size_t index, batten_error *err) {
    const compression *task = (const compression *)context + index;
    bt_buffer *buffer = task->buffer, packed;
    if (buffer->size == 0) return BATTEN_OK;
    bt_codec codec = task->codec;
    uint8_t *bytes =
        bt_buffer_new(BT_IPC_PLAIN_SIZE_SIZE + bt_compress_bound(codec, buffer->size), &packed);
    if (!bytes) return bt_no_memory(err);
    bt_store_u64(bytes, buffer->size);
    size_t size = 0;
    batten_status status =
        bt_compress(codec, 0, bt_buffer_bytes(buffer), bytes + BT_IPC_PLAIN_SIZE_SIZE, &size, err);
    packed.size = BT_IPC_PLAIN_SIZE_SIZE + size;
    bt_buffer_release(buffer);
    *buffer = packed;
    return status;
}

static int largest_first(const void *a, const void *b) {
    size_t first = ((const compression *)a)->buffer->size;
    size_t second = ((const compression *)b)->buffer->size;
    return (first < second) - (first > second);
}

static batten_status compress_buffers(const draft *body, batten_error *err) {
    size_t count = BT_VEC_COUNT(&body->buffers, bt_buffer);
    compression *tasks = bt_alloc_zeroed(count, sizeof *tasks);
    if (!tasks) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (compression){BT_VEC_ITEMS(&body->buffers, bt_buffer) + i, body->output->codec};
    }
    qsort(tasks, count, sizeof *tasks, largest_first); /* So that the threads end together. */
    int threads = body->plain_size < PARALLEL_MIN_SIZE ? 1 : body->output->threads;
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
static uint64_t lay_out(const draft *body, bt_vec *parts, bt_vec *extents) {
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

static batten_status emit(const draft *body, bt_ipc_message message, bt_ipc_block *out,
                          batten_error *err) {
    bt_sink *sink = body->output->sink;
    size_t buffer_count = BT_VEC_COUNT(&body->buffers, bt_buffer);
    bt_vec parts = {0}, extents = {0}, digests = {0}, header = {0};
    bt_vec_append_zeros(&parts, sizeof(batten_bytes)); /* The header's place. */
    message.body_size = lay_out(body, &parts, &extents);
    for (size_t i = 0; message.codec != BT_CODEC_NONE && i < buffer_count; i++) {
        bt_ipc_add_buffer_digest(bt_buffer_bytes(&BT_VEC_ITEMS(&body->buffers, bt_buffer)[i]),
                                 &digests);
    }
    batten_status status;
    BT_TRY_OR_DONE(parts.failed || extents.failed || digests.failed ? bt_no_memory(err)
                                                                    : BATTEN_OK);

    batten_bytes *items = BT_VEC_ITEMS(&parts, batten_bytes);
    size_t count = BT_VEC_COUNT(&parts, batten_bytes);
    message.nodes = (bt_flat_vector){body->nodes.data, body->nodes.size / BT_IPC_NODE_SIZE};
    message.buffers = (bt_flat_vector){extents.data, buffer_count};
    message.variadic_counts =
        (bt_flat_vector){body->variadic_counts.data, BT_VEC_COUNT(&body->variadic_counts, int64_t)};
    message.body_digest = bt_hash_parts(items + 1, count - 1, 0);
    message.buffer_digests = bt_vec_bytes(&digests);
    BT_TRY_OR_DONE(bt_ipc_write_batch_header(&message, sink->position, &header, err));
    items[0] = bt_vec_bytes(&header);
    *out = bt_ipc_block_of(&message, sink->position, header.size);
    status = bt_sink_write(sink, items, count, err);
done:
    bt_vec_free(&parts);
    bt_vec_free(&extents);
    bt_vec_free(&digests);
    bt_vec_free(&header);
    return status;
}

batten_status bt_ipc_write_message(const bt_ipc_output *output, bt_ipc_message message,
                                   const bt_ipc_columns *columns, batten_array *const *arrays,
                                   bt_ipc_block *out, batten_error *err) {
    draft body = {.output = output};
    message.codec = output->codec;
    batten_status status;
    BT_TRY_OR_DONE(add_fields(&body, columns->fields, arrays, columns->count, err));
    BT_TRY_OR_DONE(bt_vec_check(&body.nodes, err));
    BT_TRY_OR_DONE(bt_vec_check(&body.variadic_counts, err));
    if (output->codec != BT_CODEC_NONE) BT_TRY_OR_DONE(compress_buffers(&body, err));
    status = emit(&body, message, out, err);
done:
    for (size_t i = 0; i < BT_VEC_COUNT(&body.buffers, bt_buffer); i++) {
        bt_buffer_release(&BT_VEC_ITEMS(&body.buffers, bt_buffer)[i]);
    }
    bt_vec_free(&body.buffers);
    bt_vec_free(&body.nodes);
    bt_vec_free(&body.variadic_counts);
    return status;
}
