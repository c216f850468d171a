#include "commit/file/slots.h"

#include <stdalign.h>

#include "codec/checksum.h"

#define MIN_GROWTH (64 * BT_KIB)
#define SMALL_COMMIT (32 * BT_KIB)
#define MOST_ZEROED_SLACK (256 * BT_KIB)
#define MAX_GROWTH BT_MAX_FREE_SPACE
/* Two of these and the free space must stay within reach of the trailer's 31-bit length. */
#define MAX_SLOT_SIZE (384 * BT_MIB)

enum {
    HEAD_GROWTH = 32, /* How much longer format_api/encoder.h allows a head to get. */
    MIN_FILLER_GAP = 64,
    /* A Grow makes room for at least this many commits of the current one's size. */
    COMMITS_PER_GROW = 32,
};

static const bt_framing *framing_of(const bt_slots *slots) {
    return bt_framing_of(slots->encoder->format);
}

static bool is_live(const bt_slots *slots) {
    return slots->descriptor.slot_size > 0;
}

static int slot_at(const bt_slots *slots, uint64_t footer_start) {
    return footer_start >= bt_slot_start(&slots->descriptor, 1);
}

/* Data stops a slot's size short of the slots: that is the room for Close's footer. */
static uint64_t data_limit(const bt_slots *slots) {
    uint64_t start = bt_slot_start(&slots->descriptor, 0);
    return start - BT_MIN(start, slots->descriptor.slot_size);
}

static uint64_t slot_size_needed(const bt_slots *slots) {
    const bt_encoder *encoder = slots->encoder;
    return slots->entries_at + encoder->entries.size + encoder->closing.size + MIN_FILLER_GAP;
}

/* The first write to a disk block makes the next sync update the filesystem's own records too,
 * which doubles the cost of a small commit. Writing zeros ahead pays that once for many commits. */
static batten_status write_zeros(const bt_slots *slots, uint64_t from, uint64_t end,
                                 batten_error *err) {
    static const uint8_t zeros[SMALL_COMMIT];
    for (; from < end; from += sizeof zeros) {
        BT_TRY(bt_file_write(slots->file, from, zeros, BT_MIN(end - from, sizeof zeros), err));
    }
    return BATTEN_OK;
}

static batten_status write_slot(bt_slots *slots, int slot, const bt_totals *totals,
                                uint64_t *footer_start, batten_error *err) {
    const bt_encoder *encoder = slots->encoder;
    bt_vec *head = &slots->scratch;
    head->size = 0;
    encoder->ops->footer_head(encoder, totals->batch_count, totals->row_count, head);
    if (head->failed) {
        bt_vec_free(head);
        return bt_no_memory(err);
    }
    uint64_t entries_at = bt_slot_start(&slots->descriptor, slot) + slots->entries_at;
    *footer_start = entries_at - head->size;

    bt_stamp stamp = {(uint32_t)head->size,
                      (uint32_t)totals->entries_size,
                      (uint32_t)encoder->closing.size,
                      totals->entries_crc,
                      totals->data_end,
                      slots->schema_crc};
    uint8_t stamp_bytes[BT_STAMP_SIZE], filler[BT_MAX_FILLER_SIZE];
    bt_stamp_fill(stamp_bytes, &stamp, bt_vec_bytes(head), bt_vec_bytes(&encoder->closing));
    batten_bytes front[] = {{stamp_bytes, sizeof stamp_bytes}, bt_vec_bytes(head)};
    BT_TRY(bt_file_write_parts(slots->file, *footer_start - BT_STAMP_SIZE, front, 2, err));

    size_t held = slots->entries_held[slot];
    batten_bytes back[] = {{0}, bt_vec_bytes(&encoder->closing), {filler, 0}};
    if (totals->entries_size > held)
        back[0] = (batten_bytes){encoder->entries.data + held, totals->entries_size - held};
    if (encoder->ops->footer_filler) {
        const bt_framing *framing = framing_of(slots);
        uint64_t terminator_at =
            slots->descriptor.file_size - bt_trailer_size(framing) - framing->terminator_size;
        uint64_t gap = terminator_at - (entries_at + totals->entries_size + encoder->closing.size);
        back[2].size = encoder->ops->footer_filler(encoder, gap, filler);
    }
    return bt_file_write_parts(slots->file, entries_at + held, back, BT_COUNT_OF(back), err);
}

/* A footer reaches a new block every few commits, so the idle slot gets zeros ahead as data does.
 */
static batten_status zero_slack(bt_slots *slots, int slot, batten_error *err) {
    uint64_t needed = slot_size_needed(slots);
    if (!slots->durability->syncs || needed <= slots->zeroed_size[slot]) return BATTEN_OK;
    uint64_t start = bt_slot_start(&slots->descriptor, slot);
    uint64_t ahead = needed + BT_MIN(slots->commit_count / 2 * BT_BLOCK_SIZE, MOST_ZEROED_SLACK);
    ahead = BT_MIN(ahead, slots->descriptor.slot_size);
    BT_TRY(write_zeros(slots, start + needed, start + ahead, err));
    slots->zeroed_size[slot] = ahead;
    return BATTEN_OK;
}

