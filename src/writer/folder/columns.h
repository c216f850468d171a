/* Dealing new columns out to a folder's parts.
 *
 * The caller's rows come in the folder's order, which is usually one part after another. Where the
 * segments of parts interleave, the rows first go to a temporary file, and are read from there. */
#ifndef BT_WRITER_FOLDER_COLUMNS_H
#define BT_WRITER_FOLDER_COLUMNS_H

#include "writer/folder/rows.h"

/* Starts as {0}, and stays where it is. */
typedef struct bt_column_dealer {
    bt_row_feed *source;
    bt_part_writer spool_writer;
    bt_snapshot *spool; /* NULL if the rows come straight from the source. */

    /* For the part at hand. */
    bt_row_feed feed;
    struct ArrowArrayStream stream;
    const bt_part_segments *part;
    bt_bounds *bounds;
    size_t segment;
    int64_t dealt; /* Of that segment's rows. */
    bt_array_list ready;
    size_t next_ready;
} bt_column_dealer;

/* `writer` gives the settings and the folder. Free the dealer after a failure too. */
batten_status bt_column_dealer_open(bt_column_dealer *dealer, const bt_part_writer *writer,
                                    const bt_manifest *manifest, bt_row_feed *source,
                                    batten_error *err);
/* Makes `feed` give the rows of the next part, in the order of a bt_part_index. They are added to
 * `bounds` as they go by. */
batten_status bt_column_dealer_start(bt_column_dealer *dealer, const bt_part_segments *part,
                                     bt_bounds *bounds, batten_error *err);
/* After the last part: BATTEN_SCHEMA if rows are left. */
batten_status bt_column_dealer_finish(bt_column_dealer *dealer, batten_error *err);
void bt_column_dealer_free(bt_column_dealer *dealer);

#endif
