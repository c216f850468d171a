/* The live tail: how a Parquet or Arrow file stays whole for every reader while it changes.
 *
 * A reader finds the footer through the trailer, the file's last bytes: a 4-byte length and the
 * magic. So whatever the trailer does not lead to is invisible, and changing that length publishes
 * any amount of work in one atomic write, which we call a switch.
 *
 *     live:    | batches | free | slot A | slot B | last block: ... descriptor, length, magic |
 *     closed:  | batches | footer | length | magic |
 *     a slot:  | slack | stamp | head | entries | closing | filler | slack |
 *
 * A slot has room for a footer that grows. The one that the trailer leads to is in force, and the
 * other is idle. The stamp holds a slot's sizes and checksums, and the descriptor says where the
 * slots are. Other libraries skip both. A barrier is a sync of the file. There are four steps:
 *
 *   Commit  Write batches into the free space, and their entries into the idle slot. Barrier.
 *           Switch. Barrier.
 *   Grow    Write a new last block further out, whose trailer reaches back to the footer in force.
 *           Barrier. Write that footer into a new slot. Barrier. Switch. Barrier.
 *   Edit    Write the chunks that change into the free space. Then Grow, but with a footer that may
 *           list any chunks under any schema. Only Parquet allows this.
 *   Close   Write the exact footer after the batches. Barrier. Truncate. Barrier.
 *
 * 1. The bytes of a committed batch never change or move, even after an Edit has made them dead.
 * 2. The trailer always leads to a whole footer that lists only whole batches.
 * 3. The entries in a slot only grow. An Edit takes new slots, so a reader that is slow to copy a
 *    footer cannot get a mixture of two that list different rows.
 * 4. Batten's readers take no lock. They read the trailer again after the footer, and retry.
 *
 * This file reads a tail. slots.h writes one, and appender.h puts batches before it.
 * docs/on-disk.md gives the bytes. */
#ifndef BT_COMMIT_FILE_TAIL_H
#define BT_COMMIT_FILE_TAIL_H

#include "format/format.h"

enum { BT_STAMP_SIZE = 32 };

/* What a live file's last block says. */
typedef struct bt_descriptor {
    uint64_t file_size;
    uint64_t slot_size;
    uint64_t previous_size; /* The file's size before the Grow that wrote this block. */
    /* An Edit came before, so the footer may list other rows than an earlier one did. That makes it
     * version 2, which readers that take a file only to grow refuse. */
    bool is_edited;
} bt_descriptor;

static inline uint64_t bt_slot_start(const bt_descriptor *descriptor, int slot) {
    return descriptor->file_size - BT_BLOCK_SIZE - (uint64_t)(2 - slot) * descriptor->slot_size;
}

/* The trailer's length for a footer that starts at `footer_start`. */
static inline uint64_t bt_trailer_length(const bt_framing *framing, uint64_t file_size,
                                         uint64_t footer_start) {
    return file_size - bt_trailer_size(framing) - footer_start;
}

void bt_last_block_fill(uint8_t block[BT_BLOCK_SIZE], const bt_framing *framing,
                        const bt_descriptor *descriptor, uint64_t footer_start);

/* What stands just before a slot's footer. */
typedef struct bt_stamp {
    uint32_t head_size, entries_size, closing_size;
    uint32_t entries_crc; /* Runs on from commit to commit. */
    uint64_t data_end;
    uint32_t schema_crc; /* Of the footer as it would be with no batches. Batten 0.1 leaves 0. */
} bt_stamp;

void bt_stamp_fill(uint8_t out[BT_STAMP_SIZE], const bt_stamp *stamp, batten_bytes head,
                   batten_bytes closing);

typedef struct bt_tail {
    batten_format format;
    batten_file_info info;
    /* Of the tail that holds the footer in force. Its size is short of the file's while a Grow is
     * unfinished, and its slot size is 0 if it is a closed file's. */
    bt_descriptor descriptor;
    uint64_t footer_start;
    uint64_t data_end;
    bt_stamp stamp;   /* All zero unless the footer is in a slot. */
    bt_buffer footer; /* Without slack. Empty for a stream. */
    /* Its schema is that of the previous tail, and its entries begin with that one's. `footer` then
     * leaves those out, so that a refresh costs only the entries that were added. */
    bool continues;
    batten_bytes added_entries;
} bt_tail;

static inline bool bt_tail_is_live(const bt_tail *tail) {
    return tail->descriptor.slot_size > 0 || tail->descriptor.file_size < tail->info.size;
}

/* Finds the format and the committed footer, and never fails because of a writer. Entries that
 * `previous` (which may be NULL) holds are not read again. The caller releases `out->footer`. */
batten_status bt_tail_read(const bt_file *file, uint64_t max_footer_bytes, const bt_tail *previous,
                           bt_tail *out, batten_error *err);

/* A digest of the few bytes of a file that every commit changes, and that another file is unlikely
 * to share. It is for the writer, so it takes the file to stand still. */
batten_status bt_tail_digest(const bt_file *file, batten_format format, uint64_t size,
                             uint64_t *out, batten_error *err);

#endif
