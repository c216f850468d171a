/* What Batten writes outside pages, so that a file that lost its footer can be salvaged. No footer
 * points to a signpost, so no reader sees one.
 *
 *     signpost = | tag: 4 bytes | size: u32 | content | CRC-32 of all that: u32 |
 *
 * The schema's follows the magic, and holds the footer of the file with no rows. A row group's
 * follows its last page, and holds varints: the rows, the size of the page indexes that come next,
 * and for each column its number of pages and its codec. */
#ifndef BT_PARQUET_SIGNPOST_H
#define BT_PARQUET_SIGNPOST_H

#include "base/vec.h"

#define BT_PQ_MAGIC "PAR1"
#define BT_PQ_SCHEMA_SIGNPOST "BTNS"
#define BT_PQ_ROW_GROUP_SIGNPOST "BTNG"

/* Returns where it starts in `out`, for bt_pq_signpost_end(). Append the content in between. */
size_t bt_pq_signpost_begin(bt_vec *out, const char *tag);
void bt_pq_signpost_end(bt_vec *out, size_t start);

/* If `*bytes` starts with a whole, undamaged signpost with this tag, moves past it and lends its
 * content. */
bool bt_pq_signpost_take(batten_bytes *bytes, const char *tag, batten_bytes *content);

#endif
