#include "writer/store/draft.h"

#include "base/interrupt.h"
#include "cast/widen.h"
#include "codec/file_hash.h"
#include "io/staged_write.h"
#include "ipc/encoder.h"

#define GATHER_SIZE (64 * BT_KIB)
/* Large writes are made in steps of this size. The disk then works on one while the next is
 * encoded, and the caller can interrupt between two. */
#define WRITE_STEP (8 * BT_MIB)

static batten_status write_in_steps(bt_draft *draft, uint64_t at, batten_bytes bytes,
                                    batten_error *err) {
    while (bytes.size > 0) {
        size_t size = BT_MIN(bytes.size, WRITE_STEP);
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_file_write(draft->file, at, bt_bytes_take(&bytes, size), size, err));
        at += size;
        if (draft->settings->durability.syncs && at - draft->sync_from >= WRITE_STEP) {
            uint64_t end = at - at % BT_BLOCK_SIZE;
            bt_file_start_sync(draft->file, draft->sync_from, end - draft->sync_from);
            draft->sync_from = end;
        }
    }
    return BATTEN_OK;
}

/* Writes what is waiting, which ends at `end`. */
static batten_status drain(bt_draft *draft, uint64_t end, batten_error *err) {
    BT_TRY(bt_vec_check(&draft->unwritten, err));
    batten_bytes bytes = bt_vec_bytes(&draft->unwritten);
    draft->unwritten.size = 0;
    return write_in_steps(draft, end - bytes.size, bytes, err);
}

static void hash_part(bt_draft *draft, batten_bytes part) {
    /* The header of staged bytes is about to be overwritten, so hashing them would be wasted. */
    draft->is_hash_stale |= part.size == BT_STAGE_STEP && draft->sink.overwrite;
    if (!draft->is_hash_stale) bt_sha256_update(&draft->hash, part.data, part.size);
}

static batten_status put(bt_sink *sink, const batten_bytes *parts, size_t count,
                         batten_error *err) {
    bt_draft *draft = sink->context;
    uint64_t at = sink->position;
    for (const batten_bytes *part = parts; part < parts + count; at += part++->size) {
        if (draft->settings->is_folder) hash_part(draft, *part);
        if (draft->unwritten.size + part->size > GATHER_SIZE) BT_TRY(drain(draft, at, err));
        if (part->size > GATHER_SIZE) {
            BT_TRY(write_in_steps(draft, at, *part, err));
        } else {
            bt_vec_append(&draft->unwritten, part->data, part->size);
        }
    }
    return bt_vec_check(&draft->unwritten, err);
}

static batten_status overwrite(bt_sink *sink, uint64_t offset, batten_bytes bytes,
                               batten_error *err) {
    bt_draft *draft = sink->context;
    draft->is_hash_stale = draft->settings->is_folder;
    BT_TRY(drain(draft, sink->position, err));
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
    BT_TRY(drain(draft, draft->sink.position, err));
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
