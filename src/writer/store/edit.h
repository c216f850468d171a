/* The one way in which stored rows are changed: merging, widening, truncating, deleting, adding and
 * dropping columns, and reclaiming dead space.
 *
 * An edit goes through the batches of a source, and hands each to an encoder. A batch that keeps
 * all its rows is carried: only its columns that change are decoded, and the rest stay as they are
 * stored. A batch that loses some rows, or is merged, is decoded and written anew. Whether the
 * result is the same file, a new file or a folder's part depends only on the encoder and its sink.
 */
#ifndef BT_WRITER_STORE_EDIT_H
#define BT_WRITER_STORE_EDIT_H

#include "format_api/encoder.h"
#include "format_api/lineage.h"
#include "writer/store/change.h"

/* All is borrowed. The result has the encoder's schema: source columns that it lacks are dropped,
 * and its other columns come from `added`, or else are null. */
typedef struct bt_edit {
    const bt_span *removed; /* Rows of the source, ascending and apart. */
    size_t removed_count;
    const bt_span *merges; /* Runs of batches that each become one. No row of them is removed. */
    size_t merge_count;
    bt_row_feed *added; /* Gives a row for each of the source's. No row is removed. */

    /* The terms of the result's rows, and the commits of the source's batches. With NULL, no batch
     * states its terms. */
    const bt_lineage *lineage;
    /* From this row on, a derived term would no longer come out right, so all are stated. */
    int64_t states_from;
} bt_edit;

/* An edit in progress. Starts with the first three members set. */
typedef struct bt_editor {
    const bt_edit *edit;
    bt_encoder *encoder;
    bt_sink *sink;
    int64_t batch; /* The next of the source's. */
    size_t next_removed, next_merge;
} bt_editor;

/* Does the next batch or merge, of which there must be one. Between steps, the source may give way
 * to a later reader of the same file that only has more batches. */
batten_status bt_editor_step(bt_editor *editor, const bt_reader *source, batten_error *err);
/* Does all steps. */
batten_status bt_edit_apply(const bt_edit *edit, const bt_reader *source, bt_encoder *encoder,
                            bt_sink *sink, batten_error *err);

/* Writes the chunks as one batch, cast to the encoder's schema if they have another. */
batten_status bt_write_cast(bt_encoder *encoder, bt_sink *sink, batten_array *const *chunks,
                            size_t count, batten_error *err);

/* Appends a bt_span for each run of the reader's rows that pass the filter. The filter is judged
 * under `schema`, which may be wider than the reader's. */
batten_status bt_find_passing_rows(const bt_reader *reader, const batten_schema *schema,
                                   const batten_filter *filter, bt_vec *out, batten_error *err);

#endif
