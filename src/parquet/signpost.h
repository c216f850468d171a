/* What Batten writes outside pages, so that a file that lost its footer can be salvaged. No footer
 * points to a signpost, so no reader sees one.
 *
 *     signpost = | tag: 4 bytes | size: u32 | content | CRC-32 of all that: u32 |
 *
 * The schema's follows the magic, and holds the footer of the file with no rows. A row group's
 * follows its last page, and holds varints: the rows, the size of the page indexes that come next,
 * and for each column its number of pages and its codec.
 *
 * All that an edit writes lies between two more. The first holds a random number, and the second is
 * a bt_pq_edit_signpost. It says which row groups the edit left, so that salvage brings back none
 * that were merged or removed. */
#ifndef BT_PARQUET_SIGNPOST_H
#define BT_PARQUET_SIGNPOST_H

#include "base/vec.h"

#define BT_PQ_MAGIC "PAR1"
#define BT_PQ_SCHEMA_SIGNPOST "BTNS"
#define BT_PQ_ROW_GROUP_SIGNPOST "BTNG"
#define BT_PQ_BEGIN_EDIT_SIGNPOST "BTNB"
#define BT_PQ_END_EDIT_SIGNPOST "BTNE"

enum { BT_PQ_TAG_SIZE = 4, BT_PQ_SIGNPOST_HEAD_SIZE = BT_PQ_TAG_SIZE + sizeof(uint32_t) };

/* Returns where it starts in `out`, for bt_pq_signpost_end(). Append the content in between. */
size_t bt_pq_signpost_begin(bt_vec *out, const char *tag);
void bt_pq_signpost_end(bt_vec *out, size_t start);

/* If `*bytes` starts with a whole, undamaged signpost with this tag, moves past it and lends its
 * content. */
bool bt_pq_signpost_take(batten_bytes *bytes, const char *tag, batten_bytes *content);

/* As it is stored. After it come `footer_size` bytes, the footer of the file with no rows if that
 * changed, and then the entries of the row groups that follow the kept ones. */
typedef struct bt_pq_edit_signpost {
    /* Where this signpost lies, which tells it from one in a file that is stored as a value. */
    uint64_t offset;
    /* Where the edit began, and the number that stands there. An edit that was rolled back has had
     * that overwritten by the next commit. */
    uint64_t begin_offset, nonce;
    int64_t kept_groups, kept_rows; /* The leading row groups, which stay as they were. */
    uint64_t footer_size;
} bt_pq_edit_signpost;

#endif
