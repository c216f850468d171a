/* Checking what reading rows never looks at: a footer against its stream, and a stream's end. */
#include "ipc/inspect.h"

#include <inttypes.h>

#include "ipc/message.h"
#include "ipc/walk.h"

static batten_status compare_schemas(const batten_schema *footers, batten_bytes header,
                                     batten_error *err) {
    batten_schema *streams = NULL;
    bt_vec first = {0}, second = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_schema_decode(header, &streams, err));
    BT_TRY_OR_DONE(bt_ipc_schema_encode(streams, &first, err));
    BT_TRY_OR_DONE(bt_ipc_schema_encode(footers, &second, err));
    if (!bt_bytes_equal(bt_vec_bytes(&first), bt_vec_bytes(&second))) {
        status = bt_corrupt(err, "the footer's schema differs from this one");
    }
done:
    batten_schema_release(streams);
    bt_vec_free(&first);
    bt_vec_free(&second);
    return status;
}

static batten_status check_values(const bt_reader *reader, const bt_ipc_step *step,
                                  batten_error *err) {
    bt_buffer body;
    bt_extent extent = {(uint64_t)step->block.offset + step->header.size, step->message.body_size};
    BT_TRY(bt_source_get(reader->source, extent, &body, err));
    batten_status status = bt_ipc_check_body(&step->message, bt_buffer_bytes(&body), err);
    bt_buffer_release(&body);
    return status;
}

/* Only dictionaries may lie between the batches that the footer lists. */
static batten_status pass_dictionaries(const bt_reader *reader, bt_ipc_walker *walker, uint64_t *at,
                                       uint64_t end, batten_error *err) {
    while (*at != end) {
        bt_ipc_step step;
        BT_TRY(bt_ipc_read_step(walker, *at, &step, err));
        if (step.outcome != BT_IPC_WHOLE_MESSAGE || step.message.kind != BT_IPC_DICTIONARY_BATCH ||
            bt_ipc_block_end(step.block) > end) {
            return bt_corrupt(err, "the footer and the messages disagree on what lies here");
        }
        BT_TRY(check_values(reader, &step, err));
        *at = bt_ipc_block_end(step.block);
    }
    return BATTEN_OK;
}

static batten_status walk_file(const bt_ipc_reader *reader, bool is_live, bt_ipc_walker *walker,
                               uint64_t *at, batten_error *err) {
    const bt_reader *base = &reader->base;
    bt_ipc_step step;
    BT_TRY(bt_ipc_read_step(walker, *at, &step, err));
    if (step.outcome != BT_IPC_WHOLE_MESSAGE)
        return bt_corrupt(err, "the schema message is missing");
    BT_TRY(compare_schemas(base->schema, step.header, err));
    *at = bt_ipc_block_end(step.block);
    for (int64_t batch = 0; batch < base->batch_count; batch++) {
        bt_ipc_block block = bt_ipc_batch_block(reader, batch);
        BT_TRY(pass_dictionaries(base, walker, at, (uint64_t)block.offset, err));
        *at = bt_ipc_block_end(block);
    }
    /* A commit that is under way, or was, has switched the marker before the footer. */
    if (is_live) return BATTEN_OK;
    BT_TRY(pass_dictionaries(base, walker, at, base->source->size - BT_IPC_PREFIX_SIZE, err));
    BT_TRY(bt_ipc_read_step(walker, *at, &step, err));
    return step.outcome == BT_IPC_END ? BATTEN_OK : bt_corrupt(err, "the end marker is missing");
}

batten_status bt_ipc_check_footer(const bt_reader *reader, bool is_live, batten_error *err) {
    if (!bt_flat_has_identifier(bt_buffer_bytes(&reader->footer), BT_IPC_IDENTIFIER))
        return BATTEN_OK;
    bt_ipc_walker walker;
    uint64_t at = BT_IPC_MAGIC_SIZE;
    batten_status status =
        bt_ipc_walker_begin(&walker, reader->source->file, &reader->options, err);
    if (status == BATTEN_OK)
        status = walk_file((const bt_ipc_reader *)reader, is_live, &walker, &at, err);
    if (bt_is_fault(status)) bt_error_prefix(err, "byte %" PRIu64, at);
    bt_ipc_walker_end(&walker);
    return status;
}

static batten_status find_ending(const bt_ipc_reader *reader, bt_ipc_walker *walker,
                                 bt_ipc_ending *out, batten_error *err) {
    bt_ipc_step step;
    BT_TRY(bt_ipc_read_step(walker, reader->last_header.offset, &step, err));
    out->is_battens = step.message.has_checksum;
    uint64_t at = reader->base.source->size;
    BT_TRY(bt_ipc_read_stable_step(walker, at, &step, err));
    uint64_t size = BT_MAX(walker->file_size, at);
    out->has_marker = step.outcome != BT_IPC_CUT && size > at;
    if (step.outcome == BT_IPC_WHOLE_MESSAGE) at = size;
    if (step.outcome == BT_IPC_END) at = BT_MIN(at + walker->prefix_size, size);
    out->rest = (bt_extent){at, size - at};
    return BATTEN_OK;
}

static batten_status find_next_stream(bt_ipc_walker *walker, bt_ipc_ending *ending,
                                      batten_error *err) {
    ending->is_followed = false;
    if (!ending->has_marker || ending->rest.size == 0) return BATTEN_OK;
    bt_ipc_step step;
    batten_status status = bt_ipc_read_step(walker, ending->rest.offset, &step, err);
    ending->is_followed = status == BATTEN_OK && step.outcome == BT_IPC_WHOLE_MESSAGE &&
                          step.message.kind == BT_IPC_SCHEMA;
    return bt_is_fault(status) ? BATTEN_OK : status;
}

batten_status bt_ipc_stream_ending(const bt_reader *reader, bt_ipc_ending *out, batten_error *err) {
    bt_ipc_walker walker;
    batten_status status =
        bt_ipc_walker_begin(&walker, reader->source->file, &reader->options, err);
    if (status == BATTEN_OK) status = find_ending((const bt_ipc_reader *)reader, &walker, out, err);
    if (status == BATTEN_OK) status = find_next_stream(&walker, out, err);
    bt_ipc_walker_end(&walker);
    return status;
}
