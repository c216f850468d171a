/* Splits a footer around its row groups, so that a commit can update it in place. The layout is
 * described in format_api/encoder.h. */
#ifndef BT_PARQUET_WRITE_FOOTER_H
#define BT_PARQUET_WRITE_FOOTER_H

#include "format_api/encoder.h"
#include "parquet/metadata.h"

/* The fields before the row count. Starts as {0}; free its vec. */
typedef struct bt_pqw_opening {
    bt_vec bytes;
    int32_t last_id;
} bt_pqw_opening;

/* Copies each field of the footer, known or not, to `opening` or `closing`. The row count and the
 * row groups are left out. Unless its data is NULL, `history` takes the place of the file's own. */
batten_status bt_pqw_split_footer(const bt_pq_metadata *file, batten_bytes history,
                                  bt_pqw_opening *opening, bt_vec *closing, batten_error *err);

/* Appends the opening, the row count, and the header of the list of row groups. */
void bt_pqw_put_footer_head(const bt_pqw_opening *opening, int64_t group_count, int64_t row_count,
                            bt_vec *out);

/* Appends the whole footer of the file with no rows. */
void bt_pqw_put_empty_footer(const bt_pqw_opening *opening, const bt_vec *closing, bt_vec *out);

/* As bt_encoder_ops.footer_filler. */
size_t bt_pqw_footer_filler(uint64_t gap, uint8_t out[BT_MAX_FILLER_SIZE]);

#endif
