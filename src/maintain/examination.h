/* What verify and recover carry from one file of their source to the next. */
#ifndef BT_MAINTAIN_EXAMINATION_H
#define BT_MAINTAIN_EXAMINATION_H

#include "maintain/inventory.h"

typedef struct bt_damaged_file bt_damaged_file;
typedef struct bt_examination bt_examination;

/* Receives a range of a sound batch, small enough to hold in memory. */
typedef batten_status (*bt_range_visitor)(bt_examination *exam, const bt_damaged_file *damaged,
                                          bt_row_range range, batten_error *err);

struct bt_examination {
    const batten_maintain_options *options;
    const bt_inventory *inventory;
    bt_report *report;
    const bt_reader *sibling;
    const batten_schema *schema; /* If known, one that holds the rows of every file. */
    bt_range_visitor visit;
    bool is_recovery;
    int64_t next_row; /* Within the whole source; -1 once a loss has made that unknown. */
    uint64_t progress;
};

#endif
