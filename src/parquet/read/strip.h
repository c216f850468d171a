/* A strip is a decoded stretch of one column: the leaf's values, and for each field on the way down
 * to it a layer of validity and offsets.
 *
 * Pages may start and end inside a row, and so may strips. The slots of a layer that lie before
 * its parent list's first offset are the strip's head: they belong to an earlier strip's list. */
#ifndef BT_PARQUET_READ_STRIP_H
#define BT_PARQUET_READ_STRIP_H

#include "parquet/metadata.h"

typedef struct bt_pq_layer {
    const bt_pq_field *field;
    int64_t length;
    bt_buffer validity;  /* Empty if all is valid. A slot below a null struct is not valid. */
    bt_buffer offsets;   /* Of a list of any kind, or a map: length + 1 entries. */
    size_t offset_width; /* 0 for other fields. Wider than the type's where that is too narrow. */
} bt_pq_layer;

/* Shared; ends with bt_release(). */
typedef struct bt_pq_strip {
    /* NULL where only the levels were decoded. Until a join, bytes that are too many for their type
     * are a large binary, and a view may be unaligned. After one, only it has the leaf's validity.
     */
    batten_array *leaf;
    bool is_view; /* The leaf's values lie in the file's mapping. */
    size_t layer_count;
    bt_pq_layer layers[]; /* From the root's child to the leaf. */
} bt_pq_strip;

/* An empty strip whose offsets will be at most `most_slots`. */
batten_status bt_pq_strip_new(const bt_pq_field *leaf, uint64_t most_slots, bt_pq_strip **out,
                              batten_error *err);

/* The rows that start in the strip. */
static inline int64_t bt_pq_strip_rows(const bt_pq_strip *strip) {
    return strip->layers[0].length;
}

static inline const bt_pq_layer *bt_pq_last_layer(const bt_pq_strip *strip) {
    return &strip->layers[strip->layer_count - 1];
}

static inline int64_t bt_pq_offset_at(const bt_pq_layer *layer, int64_t index) {
    return bt_load_signed(layer->offsets.data, layer->offset_width, index);
}

bool bt_pq_strip_has_head(const bt_pq_strip *strip);
/* The memory that it keeps alive. */
size_t bt_pq_strip_size(const bt_pq_strip *strip);

/* Part of a strip: its `rows`, and before them the head if `with_head`, which needs row 0. */
typedef struct bt_pq_piece {
    const bt_pq_strip *strip;
    bt_span rows;
    bool with_head;
    bool is_all_kept; /* So is the rest of the strip, and a copy would save no memory. */
} bt_pq_piece;

/* What lies in the strip of `rows`, which count from a point `first_row` rows before its first. */
bt_pq_piece bt_pq_piece_of(const bt_pq_strip *strip, int64_t first_row, bt_span rows);
/* Where the piece's values lie in its strip's leaf. */
bt_span bt_pq_piece_values(bt_pq_piece piece);

/* Puts pieces, at least one, end to end. They add up to whole rows. The result has the offsets of
 * the Arrow types, or else the status is BATTEN_LIMIT. */
batten_status bt_pq_join(const bt_pq_piece *pieces, size_t count, bt_pq_strip **out,
                         batten_error *err);
/* The same for the layers alone, with offsets as wide as they need. */
batten_status bt_pq_join_layers(const bt_pq_piece *pieces, size_t count, bt_pq_strip **out,
                                batten_error *err);
/* The same for the leaf alone. Each piece's `rows` here count the leaf's slots. */
batten_status bt_pq_join_leaves(const bt_pq_piece *pieces, size_t count, batten_array **out,
                                batten_error *err);

#endif
