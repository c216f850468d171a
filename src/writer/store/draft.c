#include "writer/store/draft.h"

#include "base/interrupt.h"
#include "cast/widen.h"
#include "codec/file_hash.h"
#include "io/staged_write.h"
#include "ipc/encoder.h"

#define GATHER_SIZE (64 * BT_KIB)
/* The disk is asked to start on this many bytes at a time, and works while the next are encoded. */
#define SYNC_STEP (8 * BT_MIB)
/* Smaller than a huge page, for the reason that BT_STAGE_STEP gives. */
#define WRITE_STEP BT_MIB

enum { MAX_PARTS = 64 };

/* Writes what is waiting, and then `size` bytes of `parts` at the sink's position. Each write but
 * the last ends at a round offset, which lets the kernel cache it in one large block of memory. */
static batten_status write_out(bt_draft *draft, bt_parts parts, uint64_t size, batten_error *err) {
    BT_TRY(bt_vec_check(&draft->unwritten, err));
    batten_bytes taken[MAX_PARTS] = {bt_vec_bytes(&draft->unwritten)};
    uint64_t next = draft->sink.position, end = next + size;
    draft->unwritten.size = 0;
    for (uint64_t at = next - taken[0].size; at < end; at = next, taken[0].size = 0) {
        uint64_t stop = BT_MIN(bt_align_up(next + 1, WRITE_STEP), end);
        size_t used = 1;
        for (; next < stop && used < MAX_PARTS; next += taken[used++].size)
            taken[used] = bt_parts_take(&parts, stop - next);
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_file_write_parts(draft->file, at, taken, used, err));
        if (draft->settings->durability.syncs && next - draft->sync_from >= SYNC_STEP) {
            uint64_t whole_blocks = next - next % BT_BLOCK_SIZE;
            bt_file_start_sync(draft->file, draft->sync_from, whole_blocks - draft->sync_from);
            draft->sync_from = whole_blocks;
        }
    }
    return BATTEN_OK;
}

static batten_status drain(bt_draft *draft, batten_error *err) {
    return write_out(draft, (bt_parts){0}, 0, err);
}

static void hash_part(bt_draft *draft, batten_bytes part) {
    /* The header of staged bytes is about to be overwritten, so hashing them would be wasted. */
    draft->is_hash_stale |= part.size == BT_STAGE_STEP && draft->sink.overwrite;
    if (!draft->is_hash_stale) bt_sha256_update(&draft->hash, part.data, part.size);
}

static batten_status put(bt_sink *sink, const batten_bytes *parts, size_t count,
                         batten_error *err) {
    bt_draft *draft = sink->context;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (draft->settings->is_folder) hash_part(draft, parts[i]);
        size += parts[i].size;
    }
    if (draft->unwritten.size + size > GATHER_SIZE)
        return write_out(draft, (bt_parts){parts, parts + count}, size, err);
    for (size_t i = 0; i < count; i++)
        bt_vec_append(&draft->unwritten, parts[i].data, parts[i].size);
    return bt_vec_check(&draft->unwritten, err);
}

static batten_status overwrite(bt_sink *sink, uint64_t offset, batten_bytes bytes,
                               batten_error *err) {
    bt_draft *draft = sink->context;
    draft->is_hash_stale = draft->settings->is_folder;
    BT_TRY(drain(draft, err));
    return bt_file_write(draft->file, offset, bytes.data, bytes.size, err);
}

static batten_status open_with(bt_draft *draft, const bt_settings *settings, const bt_file *file,
                               bt_encoder *encoder, batten_error *err) {
    *draft = (bt_draft){settings, bt_retain(file), bt_retain(encoder), .sink = {put, draft}};
    if (!bt_is_object_store(file->filesystem)) draft->sink.overwrite = overwrite;
    return encoder->ops->write_header(encoder, &draft->sink, err);
}

