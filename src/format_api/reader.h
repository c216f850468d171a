/* What every format offers for reading: one unchanging snapshot of one file, as batches of rows.
 *
 * A reader is shared, ends with bt_release(), and serves any number of threads. Its messages name
 * the column or the byte offset; the caller adds the file with bt_in_file(). */
#ifndef BT_FORMAT_API_READER_H
#define BT_FORMAT_API_READER_H

#include "base/shared_vec.h"
#include "format_api/projection.h"
#include "io/source.h"

typedef struct bt_reader bt_reader;
typedef struct batten_builder batten_builder;

typedef struct bt_read_options {
    batten_checksums checksums;
    int threads;                 /* 0 for every allowed core. */
    batten_time_unit int96_unit; /* What Parquet's INT96 timestamps become. */
    uint64_t max_footer_bytes;   /* Beyond either of these, BATTEN_LIMIT. */
    uint64_t max_decoded_bytes;  /* For one call. Views do not count. */
} bt_read_options;

bt_read_options bt_read_defaults(void);

/* What a format opens a reader from. */
typedef struct bt_reader_input {
    const bt_file *file;
    bt_buffer footer; /* A private copy, with no trailer or slack. Empty for a stream. */
    /* Where the committed bytes end, end-of-stream marker included: the most that may be mapped.
     * Unset for a stream, whose reader finds its own end. */
    uint64_t data_end;
    bt_read_options options;
    /* NULL, or an earlier reader of this same file, whose batches need no second look. The footer
     * then leaves their entries out, although it counts them, and has only `added_entries`. */
    const bt_reader *previous;
    batten_bytes added_entries;
} bt_reader_input;

typedef struct bt_row_range {
    int64_t batch;
    int64_t start; /* Within the batch. */
    int64_t count;
    /* NULL if all those rows are wanted. Otherwise just these are, which ascend, and are counted
     * within the file. Only a reader that has `match` is asked for such a range, and then for no
     * other range of the same batch. */
    const int64_t *chosen;
    size_t chosen_count;
} bt_row_range;

static inline size_t bt_wanted_row_count(const bt_row_range *range) {
    return range->chosen ? range->chosen_count : (size_t)range->count;
}

/* Filtering some rows takes several calls: a `match` for each tested field, and then a `read`. They
 * come one at a time and share this, in which the reader keeps what it will need again. Its
 * `object` starts as NULL, and the caller ends it with bt_release(object). */
typedef struct bt_read_memo {
    void *object;
    /* The caller sets this if it filters many rows besides these, so none are worth caching. */
    bool is_broad;
} bt_read_memo;

/* Tests of one field, all of which a row must pass. */
typedef struct bt_field_tests {
    bt_field_path field; /* It leads through structs to a leaf, of the type that the tests have. */
    const struct bt_test *items;
    size_t count;
    bool is_needed_again; /* A later call with the same memo tests or reads this field. */
} bt_field_tests;

typedef struct bt_read_request {
    const bt_projection *projection;
    const batten_schema *schema; /* The reader's schema, projected. */
    const bt_row_range *ranges;  /* In bounds, not empty, ascending, and not overlapping. */
    size_t range_count;
    bool is_scan; /* These rows will not be asked for again: keep nothing resident for them. */
    bool prefers_views; /* Cut the result wherever joining it would take a copy. */
    bt_read_memo *memo; /* NULL unless the rows are being filtered. */
} bt_read_request;

/* Whether the request looks up a single row, as `ds[i]` does. */
static inline bool bt_is_row_lookup(const bt_read_request *request) {
    return request->range_count == 1 && request->ranges->count == 1 && !request->is_scan;
}

/* Trustworthy statistics of one field, for consecutive zones of a batch's rows. */
typedef struct bt_zones {
    int64_t count;        /* Zero if there are none to trust. */
    bt_buffer row_starts; /* count + 1 int64s, within the batch. */
    /* Bounds on the values that are neither null nor NaN, in the field's type (a dictionary's value
     * type). A bound need not occur, and is null where unknown. */
    batten_array *lower, *upper;
    bt_buffer null_counts; /* count int64s; -1 where unknown. */
    bool has_no_nan;       /* No zone has a NaN. False if that is unknown. */
} bt_zones;

void bt_zones_release(bt_zones *zones);

