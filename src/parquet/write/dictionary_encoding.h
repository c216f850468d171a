/* Encoding a whole column chunk as a dictionary and pages of indices. */
#ifndef BT_PARQUET_WRITE_DICTIONARY_ENCODING_H
#define BT_PARQUET_WRITE_DICTIONARY_ENCODING_H

#include "parquet/write/page.h"

/* Encodes every page, puts the dictionary's before them, and sets `encoding`; or leaves the chunk
 * as it was, once its values prove too varied. A categorical column never falls back. */
batten_status bt_pqw_dictionary_encode(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err);

#endif
