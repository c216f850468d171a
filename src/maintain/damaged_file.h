/* Opening one file that may be damaged, and judging it as a whole. */
#ifndef BT_MAINTAIN_DAMAGED_FILE_H
#define BT_MAINTAIN_DAMAGED_FILE_H

#include "cast/widen.h"
#include "maintain/examination.h"

/* One file, opened in whatever way it still can be. Starts as {0}. */
struct bt_damaged_file {
    const bt_fragment *fragment;
    bt_file *file;
    bt_snapshot *snapshot; /* NULL if it does not open in the ordinary way. */
    bt_reader *reader;     /* NULL if nothing of it can be read. */
    batten_format format;
    bt_vec gaps; /* bt_gap: what a salvaged reader leaves out. */
    bool is_salvaged;
    /* It differs from what its manifest lists, so only its own checksums can show its rows to be
     * sound. */
    bool is_altered;
};

typedef enum bt_blame { BT_BLAME_OTHER, BT_BLAME_FOOTER, BT_BLAME_EDIT_RECORD } bt_blame;

/* Batten's Parquet files have a copy of their schema among the data. BATTEN_CORRUPT if the footer
 * disagrees with it, and then `*blame` says which is damaged. */
batten_status bt_check_parquet_footer(const bt_snapshot *snapshot, bt_blame *blame,
                                      batten_error *err);

/* Reports what is wrong with the file as a whole. Whatever the outcome, end `*out` with
 * bt_damaged_file_free(). */
batten_status bt_damaged_file_open(const bt_examination *exam, const bt_fragment *fragment,
                                   bt_damaged_file *out, batten_error *err);
/* Widens `current` for the file's rows. A field that has no values gives way (cast/census.h). */
batten_status bt_damaged_file_widen(const bt_damaged_file *damaged, bt_typed_data current,
                                    batten_schema **out, batten_error *err);
/* Reports what follows the file's last commit. */
batten_status bt_damaged_file_check_end(const bt_examination *exam, const bt_damaged_file *damaged,
                                        batten_error *err);
/* Reports all of the file's rows as lost, and drops its reader. */
batten_status bt_damaged_file_give_up(const bt_examination *exam, bt_damaged_file *damaged,
                                      const char *reason, batten_error *err);
void bt_damaged_file_free(bt_damaged_file *damaged);

#endif
