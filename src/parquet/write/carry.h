/* Editing a Parquet file without decoding what stays.
 *
 * A footer only lists byte ranges, so a row group of the edited file may take some of its column
 * chunks from the old one. To carry a row group is to write the chunks that are new, and an entry
 * that lists them beside the old ones. In place, the old chunks stay where they are. For a new file
 * they are copied (relocate.h). revise.h decides which chunks can be taken over. */
#ifndef BT_PARQUET_WRITE_CARRY_H
#define BT_PARQUET_WRITE_CARRY_H

#include "parquet/write/row_group.h"

/* As the operations of bt_encoder. */
batten_status bt_pqw_carry_batch(bt_encoder *base, const bt_reader *source, int64_t batch,
                                 batten_array *const *arrays, size_t count, bt_sink *sink,
                                 bool *is_carried, batten_error *err);
batten_status bt_pqw_begin_edit(bt_encoder *base, bt_sink *sink, batten_error *err);
batten_status bt_pqw_end_edit(bt_encoder *base, bt_sink *sink, batten_error *err);

/* About how many bytes the reader's row groups would take if they were carried to a new file, its
 * footer aside. The rest of its data is dead. */
batten_status bt_parquet_live_size(const bt_reader *reader, uint64_t *out, batten_error *err);

#endif
