/* Encoding a whole column chunk as a dictionary and pages of indices. */
#ifndef BT_PARQUET_WRITE_DICTIONARY_ENCODING_H
#define BT_PARQUET_WRITE_DICTIONARY_ENCODING_H

#include "parquet/write/page.h"

/* Whether a dictionary is worth trying on an estimated chunk. */
bool bt_pqw_may_use_dictionary(const bt_pqw_chunk *chunk);

/* Encodes every data page, puts a dictionary page before them, and sets `encoding`. If the values
 * prove too varied, it gives up and leaves the chunk as it was. It never gives up on a categorical
 * column. */
batten_status bt_pqw_dictionary_encode(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err);

#endif
