/* The writer's side of a live tail: the footer slots, and the steps that tail.h describes. It knows
 * nothing of rows. */
#ifndef BT_COMMIT_FILE_SLOTS_H
#define BT_COMMIT_FILE_SLOTS_H

#include "commit/barrier.h"
#include "commit/file/tail.h"

/* The most free space that a Grow sets aside. An Edit adds the old slots to it. */
#define BT_MAX_FREE_SPACE (64 * BT_MIB)

/* One state of the file, as its footer tells it. */
typedef struct bt_totals {
    int64_t batch_count, row_count;
    size_t entries_size; /* How much of the encoder's entries. */
    uint32_t entries_crc;
    uint64_t data_end; /* The marker included. */
} bt_totals;

typedef struct bt_slots {
    bt_file *file;
    const bt_encoder *encoder; /* Of the footer in force. */
    bt_durability *durability;
    bt_descriptor descriptor; /* `slot_size` is 0 while the file is closed. */
    uint64_t footer_start;    /* Of the footer in force. */
    size_t entries_at;        /* Within a slot. */
    size_t entries_held[2];   /* How much of the entries each slot has. */
    uint64_t zeroed_size[2];  /* How much of each slot has been written, if only with zeros. */
    uint32_t schema_crc;
    uint64_t allocated_end;
    uint64_t commit_count; /* That this writer has prepared. */
    bt_vec scratch;
} bt_slots;

/* Takes over a file that ends in `tail`, and makes that tail durable. The caller has set the first
 * three members of `slots`. */
batten_status bt_slots_resume(bt_slots *slots, const bt_tail *tail, batten_error *err);

/* Makes the space up to `data_end` free to write, and the slots fit all the encoder's entries. */
batten_status bt_slots_make_room(bt_slots *slots, const bt_totals *committed, uint64_t data_end,
                                 batten_error *err);

/* Brings the idle slot up to `next`, and tells where its footer starts. */
batten_status bt_slots_prepare(bt_slots *slots, const bt_totals *next, uint64_t *footer_start,
                               batten_error *err);
/* Puts that footer in force, durably. A barrier must come between this and the last step. */
batten_status bt_slots_switch(bt_slots *slots, const bt_totals *next, uint64_t footer_start,
                              batten_error *err);

/* The end of an Edit: puts the footer of another encoder in force, durably, and goes on with that
 * encoder. Its first barrier also covers the data that the edit wrote. */
batten_status bt_slots_replace(bt_slots *slots, const bt_encoder *encoder, const bt_totals *next,
                               batten_error *err);

/* Leaves an ordinary file. The encoder holds just `committed`. */
batten_status bt_slots_close(bt_slots *slots, const bt_totals *committed, batten_error *err);

void bt_slots_free(bt_slots *slots);

#endif