batten_status bt_draft_open_for_edit(bt_draft *draft, const bt_settings *settings,
                                     const bt_file *file, const bt_reader *source,
                                     const batten_schema *schema, batten_bytes history,
                                     batten_error *err) {
    bt_encode_options options = settings->encoding;
    options.is_whole = true;
    options.history = history;
    bt_warn_of_lost_types(settings, schema);
    bt_encoder *encoder = NULL;
    if (source && source->format == settings->format)
        BT_TRY(bt_encoder_for_edit(source, schema, &options, false, &encoder, err));
    if (!encoder) BT_TRY(bt_encoder_new(settings->format, schema, &options, &encoder, err));
    batten_status status = open_with(draft, settings, file, encoder, err);
    bt_release(encoder);
    return status;
}

batten_status bt_draft_open(bt_draft *draft, const bt_settings *settings, const bt_file *file,
                            const batten_schema *schema, batten_error *err) {
    return bt_draft_open_for_edit(draft, settings, file, NULL, schema, (batten_bytes){0}, err);
}

batten_status bt_draft_write(void *context, batten_array *const *chunks, size_t count,
                             batten_error *err) {
    bt_draft *draft = context;
    return draft->encoder->ops->write_batch(draft->encoder, chunks, count, &draft->sink, err);
}

typedef struct copying {
    bt_draft *draft;
    bt_batcher *batcher;
    bool keeps_batches;
} copying;

static batten_status copy_rows(void *context, const batten_array *rows, bool ends_batch,
                               batten_error *err) {
    const copying *state = context;
    batten_array *converted;
    BT_TRY(bt_array_cast(rows, state->draft->encoder->schema, BT_EXACT, &converted, err));
    batten_status status = bt_batcher_add(state->batcher, converted, err);
    bt_release(converted);
    if (status == BATTEN_OK && ends_batch && state->keeps_batches)
        status = bt_batcher_flush(state->batcher, err);
    return status;
}

batten_status bt_draft_copy(bt_draft *draft, const bt_file *source, int64_t rows,
                            bt_batcher *batcher, batten_error *err) {
    bt_snapshot *snapshot;
    BT_TRY(bt_snapshot_open(source, &draft->settings->reading, &snapshot, err));
    bt_batcher own = bt_batcher_for(draft->settings->format, 0, false, bt_draft_write, draft);
    copying state = {draft, batcher ? batcher : &own, batcher == NULL};
    rows = BT_MIN(rows, bt_reader_rows(snapshot->reader));
    const bt_reader *reader = snapshot->reader;
    bt_span batches = {0, rows > 0 ? bt_reader_batch_of(reader, rows - 1) + 1 : 0};
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_inherit_footer_metadata(draft->encoder, reader, err));
    BT_TRY_OR_DONE(bt_ipc_inherit_batch_metadata(draft->encoder, reader, batches, false, err));
    if (draft->encoder->ops->inherit)
        BT_TRY_OR_DONE(draft->encoder->ops->inherit(draft->encoder, reader, batches, err));
    status = bt_reader_visit(reader, rows, copy_rows, &state, err);
done:
    bt_batcher_clear(&own);
    bt_release(snapshot);
    return status;
}

batten_status bt_draft_finish(bt_draft *draft, batten_error *err) {
    BT_TRY(bt_encoder_write_ending(draft->encoder, &draft->sink, err));
    BT_TRY(drain(draft, err));
    if (draft->encoder->has_dropped_metadata) {
        bt_warn(draft->settings,
                "the custom metadata of batches or files that were merged or cut is left out");
    }
    if (!draft->is_hash_stale) return BATTEN_OK;
    bt_sha256_free(&draft->hash);
    return bt_sha256_update_from_file(&draft->hash, draft->file, draft->sink.position, err);
}

void bt_draft_end(bt_draft *draft) {
    bt_release(draft->encoder);
    bt_release(draft->file);
    bt_sha256_free(&draft->hash);
    bt_vec_free(&draft->unwritten);
    *draft = (bt_draft){0};
}
