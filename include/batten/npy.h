/* NumPy's .npy and .npz files, as rows. Nothing is ever unpickled.
 *
 * An array's first axis is the rows, and what remains is each row's value: a scalar, a list or a
 * tensor. A .npy file is one column, or one for each field of a structured array. An .npz file has
 * one column for each array. If its arrays differ in length, or one has no axis, they make a single
 * row instead; the schema's metadata notes that, and writing restores their shapes. */
#ifndef BATTEN_NPY_H
#define BATTEN_NPY_H

#include "batten/dataset.h"

typedef struct batten_npy_options {
    size_t struct_size;
    const batten_filesystem *filesystem;
    /* Called as the work advances. The unit is unspecified. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;

    /* For writing. */
    bool as_archive; /* An .npz file, whatever the path's ending. */
    bool deflate;    /* Compress an archive, as numpy.savez_compressed() does. */
    bool no_sync;
    bool no_overwrite; /* Fail with EEXIST rather than replace a file. */

    /* For reading a .npy file: its column's name. By default the file's, without the ending. */
    const char *column_name;
} batten_npy_options;

/* Opens a .npy or .npz file, told apart by content, as a stream of rows. The caller ends `*out`
 * through its `release` member. It holds a few megabytes at a time, or one row if that is more;
 * but the whole of an archive's array in Fortran order.
 *
 * BATTEN_UNSUPPORTED for arrays of Python objects, long doubles, and time units that Arrow cannot
 * hold exactly. BATTEN_LIMIT beyond 10,000 arrays, or a header of 1 MiB. */
BATTEN_API batten_status batten_npy_read(const char *path, const batten_npy_options *options,
                                         struct ArrowArrayStream *out, batten_error *err);

/* Writes the selected rows as a whole file, put in place by an atomic rename, in bounded memory.
 * It is an archive if the path ends in ".npz". The rows are read twice, as shapes come first.
 *
 * BATTEN_SCHEMA, naming the column, for what an array cannot hold: shapes that vary, nulls (except
 * of times, which become NaT), decimals, times of day, intervals, maps and unions. */
BATTEN_API batten_status batten_npy_write(const char *path, const batten_dataset *dataset,
                                          const batten_selection *selection,
                                          const batten_npy_options *options, batten_error *err);

#endif
