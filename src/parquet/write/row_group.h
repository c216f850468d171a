/* The state of a Parquet encoder, and the encoding of arrays as a row group. */
#ifndef BT_PARQUET_WRITE_ROW_GROUP_H
#define BT_PARQUET_WRITE_ROW_GROUP_H

#include "parquet/signpost.h"
#include "parquet/write/entry.h"
#include "parquet/write/footer.h"

/* How an encoder's columns relate to those of the file that it edits. */
typedef struct bt_pqw_edit {
    bool is_in_place;
    bool changes_footer; /* Beyond its row groups. */
    /* For each column, the source's column whose chunks it takes over; SIZE_MAX if there is none.
     */
    const size_t *sources;
    bool
        keeps_columns; /* Each column takes over the one of the same number, and none is dropped. */
    /* The columns that have no source, planned for arrays of the encoder's `recoded` schema. */
    const bt_pqw_column *recoded;
    size_t recoded_count;

    bt_pq_edit_signpost signpost; /* Of the edit that has begun. */
    size_t kept_size;             /* How much of the entries its kept row groups take. */
} bt_pqw_edit;

typedef struct bt_pqw_encoder {
    bt_encoder base;
    bt_arena arena;
    bt_pqw_column *columns;
    size_t column_count;
    bt_pqw_opening opening;
    bool has_ordinals;
    bt_vec sort_keys;         /* The bt_pq_sort_keys that each new row group is checked for. */
    bool has_given_sort_keys; /* They come from the options, so none are inherited. */
    bt_pqw_pending pending;   /* Empty between batches, unless the file is whole. */
    bt_pqw_edit edit;
} bt_pqw_encoder;

/* Negative for none. */
static inline int32_t bt_pqw_next_ordinal(const bt_pqw_encoder *encoder) {
    int64_t number = encoder->base.batch_count;
    return encoder->has_ordinals && number <= INT16_MAX ? (int32_t)number : -1;
}

/* As the operations of bt_encoder. */
batten_status bt_pqw_write_batch(bt_encoder *base, batten_array *const *arrays, size_t count,
                                 bt_sink *sink, batten_error *err);
batten_status bt_pqw_finish(bt_encoder *base, bt_sink *sink, batten_error *err);

/* Writes a chunk for each of an edit's recoded columns, and appends the entry of a row group that
 * has just those. It writes nothing, and sets `*must_split`, if the rows have too many categories
 * for one chunk. */
batten_status bt_pqw_write_recoded(const bt_pqw_encoder *encoder, bt_pqw_rows rows, bt_sink *sink,
                                   bt_vec *entry, bool *must_split, batten_error *err);

#endif
