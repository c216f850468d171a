#include "ipc/open_stream.h"

#include "codec/checksum.h"
#include "ipc/walk.h"

static void note_step(bt_ipc_reader *reader, const bt_ipc_step *step, uint64_t *end) {
    reader->last_header = (bt_extent){(uint64_t)step->block.offset, step->header.size};
    reader->last_header_hash = bt_hash(step->header.data, step->header.size, 0);
    *end = bt_ipc_block_end(step->block);
}

static batten_status read_schema(bt_ipc_reader *reader, bt_ipc_walker *walker, uint64_t *end,
                                 batten_error *err) {
    bt_ipc_step step;
    batten_status status = bt_ipc_read_stable_step(walker, 0, &step, err);
    if (status == BATTEN_OK && step.outcome != BT_IPC_WHOLE_MESSAGE) {
        return bt_corrupt(err, "the stream ends before its schema does");
    }
    bt_flat flat;
    if (status == BATTEN_OK) {
        status =
            bt_ipc_layout_read(bt_ipc_message_schema(&step.message, &flat), &reader->layout, err);
    }
    if (status != BATTEN_OK) {
        bt_error_prefix(err, "the schema message");
        return status;
    }
    reader->is_old = step.message.version != BT_IPC_V5 || walker->prefix_size != BT_IPC_PREFIX_SIZE;
    note_step(reader, &step, end);
    return BATTEN_OK;
}

/* Batten only ever extends a file, but other libraries overwrite one in place. */
static batten_status still_holds(bt_ipc_walker *walker, const bt_ipc_reader *previous, bool *out,
                                 batten_error *err) {
    bt_extent last = previous->last_header;
    batten_bytes header;
    BT_TRY(bt_ipc_peek(walker, last.offset, last.size, &header, err));
    *out = previous->base.source->size <= walker->file_size && header.size >= last.size &&
           bt_hash(header.data, last.size, 0) == previous->last_header_hash;
    return BATTEN_OK;
}

static batten_status inherit(bt_ipc_reader *reader, bt_ipc_walker *walker, const bt_reader *known,
                             uint64_t *end, batten_error *err) {
    if (!known || known->format != BATTEN_FORMAT_ARROW_STREAM ||
        !batten_schema_equals(known->schema, reader->layout->schema)) {
        return BATTEN_OK;
    }
    const bt_ipc_reader *previous = (const bt_ipc_reader *)known;
    bool holds;
    BT_TRY(still_holds(walker, previous, &holds, err));
    if (!holds || previous->layout->dictionary_count != reader->layout->dictionary_count)
        return BATTEN_OK;
    bt_vec_append(&reader->updates, previous->updates.data, previous->updates.size);
    BT_TRY(bt_vec_check(&reader->updates, err));
    bt_ipc_inherit_batches(reader, previous);
    reader->last_header = previous->last_header;
    reader->last_header_hash = previous->last_header_hash;
    *end = known->source->size;
    return BATTEN_OK;
}

/* Walks on to the end-of-stream marker, even if the file grows meanwhile. Stopping anywhere else
 * could show part of a commit. */
static batten_status read_messages(bt_ipc_reader *reader, bt_ipc_walker *walker, uint64_t *end,
                                   batten_error *err) {
    for (;;) {
        bt_ipc_step step;
        batten_status status = bt_ipc_read_stable_step(walker, *end, &step, err);
        if (status == BATTEN_OK && step.outcome != BT_IPC_WHOLE_MESSAGE) {
            reader->base.is_cut = step.outcome == BT_IPC_CUT;
            return BATTEN_OK;
        }
        if (status == BATTEN_OK) status = bt_ipc_add_step(reader, &step, err);
        BT_TRY(bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, reader->base.batch_count,
                                 (int64_t)*end, err));
        note_step(reader, &step, end);
    }
}

batten_status bt_ipc_open_stream(const bt_reader_input *input, bt_reader **out, batten_error *err) {
    *out = NULL;
    bt_ipc_reader *reader;
    BT_TRY(bt_ipc_reader_new(BATTEN_FORMAT_ARROW_STREAM, &input->options, &reader, err));
    bt_ipc_walker walker;
    uint64_t end = 0;
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_walker_begin(&walker, input->file, &input->options, err));
    BT_TRY_OR_DONE(read_schema(reader, &walker, &end, err));
    BT_TRY_OR_DONE(inherit(reader, &walker, input->previous, &end, err));
    BT_TRY_OR_DONE(read_messages(reader, &walker, &end, err));
    BT_TRY_OR_DONE(bt_ipc_reader_finish(reader, input->file, end, err));
    *out = bt_retain(reader);
done:
    bt_ipc_walker_end(&walker);
    bt_release(reader);
    return status;
}
