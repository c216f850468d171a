/* Loaders: a dataset's rows in minibatches for training, shuffled, shared among ranks and
 * prefetched.
 *
 * An epoch is one order of the selected rows. It depends only on the seed, the epoch's number and
 * the dataset, and stays the same in later releases. At each step the ranks take the next
 * `batch_size` rows each, so one position in that order says how far all of them have come. */
#ifndef BATTEN_LOADER_H
#define BATTEN_LOADER_H

#include "batten/dataset.h"
#include "batten/tensor.h"

typedef struct batten_loader batten_loader;
/* One rank's way through the rest of one epoch. */
typedef struct batten_pass batten_pass;

typedef enum batten_shuffle {
    BATTEN_SHUFFLE_NONE = 0,
    BATTEN_SHUFFLE_UNIFORM,
    /* Shuffles blocks of a few megabytes, and then the rows within each window of 16 blocks. */
    BATTEN_SHUFFLE_BLOCKS
} batten_shuffle;

typedef struct batten_loader_options {
    size_t struct_size;
    int64_t batch_size; /* By default 1. */
    int64_t rank;
    int64_t world_size; /* By default 1. */
    uint64_t seed;
    /* One number, which pads every column of lists or tensors. Zero fits any dtype. */
    const batten_array *pad;
    batten_shuffle shuffle;
    /* Leaves out a last step that cannot fill every rank's minibatch. Without this, its rows are
     * shared evenly, and are left out only if they are fewer than the ranks. */
    bool drop_last;
    bool reserved[3];
} batten_loader_options;

/* Reads what it must to count the rows that pass the filter, and to give each column its form.
 * `selection` may have columns and a filter. */
BATTEN_API batten_status batten_loader_new(const batten_dataset *dataset,
                                           const batten_selection *selection,
                                           const batten_loader_options *options,
                                           batten_loader **out, batten_error *err);
BATTEN_API void batten_loader_release(const batten_loader *loader);

/* How many minibatches each rank gets in a whole epoch. */
BATTEN_API int64_t batten_loader_num_batches(const batten_loader *loader);

/* What a column is in every minibatch. */
typedef enum batten_form {
    BATTEN_FORM_VALUES = 0,   /* `array`: text, and whatever else is not made of numbers. */
    BATTEN_FORM_STACKED,      /* `tensor`, whose first axis is the rows. */
    BATTEN_FORM_MASKED,       /* The same, for numbers of which some are null in some minibatch. */
    BATTEN_FORM_RAGGED,       /* `array`, for ragged.h. */
    BATTEN_FORM_PADDED,       /* `tensor` and `lengths`, as from batten_ragged_padded(). */
    BATTEN_FORM_PADDED_MASKED /* The same, where some elements are null in some minibatch. */
} batten_form;

/* The fields of a record are columns of their own, and are null where the record is. A list of
 * records gives a column of lists for each field. */
typedef struct batten_loader_column {
    batten_field_path path;
    const batten_schema *schema;
    batten_form form;
} batten_loader_column;

BATTEN_API size_t batten_loader_num_columns(const batten_loader *loader);
/* NULL if there is no such column. */
BATTEN_API const batten_loader_column *batten_loader_column_at(const batten_loader *loader,
                                                               size_t index);

/* A place in an epoch. It is the same on every rank, and any later release resumes from it. */
typedef struct batten_loader_state {
    uint64_t seed;
    uint64_t epoch;
    int64_t position;   /* How many of the epoch's rows the ranks have had. */
    int64_t rows;       /* How many it has. */
    int64_t shuffle;    /* A batten_shuffle. */
    int64_t block_rows; /* Zero but for BATTEN_SHUFFLE_BLOCKS. */
    /* Hashes that recognise the rows: which of them pass the filter, and two kinds of evidence
     * that the dataset is the same, of which either is enough. */
    uint64_t passing;
    uint64_t terms;
    uint64_t digest;
} batten_loader_state;

/* The start of epoch 0. Set `epoch` for another. */
BATTEN_API batten_loader_state batten_loader_first_state(const batten_loader *loader);
/* BATTEN_STALE if the state is of other rows, and BATTEN_INVALID if it is of another kind of
 * shuffle or makes no sense. The minibatch size and the ranks may differ, and the state's seed
 * counts.
 */
BATTEN_API batten_status batten_loader_check_state(const batten_loader *loader,
                                                   const batten_loader_state *state,
                                                   batten_error *err);
/* Moves the state past that many minibatches of each rank; BATTEN_INVALID if fewer are left. */
BATTEN_API batten_status batten_loader_advance(const batten_loader *loader,
                                               batten_loader_state *state, int64_t batches,
                                               batten_error *err);

/* Begins a pass over this rank's minibatches from `state` on. If several processes share the rank's
 * work, each takes every `workers`th minibatch, from minibatch `worker`; a single one passes 0
 * and 1. */
BATTEN_API batten_status batten_loader_start(const batten_loader *loader,
                                             const batten_loader_state *state, int64_t worker,
                                             int64_t workers, batten_pass **out, batten_error *err);

/* One column of a minibatch. The members that its form does not use have no owner, or are NULL.
 * Unlike other tensors, these two are no views, and the caller may write to them. */
typedef struct batten_minibatch_column {
    batten_tensor tensor;
    batten_tensor lengths;
    batten_array *array;
} batten_minibatch_column;

/* Waits for the next minibatch, and fills one item of `columns` for each of the loader's. End their
 * owners and arrays, or call batten_minibatch_columns_release(). At the end of the pass `*rows` is
 * 0, and nothing is filled. After a failure or an interrupt, the next call tries the same minibatch
 * again. A forked child may go on with its parent's pass. */
BATTEN_API batten_status batten_pass_next(batten_pass *pass, batten_minibatch_column *columns,
                                          int64_t *rows, batten_error *err);
BATTEN_API void batten_minibatch_columns_release(batten_minibatch_column *columns, size_t count);
/* Stops the prefetching. It waits at most a second for a read that is under way. */
BATTEN_API void batten_pass_close(batten_pass *pass);

#endif