batten_status bt_slots_prepare(bt_slots *slots, const bt_totals *next, uint64_t *footer_start,
                               batten_error *err) {
    int idle = !slot_at(slots, slots->footer_start);
    slots->commit_count++;
    BT_TRY(zero_slack(slots, idle, err));
    return write_slot(slots, idle, next, footer_start, err);
}

static batten_status switch_to(bt_slots *slots, uint64_t footer_start, batten_error *err) {
    uint64_t size = slots->descriptor.file_size;
    uint8_t length[BT_LENGTH_SIZE];
    bt_store_u32(length, (uint32_t)bt_trailer_length(framing_of(slots), size, footer_start));
    slots->footer_start = footer_start;
    return bt_switch(slots->durability, slots->file, size - bt_trailer_size(framing_of(slots)),
                     length, sizeof length, err);
}

batten_status bt_slots_switch(bt_slots *slots, const bt_totals *next, uint64_t footer_start,
                              batten_error *err) {
    slots->entries_held[slot_at(slots, footer_start)] = next->entries_size;
    return switch_to(slots, footer_start, err);
}

static batten_status write_last_block(const bt_slots *slots, const bt_descriptor *descriptor,
                                      batten_error *err) {
    alignas(BT_BLOCK_SIZE) uint8_t block[BT_BLOCK_SIZE];
    bt_last_block_fill(block, framing_of(slots), descriptor, slots->footer_start);
    uint64_t offset = descriptor->file_size - BT_BLOCK_SIZE;
    /* A direct write waits for the disk, which only matters against a power cut. */
    return slots->durability->syncs ? bt_file_write_block(slots->file, offset, block, err)
                                    : bt_file_write(slots->file, offset, block, sizeof block, err);
}

/* The second half of a Grow, whose last block is durable. */
static batten_status move_footer(bt_slots *slots, const bt_totals *committed, batten_error *err) {
    uint64_t footer_start;
    slots->entries_held[0] = slots->entries_held[1] = 0;
    slots->zeroed_size[0] = slots->zeroed_size[1] = 0;
    BT_TRY(write_slot(slots, 0, committed, &footer_start, err));
    BT_TRY(bt_barrier(slots->durability, slots->file, err));
    return bt_slots_switch(slots, committed, footer_start, err);
}

static batten_status plan_growth(const bt_slots *slots, const bt_totals *committed,
                                 uint64_t data_end, bt_descriptor *out, batten_error *err) {
    uint64_t needed = slot_size_needed(slots), entries = slots->encoder->entries.size;
    if (needed > MAX_SLOT_SIZE) {
        return bt_fail(err, BATTEN_LIMIT,
                       "its footer would pass 384 MiB; compact it, or use a folder");
    }
    /* Other libraries read the slack too, so slots grow more slowly than the free space does. */
    uint64_t slot_size = bt_align_up(needed + entries / 2 + BT_BLOCK_SIZE, BT_BLOCK_SIZE);
    uint64_t growth = BT_MAX(data_end, COMMITS_PER_GROW * (data_end - committed->data_end));
    growth = BT_MIN(BT_MAX(growth, MIN_GROWTH), MAX_GROWTH);
    uint64_t old_size = slots->descriptor.file_size;
    uint64_t slots_start =
        bt_align_up(BT_MAX(old_size, data_end + growth + slot_size), BT_BLOCK_SIZE);
    *out = (bt_descriptor){slots_start + 2 * slot_size + BT_BLOCK_SIZE, slot_size, old_size,
                           slots->descriptor.is_edited};
    if (out->file_size - slots->footer_start <= INT32_MAX) return BATTEN_OK;
    return bt_fail(err, BATTEN_LIMIT,
                   "its footer is too large to move; compact it, or use a folder");
}

static batten_status grow(bt_slots *slots, const bt_totals *committed, uint64_t data_end,
                          batten_error *err) {
    bt_descriptor before = slots->descriptor, after;
    BT_TRY(plan_growth(slots, committed, data_end, &after, err));
    uint64_t slots_start = bt_slot_start(&after, 0);
    BT_TRY(bt_file_allocate(slots->file, slots_start, after.file_size - slots_start, err));
    batten_status status;
    BT_TRY_OR_DONE(write_last_block(slots, &after, err));
    BT_TRY_OR_DONE(bt_barrier(slots->durability, slots->file, err));
    slots->descriptor = after;
    status = move_footer(slots, committed, err);
done:
    if (status != BATTEN_OK && !slots->durability->is_broken) {
        /* Nothing has switched, so the old tail is whole: go back to it. Until the next barrier a
         * power cut may leave either size, and both lead to the same footer. */
        slots->descriptor = before;
        slots->allocated_end = 0;
        slots->durability->is_broken =
            bt_file_truncate(slots->file, before.file_size, NULL) != BATTEN_OK;
    }
    return status;
}

