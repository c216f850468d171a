/* Testing the rows of one column chunk against a filter, a page at a time.
 *
 * The chunk's dictionary is tested once, which gives a dictionary of verdicts. A page of indices
 * then decodes straight to the verdicts of its rows, and its values are never looked up. Any other
 * page has just its wanted values decoded and tested. */
#ifndef BT_PARQUET_READ_MATCH_H
#define BT_PARQUET_READ_MATCH_H

#include "parquet/read/chunk_read.h"

/* Takes the place of bt_pq_chunk_run() for a chunk read that has `tests`, and fills its `keep`. */
batten_status bt_pq_chunk_match(bt_pq_chunk_read *read, int threads, batten_error *err);

#endif
