#include "commit/file/appender.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "codec/checksum.h"
#include "commit/file/slots.h"
#include "io/overlay.h"

/* After a write of this size the file can grow, and the commit can be interrupted. */
#define MAX_WRITE (32 * BT_MIB)
/* The disk can work on one write of a commit while the next is being copied. */
#define SYNC_STEP (512 * BT_KIB)

enum { MAX_PARTS = 64, MARKER_LENGTH_AT = 4 };

struct bt_appender {
    bt_file *file;
    bt_encoder *encoder;
    bt_encoder *replaced; /* The committed encoder while an Edit is open, and else NULL. */
    const bt_framing *framing;
    bt_durability *durability;
    bt_slots slots; /* Unused without a footer. */
    bt_totals committed;
    size_t marker_size; /* 0 without a marker. */
    bt_sink sink;
    /* The open commit's first bytes, which belong where the old marker is, and wait for the switch.
     */
    uint8_t held_back[BT_MARKER_SIZE];
    bool has_written;
};

static uint64_t commit_start(const bt_appender *appender) {
    return appender->committed.data_end - appender->marker_size;
}

static batten_status make_room(bt_appender *appender, uint64_t batches_end, batten_error *err) {
    if (!appender->framing->has_footer) return BATTEN_OK;
    return bt_slots_make_room(&appender->slots, &appender->committed,
                              batches_end + appender->marker_size, err);
}

static batten_status put(bt_sink *sink, const batten_bytes *parts, size_t count,
                         batten_error *err) {
    bt_appender *appender = sink->context;
    uint64_t at = sink->position, end = at;
    for (size_t i = 0; i < count; i++) end += parts[i].size;
    size_t limit = appender->durability->syncs ? SYNC_STEP : MAX_WRITE;
    bt_parts rest = {parts, parts + count};
    batten_bytes taken[MAX_PARTS];
    while (at < BT_MIN(end, appender->committed.data_end)) {
        batten_bytes first = bt_parts_take(&rest, appender->committed.data_end - at);
        bt_copy(appender->held_back + (at - commit_start(appender)), first.data, first.size);
        at += first.size;
    }
    while (at < end) {
        size_t used = 0, size = 0;
        while (at + size < end && used < MAX_PARTS && size < limit) {
            taken[used] = bt_parts_take(&rest, limit - size);
            size += taken[used++].size;
        }
        BT_TRY(make_room(appender, BT_MIN(end, at + MAX_WRITE), err));
        BT_TRY(bt_check_interrupt(err));
        appender->has_written = true;
        BT_TRY(bt_file_write_parts(appender->file, at, taken, used, err));
        /* The last write of the previous call is included, since no sync was started for it. The
         * block that the next write shares is left for later. */
        uint64_t from = BT_MAX(at - BT_MIN(at, SYNC_STEP), commit_start(appender));
        from -= from % BT_BLOCK_SIZE;
        at += size;
        if (size == SYNC_STEP && end - at >= SYNC_STEP / 2)
            bt_file_start_sync(appender->file, from, at - at % BT_BLOCK_SIZE - from);
    }
    return BATTEN_OK;
}

bt_encoder *bt_appender_encoder(const bt_appender *appender) {
    return appender->encoder;
}

bt_sink *bt_appender_sink(bt_appender *appender) {
    return &appender->sink;
}

bool bt_appender_has_open_commit(const bt_appender *appender) {
    return appender->replaced || appender->encoder->batch_count != appender->committed.batch_count;
}

void bt_appender_replace_encoder(bt_appender *appender, bt_encoder *encoder) {
    BT_ASSERT(appender->framing->has_footer && !appender->framing->has_marker);
    if (appender->replaced) {
        bt_release(appender->encoder);
    } else {
        appender->replaced = appender->encoder;
    }
    appender->encoder = bt_retain(encoder);
}

/* The totals once the encoder's batches, which end at the sink's position, are committed. */
static bt_totals next_totals(const bt_appender *appender) {
    const bt_encoder *encoder = appender->encoder;
    bt_totals known = appender->replaced ? (bt_totals){0} : appender->committed;
    bt_totals next = {encoder->batch_count, encoder->row_count, encoder->entries.size,
                      known.entries_crc, appender->sink.position + appender->marker_size};
    if (next.entries_size > known.entries_size) {
        next.entries_crc = bt_crc32(next.entries_crc, encoder->entries.data + known.entries_size,
                                    next.entries_size - known.entries_size);
    }
    return next;
}

static batten_status commit_edit(bt_appender *appender, batten_error *err) {
    bt_totals next = next_totals(appender);
    BT_TRY(bt_slots_replace(&appender->slots, appender->encoder, &next, err));
    bt_release(appender->replaced);
    appender->replaced = NULL;
    appender->committed = next;
    appender->has_written = false;
    return BATTEN_OK;
}

batten_status bt_appender_commit(bt_appender *appender, batten_error *err) {
    if (!bt_appender_has_open_commit(appender)) return BATTEN_OK;
    if (appender->replaced) return commit_edit(appender, err);
    const bt_framing *framing = appender->framing;
    bt_totals next = next_totals(appender);
    uint64_t footer_start = 0;
    BT_TRY(make_room(appender, appender->sink.position, err));
    BT_TRY(bt_file_write(appender->file, appender->sink.position, bt_marker, appender->marker_size,
                         err));
    if (framing->has_footer) BT_TRY(bt_slots_prepare(&appender->slots, &next, &footer_start, err));
    BT_TRY(bt_barrier(appender->durability, appender->file, err));
    if (framing->has_marker) {
        BT_TRY(bt_switch(appender->durability, appender->file,
                         commit_start(appender) + MARKER_LENGTH_AT,
                         appender->held_back + MARKER_LENGTH_AT, BT_LENGTH_SIZE, err));
    }
    if (framing->has_footer) BT_TRY(bt_slots_switch(&appender->slots, &next, footer_start, err));
    appender->committed = next;
    appender->has_written = false;
    return BATTEN_OK;
}