/* Keeps Close's room allocated, so that a full disk cannot stop it, and goes some way ahead. */
static batten_status allocate(bt_slots *slots, uint64_t commit_start, uint64_t data_end,
                              batten_error *err) {
    uint64_t needed = data_end + slots->descriptor.slot_size;
    if (needed <= slots->allocated_end) return BATTEN_OK;
    bool is_small = slots->durability->syncs && data_end - commit_start < SMALL_COMMIT;
    uint64_t from = BT_MAX(commit_start, slots->allocated_end);
    /* Zeros repay their cost only over many commits, so a writer that makes few writes few. */
    uint64_t most = is_small ? BT_MIN(slots->commit_count * SMALL_COMMIT, BT_MIB) : MAX_GROWTH;
    uint64_t ahead = needed + BT_MIN(needed / 4 + MIN_GROWTH, most);
    ahead = BT_MIN(ahead, bt_slot_start(&slots->descriptor, 0));
    if (bt_file_allocate(slots->file, from, ahead - from, NULL) != BATTEN_OK) {
        ahead = needed;
        BT_TRY(bt_file_allocate(slots->file, from, needed - from, err));
    }
    if (is_small) BT_TRY(write_zeros(slots, BT_MAX(from, data_end), ahead, err));
    slots->allocated_end = ahead;
    return BATTEN_OK;
}

batten_status bt_slots_make_room(bt_slots *slots, const bt_totals *committed, uint64_t data_end,
                                 batten_error *err) {
    if (!is_live(slots) || data_end > data_limit(slots) ||
        slot_size_needed(slots) > slots->descriptor.slot_size) {
        BT_TRY(grow(slots, committed, data_end, err));
    }
    return allocate(slots, committed->data_end, data_end, err);
}

static batten_status adopt_encoder(bt_slots *slots, const bt_encoder *encoder, batten_error *err) {
    bt_vec head = {0};
    encoder->ops->footer_head(encoder, 0, 0, &head);
    slots->encoder = encoder;
    slots->entries_at = bt_align_up(BT_STAMP_SIZE + head.size + HEAD_GROWTH, 8);
    slots->schema_crc =
        bt_crc32(bt_crc32(0, head.data, head.size), encoder->closing.data, encoder->closing.size);
    batten_status status = bt_vec_check(&head, err);
    bt_vec_free(&head);
    return status;
}

batten_status bt_slots_replace(bt_slots *slots, const bt_encoder *encoder, const bt_totals *next,
                               batten_error *err) {
    bt_slots before = *slots;
    slots->descriptor.is_edited = true;
    batten_status status = adopt_encoder(slots, encoder, err);
    if (status == BATTEN_OK) /* Close's room, for the new footer. */
        status = bt_file_allocate(slots->file, next->data_end, slot_size_needed(slots), err);
    if (status == BATTEN_OK) status = grow(slots, next, next->data_end, err);
    if (status == BATTEN_OK) return BATTEN_OK;
    slots->encoder = before.encoder;
    slots->entries_at = before.entries_at;
    slots->schema_crc = before.schema_crc;
    slots->descriptor.is_edited = before.descriptor.is_edited;
    return status;
}

batten_status bt_slots_resume(bt_slots *slots, const bt_tail *tail, batten_error *err) {
    BT_TRY(adopt_encoder(slots, slots->encoder, err));
    slots->descriptor = tail->descriptor;
    slots->footer_start = tail->footer_start;
    /* An unfinished Grow has moved nothing yet. Undo it, and the next commit starts it anew. */
    if (tail->descriptor.file_size < tail->info.size) {
        BT_TRY(bt_file_truncate(slots->file, tail->descriptor.file_size, err));
    }
    /* The last writer's switch may be visible but not durable, and the idle slot needs it to be. */
    if (is_live(slots)) return switch_to(slots, slots->footer_start, err);
    return bt_barrier(slots->durability, slots->file, err);
}

batten_status bt_slots_close(bt_slots *slots, const bt_totals *committed, batten_error *err) {
    if (!is_live(slots)) return BATTEN_OK;
    bt_sink sink = bt_sink_to_file(slots->file);
    sink.position = committed->data_end;
    if (slot_size_needed(slots) > bt_slot_start(&slots->descriptor, 0) - sink.position) {
        BT_TRY(grow(slots, committed, committed->data_end, err));
    }
    BT_TRY(bt_encoder_write_footer(slots->encoder, &sink, err));
    BT_TRY(bt_barrier(slots->durability, slots->file, err));
    BT_TRY(bt_file_truncate(slots->file, sink.position, err));
    slots->descriptor = (bt_descriptor){.file_size = sink.position};
    return bt_barrier(slots->durability, slots->file, err);
}

void bt_slots_free(bt_slots *slots) {
    bt_vec_free(&slots->scratch);
}
