/* The end of a file that has a footer, and how it is read while a writer may be moving it.
 *
 *     live:    | batches | free | slot A | slot B | last block: ... descriptor, length, magic |
 *     closed:  | batches | footer | length | magic |
 *     a slot:  | slack | stamp | head | entries | closing | filler | slack |
 *
 * docs/on-disk.md gives the bytes, and docs/durability.md the invariants. */
#ifndef BT_COMMIT_FILE_TAIL_H
#define BT_COMMIT_FILE_TAIL_H

#include "format/format.h"

enum { BT_STAMP_SIZE = 32 };

/* What a live file's last block says. */
typedef struct bt_descriptor {
    uint64_t file_size;
    uint64_t slot_size;
    uint64_t previous_size; /* The file's size before the Grow that wrote this block. */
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
    bool continues;   /* Its entries begin with those of the previous tail. */
} bt_tail;

static inline bool bt_tail_is_live(const bt_tail *tail) {
    return tail->descriptor.slot_size > 0 || tail->descriptor.file_size < tail->info.size;
}

/* Finds the format and the committed footer, and never fails because of a writer. Entries that
 * `previous` (which may be NULL) holds are not read again. The caller releases `out->footer`. */
batten_status bt_tail_read(const bt_file *file, uint64_t max_footer_bytes, const bt_tail *previous,
                           bt_tail *out, batten_error *err);

#endif
