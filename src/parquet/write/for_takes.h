/* The layout for scattered rows. A take checks and decodes each page that holds one of its rows, so
 * pages are small, and the values in them can be found without decompressing them:
 *
 *   few distinct values   a dictionary, whose bit-packed indices a reader finds in place
 *   other integers        bit-packed differences, where they are much smaller than the integers
 *   all else              plain
 *
 * That leaves text at its full size. So where a row group would be much larger than formats that
 * are made for random access, just enough pages are compressed, of the chunks that gain most. */
#ifndef BT_PARQUET_WRITE_FOR_TAKES_H
#define BT_PARQUET_WRITE_FOR_TAKES_H

#include "parquet/write/page.h"

/* Divides an estimated chunk into pages, and chooses its encoding. */
batten_status bt_pqw_prepare_for_takes(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err);

/* Chooses which of a row group's prepared chunks are compressed, of those that have no codec in
 * their options. */
void bt_pqw_choose_codecs_for_takes(bt_pqw_chunk *chunks, size_t count);

#endif