void bt_appender_rollback(bt_appender *appender) {
    if (appender->replaced) {
        bt_release(appender->encoder);
        appender->encoder = appender->replaced;
        appender->replaced = NULL;
    }
    bt_encoder *encoder = appender->encoder;
    encoder->batch_count = appender->committed.batch_count;
    encoder->row_count = appender->committed.row_count;
    encoder->entries.size = appender->committed.entries_size;
    encoder->entries.failed = false;
    appender->sink.position = commit_start(appender);
    if (appender->has_written && !appender->framing->has_footer &&
        !appender->durability->is_broken) {
        /* If this fails, the bytes behind the marker are harmless, and Close tries again. */
        appender->has_written =
            bt_file_truncate(appender->file, appender->committed.data_end, NULL) != BATTEN_OK;
    }
}

batten_status bt_appender_preview(const bt_appender *appender, bt_file **out, batten_error *err) {
    *out = NULL;
    uint64_t start = commit_start(appender), end = appender->sink.position;
    bt_vec ending = {0};
    bt_sink sink = bt_sink_to_vec(&ending);
    batten_status status = bt_encoder_write_ending(appender->encoder, &sink, err);
    bt_patch patches[] = {
        {start, {appender->held_back, end > start ? appender->marker_size : 0}},
        {end, bt_vec_bytes(&ending)},
    };
    if (status == BATTEN_OK)
        status = bt_file_overlay(appender->file, patches, 2, end + ending.size, out, err);
    bt_vec_free(&ending);
    return status;
}

batten_status bt_appender_close(bt_appender *appender, batten_error *err) {
    bt_appender_rollback(appender);
    if (appender->framing->has_footer)
        return bt_slots_close(&appender->slots, &appender->committed, err);
    return appender->has_written
               ? bt_file_truncate(appender->file, appender->committed.data_end, err)
               : BATTEN_OK;
}

/* A commit that died between its two switches has used the marker, but the footer is the authority.
 * Another library's stream may have none. */
static batten_status restore_marker(bt_appender *appender, bool always, batten_error *err) {
    uint8_t found[BT_MARKER_SIZE];
    size_t size;
    BT_TRY(
        bt_file_read_some(appender->file, commit_start(appender), found, sizeof found, &size, err));
    if (!always && size == sizeof found && memcmp(found, bt_marker, size) == 0) return BATTEN_OK;
    return bt_switch(appender->durability, appender->file, commit_start(appender), bt_marker,
                     sizeof found, err);
}

static batten_status resume_stream(bt_appender *appender, const bt_snapshot *snapshot,
                                   batten_error *err) {
    uint64_t size = snapshot->info.size;
    uint8_t last[BT_MARKER_SIZE];
    if (snapshot->reader->is_cut) {
        BT_TRY(bt_file_read(appender->file, size - sizeof last, last, sizeof last, err));
        if (memcmp(last, bt_marker, sizeof last) == 0) {
            return bt_corrupt(err,
                              "the message at byte %" PRIu64 " runs past the end-of-stream marker; "
                              "`batten recover` can salvage the whole batches",
                              commit_start(appender));
        }
    }
    BT_TRY(bt_barrier(appender->durability, appender->file, err));
    BT_TRY(restore_marker(appender, false, err));
    if (size <= appender->committed.data_end) return BATTEN_OK;
    return bt_file_truncate(appender->file, appender->committed.data_end, err);
}

static batten_status resume(bt_appender *appender, const bt_snapshot *snapshot, batten_error *err) {
    BT_TRY(bt_name_barrier(appender->durability, appender->file->filesystem, appender->file->path,
                           err));
    if (!appender->framing->has_footer) return resume_stream(appender, snapshot, err);
    appender->slots = (bt_slots){appender->file, appender->encoder, appender->durability};
    BT_TRY(bt_slots_resume(&appender->slots, &snapshot->tail, err));
    return appender->framing->has_marker ? restore_marker(appender, snapshot->is_live, err)
                                         : BATTEN_OK;
}

static void end_appender(void *object) {
    bt_appender *appender = object;
    bt_slots_free(&appender->slots);
    bt_release(appender->encoder);
    bt_release(appender->replaced);
    bt_release(appender->file);
}

batten_status bt_appender_resume(const bt_snapshot *snapshot, const bt_encode_options *options,
                                 bt_durability *durability, bt_appender **out, batten_error *err) {
    *out = NULL;
    bt_appender *appender = bt_shared_new(sizeof *appender, end_appender);
    if (!appender) return bt_no_memory(err);
    appender->file = bt_retain(snapshot->reader->source->file);
    appender->framing = bt_framing_of(snapshot->reader->format);
    appender->marker_size = appender->framing->has_marker ? BT_MARKER_SIZE : 0;
    appender->durability = durability;
    appender->sink = (bt_sink){put, appender, .overwrite = bt_sink_put_at};
    batten_status status;
    BT_TRY_OR_DONE(bt_encoder_resume(snapshot->reader, options, &appender->encoder,
                                     &appender->sink.position, err));
    if (!appender->encoder) goto done;
    appender->committed = next_totals(appender);
    BT_TRY_OR_DONE(resume(appender, snapshot, err));
    *out = bt_retain(appender);
done:
    bt_release(appender);
    return status;
}
