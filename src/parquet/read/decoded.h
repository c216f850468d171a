/* Decoded rows of one leaf column, and how they are sliced and joined.
 *
 * A V1 page of a list column may start in the middle of a row, and so may what it decodes to. The
 * elements that finish that earlier row come first, before the list's first offset, which is then
 * greater than zero. */
#ifndef BT_PARQUET_READ_DECODED_H
#define BT_PARQUET_READ_DECODED_H

#include "parquet/metadata.h"

/* What the levels say about one field, in Arrow's form. A slot is one position of the field's
 * array, which holds a value or a null. */
typedef struct bt_pq_nesting {
    const bt_pq_field *field;
    int64_t length;      /* In slots. */
    bt_buffer validity;  /* Empty if all are valid. A slot below a null struct is not valid. */
    bt_buffer offsets;   /* Of a list of any kind, or a map: length + 1 entries. */
    size_t offset_width; /* 0 for other fields. It is 8 where the type's own 4 might overflow. */
} bt_pq_nesting;

/* Shared; ends with bt_release(). */
typedef struct bt_pq_decoded {
    /* The values, with the leaf's validity; NULL if only the levels were decoded. Until it is
     * joined, a view may be unaligned, and over 2 GiB of strings are held as a large binary. */
    batten_array *leaf;
    bool is_view; /* The values lie in the file's mapping. */
    size_t depth;
    bt_pq_nesting nesting[]; /* `depth` of them, from the top-level field down to the leaf. */
} bt_pq_decoded;

/* Starts with no rows. Its offsets will be at most `most_slots`. */
batten_status bt_pq_decoded_new(const bt_pq_field *leaf, uint64_t most_slots, bt_pq_decoded **out,
                                batten_error *err);

/* How many rows start in it. */
static inline int64_t bt_pq_decoded_rows(const bt_pq_decoded *decoded) {
    return decoded->nesting[0].length;
}

static inline const bt_pq_nesting *bt_pq_leaf_nesting(const bt_pq_decoded *decoded) {
    return &decoded->nesting[decoded->depth - 1];
}

static inline int64_t bt_pq_offset_at(const bt_pq_nesting *nesting, int64_t index) {
    return bt_load_signed(nesting->offsets.data, nesting->offset_width, index);
}

bool bt_pq_starts_inside_row(const bt_pq_decoded *decoded);
/* The memory that it keeps alive. */
size_t bt_pq_decoded_size(const bt_pq_decoded *decoded);

typedef struct bt_pq_slice {
    const bt_pq_decoded *decoded;
    bt_span rows;
    bool continues_row; /* It includes the end of an earlier row, and `rows` starts at 0. */
    bool is_all_kept;   /* The rows around it are returned too, so a copy would save no memory. */
} bt_pq_slice;

/* The part of `rows` that lies in `decoded`, whose first row has the number `first_row`. */
bt_pq_slice bt_pq_slice_of(const bt_pq_decoded *decoded, int64_t first_row, bt_span rows);
/* Where the slice's values lie in the leaf's array. */
bt_span bt_pq_slice_values(bt_pq_slice slice);

/* Concatenates one or more slices that add up to whole rows, without copying where it can. The
 * result has the offset widths of the Arrow types. BATTEN_LIMIT if it does not fit them. */
batten_status bt_pq_join(const bt_pq_slice *slices, size_t count, bt_pq_decoded **out,
                         batten_error *err);
/* Joins only the nesting, with offsets as wide as they need to be. */
batten_status bt_pq_join_nesting(const bt_pq_slice *slices, size_t count, bt_pq_decoded **out,
                                 batten_error *err);
/* Joins only the values. Here each slice's `rows` count the leaf's slots. */
batten_status bt_pq_join_leaves(const bt_pq_slice *slices, size_t count, batten_array **out,
                                batten_error *err);

#endif
