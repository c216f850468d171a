/* Finding out which batches of a source are sound. Verify and recover differ only in what they do
 * with those. */
#ifndef BT_MAINTAIN_EXAMINE_H
#define BT_MAINTAIN_EXAMINE_H

#include "maintain/inventory.h"

/* One file, opened in whatever way it still can be. Starts as {0}. */
typedef struct bt_damaged_file {
    const bt_fragment *fragment;
    bt_file *file;
    bt_snapshot *snapshot; /* NULL if it does not open in the ordinary way. */
    bt_reader *reader;     /* NULL if nothing of it can be read. */
    batten_format format;
    bt_vec gaps; /* bt_gap: what a salvaged reader leaves out. */
    bool is_salvaged;
    bool is_altered; /* It is not what its manifest lists, so only checksums vouch for its rows. */
} bt_damaged_file;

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

/* Reports what is wrong with the file as a whole. Whatever the outcome, end the damaged with
 * bt_damaged_file_free(). */
batten_status bt_damaged_file_open(const bt_examination *exam, const bt_fragment *fragment,
                                   bt_damaged_file *out, batten_error *err);
/* Reports what follows the file's last commit. */
batten_status bt_damaged_file_check_end(const bt_examination *exam, const bt_damaged_file *damaged,
                                        batten_error *err);
/* Reports all of the file's rows as lost, and drops its reader. */
batten_status bt_damaged_file_give_up(const bt_examination *exam, bt_damaged_file *damaged,
                                      const char *reason, batten_error *err);
void bt_damaged_file_free(bt_damaged_file *damaged);

/* Goes through all the files, and fills in the report. */
batten_status bt_examine(bt_examination *exam, batten_error *err);

#endif
