#include "ipc/reader.h"

#include "codec/checksum.h"
#include "codec/deferred.h"
#include "ipc/describe.h"
#include "ipc/dictionaries.h"
#include "ipc/read.h"

static batten_status fingerprint(const bt_reader *base, int64_t batch, uint64_t *out, bool *has_one,
                                 batten_error *err) {
    const bt_ipc_reader *reader = (const bt_ipc_reader *)base;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    bt_buffer header;
    bt_ipc_message message;
    batten_status status =
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, false, &header, &message, err);
    *has_one = status == BATTEN_OK && message.has_checksum;
    *out = *has_one ? bt_ipc_message_digest(&message) : 0;
    bt_buffer_release(&header);
    for (size_t i = 0; *has_one && i < reader->layout->dictionary_count; i++) {
        const bt_ipc_update *update = bt_ipc_find_update(reader, i, batch);
        if (!update) continue;
        *has_one = update->has_total_digest;
        *out = bt_hash(out, sizeof *out, update->total_digest);
    }
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}

static batten_status terms(const bt_reader *base, int64_t batch, bt_vec *out, batten_error *err) {
    const bt_ipc_reader *reader = (const bt_ipc_reader *)base;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    bt_buffer header;
    bt_ipc_message message;
    batten_status status =
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, false, &header, &message, err);
    if (status == BATTEN_OK) bt_vec_append(out, message.lineage.data, message.lineage.size);
    bt_buffer_release(&header);
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}

/* The history is in the schema message. Another library's file need not even start with one. */
static batten_status history(const bt_reader *base, bt_vec *out, batten_error *err) {
    uint64_t start = base->format == BATTEN_FORMAT_ARROW ? BT_IPC_MAGIC_SIZE : 0;
    uint8_t prefix[BT_IPC_PREFIX_SIZE];
    if (!bt_fits(start, sizeof prefix, base->source->size)) return BATTEN_OK;
    BT_TRY(bt_file_read(base->source->file, start, prefix, sizeof prefix, err));
    int64_t size = BT_IPC_PREFIX_SIZE + (int64_t)bt_load_u32(prefix + sizeof(uint32_t));
    if (bt_load_u32(prefix) != BT_IPC_CONTINUATION || size > INT32_MAX ||
        !bt_fits(start, (uint64_t)size, base->source->size)) {
        return BATTEN_OK;
    }
    bt_buffer header;
    bt_ipc_message message;
    batten_error fault;
    bt_ipc_block block = {.offset = (int64_t)start, .header_size = (int32_t)size};
    batten_status status = bt_ipc_get_header((const bt_ipc_reader *)base, block, BT_IPC_SCHEMA,
                                             false, &header, &message, &fault);
    if (status == BATTEN_OK) bt_vec_append(out, message.lineage.data, message.lineage.size);
    bt_buffer_release(&header);
    return bt_is_fault(status) ? BATTEN_OK : bt_pass_on(status, &fault, err);
}

static batten_status extent(const bt_reader *base, int64_t batch, bt_extent *out,
                            batten_error *err) {
    (void)err;
    *out = bt_ipc_block_extent(bt_ipc_batch_block((const bt_ipc_reader *)base, batch));
    return BATTEN_OK;
}

static const bt_reader_ops ops = {
    .read = bt_ipc_read,
    .estimate_size = bt_ipc_estimate_size,
    .fingerprint = fingerprint,
    .terms = terms,
    .history = history,
    .extent = extent,
    .describe = bt_ipc_describe,
};

static void end_batch_memory(void *item) {
    bt_ipc_batch_memory *batch = item;
    bt_cache_drop(&batch->decoded);
    bt_free(batch->checked.buffers);
}

static void destroy_reader(void *object) {
    bt_ipc_reader *reader = object;
    bt_ipc_memory *memory = reader->memory;
    if (memory) {
        bt_sparse_array_free(&memory->batches, end_batch_memory);
        for (size_t i = 0; memory->generations && i < reader->layout->dictionary_count; i++) {
            batten_array_release(memory->generations[i].values);
        }
        bt_free(memory->generations);
        bt_free(memory);
    }
    bt_shared_vec_release(&reader->blocks);
    bt_vec_free(&reader->added_blocks);
    bt_vec_free(&reader->added_ends);
    bt_vec_free(&reader->updates);
    bt_release(reader->layout);
    bt_reader_end(&reader->base);
}

