/* Between a folder's rows and those of its parts, which are in another order once the parts of
 * partitions have been merged. */
#ifndef BT_WRITER_FOLDER_ROWS_H
#define BT_WRITER_FOLDER_ROWS_H

#include "batten/filter.h"
#include "writer/folder/part_writer.h"
#include "writer/store/change.h"

/* The segments of one part, ascending. */
typedef struct bt_part_segments {
    const bt_part *part;
    const bt_segment *const *segments;
    size_t count;
} bt_part_segments;

/* A manifest's parts, in the order of their first rows. It borrows the manifest. Starts as {0}. */
typedef struct bt_part_index {
    bt_part_segments *parts;
    size_t count;
    const bt_segment **segments;
} bt_part_index;

/* Free `*out` after a failure too. */
batten_status bt_part_index_new(const bt_manifest *manifest, bt_part_index *out, batten_error *err);
void bt_part_index_free(bt_part_index *index);

/* Both take and append bt_spans that are ascending and apart. The caller checks `out`. */
void bt_rows_in_part(const bt_part_segments *part, const bt_vec *folder_rows, bt_vec *out);
void bt_rows_in_folder(const bt_part_segments *part, const bt_vec *part_rows, bt_vec *out);

/* Sets `out` to the bt_spans of the folder's rows that pass the filter. It opens only the parts
 * that their partitions and bounds cannot decide. */
batten_status bt_folder_find_rows(const bt_part_writer *writer, const bt_manifest *manifest,
                                  const bt_part_index *index, const batten_filter *filter,
                                  bt_vec *out, batten_error *err);

#endif