/* Those marked optional may be NULL. */
typedef struct bt_reader_ops {
    /* Appends struct arrays that hold the ranges' rows in order, cut wherever suits the format. */
    batten_status (*read)(const bt_reader *reader, const bt_read_request *request,
                          bt_array_list *out, batten_error *err);

    /* Optional. Sets a byte of `keep` for each wanted row: 1 if it passes, and else 0. The request
     * has a memo, at most one range for each batch, and no projection or schema. */
    batten_status (*match)(const bt_reader *reader, const bt_read_request *request,
                           const bt_field_tests *tests, uint8_t *keep, batten_error *err);

    /* Optional. Reads part of one row's list, without decoding the rest. `list` leads through
     * structs to the list. Each of `outer` selects one element, itself a list; `elements` then
     * selects from the innermost, and is cut to its length. `*out` is those elements. It stays NULL
     * where the format has no shortcut, or meets a null or a missing element on the way: the caller
     * then reads the whole row. */
    batten_status (*read_elements)(const bt_reader *reader, int64_t batch, int64_t row,
                                   bt_field_path list, const int64_t *outer, size_t outer_count,
                                   bt_span elements, batten_array **out, batten_error *err);

    /* About how many bytes the projected batch takes in memory, from metadata alone. */
    batten_status (*estimate_size)(const bt_reader *reader, int64_t batch,
                                   const bt_projection *projection, uint64_t *out,
                                   batten_error *err);

    /* A digest of the batch's content, made from stored checksums without reading its values. */
    batten_status (*fingerprint)(const bt_reader *reader, int64_t batch, uint64_t *out,
                                 bool *has_one, batten_error *err);

    /* Optional. Each appends the text that the file stores, if any: lineage.h interprets it. */
    batten_status (*terms)(const bt_reader *reader, int64_t batch, bt_vec *out, batten_error *err);
    batten_status (*history)(const bt_reader *reader, bt_vec *out, batten_error *err);

    /* Optional. `field` leads through structs to a leaf. One zone, or with `by_page` one a page.
     * Without `by_page` it may lead through lists too, and an empty one may count as a null. */
    batten_status (*zones)(const bt_reader *reader, int64_t batch, bt_field_path field,
                           bool by_page, bt_zones *out, batten_error *err);

    /* Optional. Fills `out` with one answer for each of `values`, which is false only if the batch
     * surely lacks it. The values have the field's type, or the one that `zones` gives. */
    batten_status (*may_contain)(const bt_reader *reader, int64_t batch, bt_field_path field,
                                 const batten_array *values, bool *out, batten_error *err);

    /* Where the batch lies in the file. */
    batten_status (*extent)(const bt_reader *reader, int64_t batch, bt_extent *out,
                            batten_error *err);

    /* Adds one record for each stored column of the batch: `batch`, `column` (a list of names),
     * `offset`, `stored_bytes`, `plain_bytes`, `codec`, `values`, `nulls`, and where the format has
     * them `encodings`, `min` and `max` (as text) and, if asked, `pages` (a list of records). */
    batten_status (*describe)(const bt_reader *reader, int64_t batch, bool with_pages,
                              batten_builder *out, batten_error *err);
} bt_reader_ops;

/* The first member of each format's own reader. */
struct bt_reader {
    const bt_reader_ops *ops;
    batten_format format;
    bt_read_options options;
    bt_source *source;     /* Its size is the end of the committed bytes. */
    bt_buffer footer;      /* As it was given. */
    batten_schema *schema; /* A struct; its metadata is the user's. */
    int64_t batch_count;
    const int64_t *row_starts; /* batch_count + 1 entries, which lie in `start_storage`. */
    bt_shared_vec start_storage;
    bool continues; /* It took over the batches of the previous reader. */
    bool is_cut;    /* A stream that ends inside a message. */
};

/* Sets `batch_count` and `row_starts`. It takes `ends` over, a vec with the number of the row after
 * each batch that `previous` lacks. If `previous` is NULL, the vec starts with a 0. */
batten_status bt_reader_number_rows(bt_reader *reader, const bt_reader *previous, bt_vec *ends,
                                    batten_error *err);

/* For a format's destructor: ends the members above, set or not. */
void bt_reader_end(bt_reader *reader);

static inline int64_t bt_reader_rows(const bt_reader *reader) {
    return reader->row_starts[reader->batch_count];
}

static inline int64_t bt_reader_batch_rows(const bt_reader *reader, int64_t batch) {
    return reader->row_starts[batch + 1] - reader->row_starts[batch];
}

/* The batch that holds `row`, which is in range. */
int64_t bt_reader_batch_of(const bt_reader *reader, int64_t row);

/* Nulls and runs let a few bytes claim more rows than could ever be gone through. Whatever takes
 * time for each row of a file asks this first, and passes on its BATTEN_LIMIT. */
batten_status bt_reader_check_row_count(const bt_reader *reader, batten_error *err);

/* A file's buffers or pages may overlap, which a hostile file could use to make a small read very
 * costly. BATTEN_LIMIT if their sizes add up to a `total` that is far larger than the `size` bytes
 * that they lie in. `parts` names them in the message. */
batten_status bt_check_overlap(const char *parts, uint64_t total, uint64_t size, batten_error *err);

/* Hands each array of the first `rows` rows to `visit`, in order and in bounded memory.
 * `ends_batch` marks the last array of each batch. */
typedef batten_status (*bt_rows_visitor)(void *context, const batten_array *rows, bool ends_batch,
                                         batten_error *err);
batten_status bt_reader_visit(const bt_reader *reader, int64_t rows, bt_rows_visitor visit,
                              void *context, batten_error *err);

#endif