batten_status bt_ipc_reader_new(batten_format format, const bt_read_options *options,
                                bt_ipc_reader **out, batten_error *err) {
    bt_ipc_reader *reader = *out = bt_shared_new(sizeof *reader, destroy_reader);
    if (!reader) return bt_no_memory(err);
    reader->base = (bt_reader){.ops = &ops, .format = format, .options = *options};
    bt_vec_append_zeros(&reader->added_ends, sizeof(int64_t));
    if (!reader->added_ends.failed) return BATTEN_OK;
    bt_release(reader);
    *out = NULL;
    return bt_no_memory(err);
}

void bt_ipc_inherit_batches(bt_ipc_reader *reader, const bt_ipc_reader *previous) {
    BT_ASSERT(reader->base.batch_count == 0);
    reader->previous = previous;
    reader->added_ends.size = 0;
    reader->rows = previous->rows;
    reader->base.batch_count = previous->base.batch_count;
}

batten_status bt_ipc_add_batch(bt_ipc_reader *reader, bt_ipc_block block, int64_t rows,
                               batten_error *err) {
    int64_t end;
    if (!bt_add(reader->rows, rows, &end)) {
        return bt_corrupt(err, "the batches hold more rows than can be counted");
    }
    bt_vec_append(&reader->added_blocks, &block, sizeof block);
    bt_vec_append(&reader->added_ends, &end, sizeof end);
    BT_TRY(bt_vec_check(&reader->added_blocks, err));
    BT_TRY(bt_vec_check(&reader->added_ends, err));
    reader->rows = end;
    reader->base.batch_count++;
    return BATTEN_OK;
}

batten_status bt_ipc_add_update(bt_ipc_reader *reader, bt_ipc_block block,
                                const bt_ipc_message *message, batten_error *err) {
    bt_ipc_update update = {
        .order = BT_VEC_COUNT(&reader->updates, bt_ipc_update),
        .first_batch = reader->base.batch_count,
        .block = block,
        .is_delta = message->is_delta,
        .length = message->length,
        .has_digest = message->has_checksum,
        .digest = bt_ipc_message_digest(message),
    };
    BT_TRY(bt_ipc_layout_find(reader->layout, message->dictionary_id, &update.dictionary, err));
    bt_vec_append(&reader->updates, &update, sizeof update);
    return bt_vec_check(&reader->updates, err);
}

batten_status bt_ipc_reader_finish(bt_ipc_reader *reader, const bt_file *file, uint64_t data_end,
                                   batten_error *err) {
    BT_ASSERT(reader->layout && !reader->memory);
    bt_reader *base = &reader->base;
    base->schema = batten_schema_retain(reader->layout->schema);
    const bt_ipc_reader *previous = reader->previous;
    reader->previous = NULL;
    BT_TRY(
        bt_reader_number_rows(base, previous ? &previous->base : NULL, &reader->added_ends, err));
    BT_TRY(bt_shared_vec_continue(previous ? &previous->blocks : NULL, &reader->added_blocks,
                                  &reader->blocks, err));
    BT_TRY(bt_ipc_sort_updates(reader, err));

    bt_ipc_memory *memory = reader->memory = bt_alloc_zeroed(1, sizeof *memory);
    if (!memory) return bt_no_memory(err);
    memory->generations =
        bt_alloc_zeroed(reader->layout->dictionary_count, sizeof(bt_ipc_generation));
    if (!memory->generations) return bt_no_memory(err);
    BT_TRY(bt_sparse_array_init(&memory->batches, (size_t)base->batch_count,
                                sizeof(bt_ipc_batch_memory), err));
    BT_TRY(bt_source_new(file, data_end, &base->source, err));
    return bt_deferred_attach(base->source, err);
}
