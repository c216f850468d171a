/* Datasets: unchanging snapshots of the rows of files, folders or memory.
 *
 * Opening reads only metadata. Any number of threads may read one dataset, and what they read
 * outlives it. A dataset of several files opens them as it needs them, and gives BATTEN_STALE for
 * one that was replaced or removed meanwhile. Negative row and batch numbers count from the end. */
#ifndef BATTEN_DATASET_H
#define BATTEN_DATASET_H

#include "batten/filesystem.h"
#include "batten/filter.h"
#include "batten/table.h"

typedef struct batten_dataset batten_dataset;
typedef struct batten_scanner batten_scanner;
typedef struct batten_follower batten_follower;

/* What Parquet's INT96 timestamps become. Nanoseconds reach only the years 1677 to 2262. */
typedef enum batten_int96_unit {
    BATTEN_INT96_NANOSECONDS = 0,
    BATTEN_INT96_MICROSECONDS,
    BATTEN_INT96_MILLISECONDS,
    BATTEN_INT96_SECONDS
} batten_int96_unit;

typedef struct batten_dataset_options {
    size_t struct_size;
    batten_checksums checksums;
    int threads; /* By default, every core that the process may use. */
    batten_int96_unit int96_unit;
    const batten_filesystem *filesystem;
    /* Beyond either of these, BATTEN_LIMIT. The second is for what one call decodes from one file;
     * views do not count. */
    uint64_t max_footer_bytes;
    uint64_t max_decoded_bytes;
    /* Reads files into memory of the library's own, so that no result is a view of one. */
    bool no_mmap;
    bool reserved[7];
    /* The name of a column to add, which holds the path of each row's file as it was when the
     * dataset was opened. BATTEN_SCHEMA if there is such a column already. */
    const char *source_column;
} batten_dataset_options;

/* Opens a file, a folder, or a glob (`*`, `?`, `[a-z]`, and `**` for any depth). A path that exists
 * is never taken for a glob. Content decides a file's format, not its name.
 *
 * A folder with a manifest has the rows that the manifest lists. Other folders, and globs, have
 * those of their data files in natural order, under one schema that fits them all (or else
 * BATTEN_SCHEMA), with a column for each `key=value` folder name. */
BATTEN_API batten_status batten_dataset_open(const char *path,
                                             const batten_dataset_options *options,
                                             batten_dataset **out, batten_error *err);
/* A folder as it was after commit `version`. BATTEN_STALE if rows or columns that it had then have
 * been removed since. Merging and compaction do no harm. */
BATTEN_API batten_status batten_dataset_open_version(const char *folder, int64_t version,
                                                     const batten_dataset_options *options,
                                                     batten_dataset **out, batten_error *err);
/* The rows of several files, folders or globs, in the order given. */
BATTEN_API batten_status batten_dataset_open_paths(const char *const *paths, size_t count,
                                                   const batten_dataset_options *options,
                                                   batten_dataset **out, batten_error *err);
/* Reads a file's content in place. `release(context)` is called, on any thread, once the dataset
 * and all views of the bytes have ended, on failure too. If it is NULL the bytes are copied. `name`
 * stands for the path in messages, and may be NULL. */
BATTEN_API batten_status batten_dataset_open_bytes(batten_bytes bytes, void (*release)(void *),
                                                   void *context, const char *name,
                                                   const batten_dataset_options *options,
                                                   batten_dataset **out, batten_error *err);
/* Shares a table of rows, whose chunks become the batches. */
BATTEN_API batten_status batten_dataset_from_table(const batten_table *table, batten_dataset **out,
                                                   batten_error *err);

BATTEN_API batten_dataset *batten_dataset_retain(const batten_dataset *dataset);
/* Its files close once its columns and scanners have ended too. */
BATTEN_API void batten_dataset_release(const batten_dataset *dataset);

BATTEN_API const batten_schema *batten_dataset_schema(const batten_dataset *dataset);
BATTEN_API int64_t batten_dataset_num_rows(const batten_dataset *dataset);
/* Counts row groups and record batches, for which it may have to open every file. */
BATTEN_API batten_status batten_dataset_num_batches(const batten_dataset *dataset, int64_t *out,
                                                    batten_error *err);
BATTEN_API batten_status batten_dataset_batch_rows(const batten_dataset *dataset, int64_t batch,
                                                   int64_t *out, batten_error *err);
/* The absolute path or glob that was opened (the first, of several), or else a name for messages.
 */
BATTEN_API const char *batten_dataset_path(const batten_dataset *dataset);
/* BATTEN_FORMAT_AUTO for a table, for no files, and for files of several formats. */
BATTEN_API batten_format batten_dataset_format(const batten_dataset *dataset);
/* Zero for bytes and tables. */
BATTEN_API size_t batten_dataset_num_files(const batten_dataset *dataset);
/* The absolute path of a file, in row order; NULL if there is no such file. */
BATTEN_API const char *batten_dataset_file(const batten_dataset *dataset, size_t index);
/* Its size in bytes when it was opened; -1 if there is no such file, or its manifest omits that. */
BATTEN_API int64_t batten_dataset_file_size(const batten_dataset *dataset, size_t index);
/* The number of the last commit in a snapshot of a folder; -1 for anything else, or if it has none.
 */
BATTEN_API int64_t batten_dataset_version(const batten_dataset *dataset);
/* Whether a file was not closed: its writer is busy, or died. */
BATTEN_API bool batten_dataset_is_live(const batten_dataset *dataset);
/* Whether a stream ends inside a batch, which is left out. */
BATTEN_API bool batten_dataset_is_cut(const batten_dataset *dataset);
/* Estimates the bytes that small batches or parts take beyond their values. `*out` is 0 unless that
 * passes both ten times the values and some tens of MiB, when compaction is well worth it. */
BATTEN_API batten_status batten_dataset_overhead(const batten_dataset *dataset, uint64_t *out,
                                                 batten_error *err);
/* What opening noticed that is no failure, but that the user should hear of: for instance, files
 * that have no column in common. Each message names its file, and is NULL if out of range. */
BATTEN_API size_t batten_dataset_num_warnings(const batten_dataset *dataset);
BATTEN_API const char *batten_dataset_warning(const batten_dataset *dataset, size_t index);

/* With a `step` of 0, the one position `start`, which must exist. Otherwise a slice as in Python:
 * negative ends count from the end, and both are cut to fit, so INT64_MIN and INT64_MAX leave an
 * end open. */
typedef struct batten_index {
    int64_t start;
    int64_t stop;
    int64_t step;
} batten_index;

/* One row, as a struct array of length 1. */
BATTEN_API batten_status batten_dataset_row(const batten_dataset *dataset, int64_t row,
                                            batten_array **out, batten_error *err);
BATTEN_API batten_status batten_dataset_slice(const batten_dataset *dataset, batten_index rows,
                                              batten_table **out, batten_error *err);
BATTEN_API batten_status batten_dataset_batch(const batten_dataset *dataset, int64_t batch,
                                              batten_table **out, batten_error *err);

/* What to read. NULL, like a struct of zeros, selects everything. */
typedef struct batten_selection {
    size_t struct_size;
    /* The fields to keep, in this order; NULL for all. A nested field stays inside the structs and
     * lists that lead to it, and a path names only the structs' fields.
     *
     * A path of one name that no column has is looked up as by batten_field_path_find(), and then
     * as a pattern with `*`, `?` and `[a-z]`, such as "val_*" or "*.pt". A wildcard stays within
     * one field's name. A pattern keeps its matches in the schema's order, and must have one. */
    const batten_field_path *columns;
    size_t column_count;
    const batten_filter *filter; /* It may test fields that are not kept. */
    const batten_index *rows;    /* A slice with a step of 1, taken before the filter. */
} batten_selection;

BATTEN_API batten_status batten_dataset_read(const batten_dataset *dataset,
                                             const batten_selection *selection, batten_table **out,
                                             batten_error *err);
/* These rows in this order, repeats included. Large values stay views. `selection` may have only
 * columns. */
BATTEN_API batten_status batten_dataset_take(const batten_dataset *dataset, const int64_t *rows,
                                             size_t count, const batten_selection *selection,
                                             batten_table **out, batten_error *err);

/* Reads in order, some tens of megabytes at a time, however large the batches are. */
BATTEN_API batten_status batten_dataset_scan(const batten_dataset *dataset,
                                             const batten_selection *selection,
                                             batten_scanner **out, batten_error *err);
BATTEN_API const batten_schema *batten_scanner_schema(const batten_scanner *scanner);
/* Sets `*out` to one or more rows, or to NULL at the end. After a failure, the next call tries the
 * same rows again. */
BATTEN_API batten_status batten_scanner_next(batten_scanner *scanner, batten_table **out,
                                             batten_error *err);
/* Turns the rest of the scan into an Arrow stream. Takes `scanner` over, on failure too. */
BATTEN_API batten_status batten_scanner_export(batten_scanner *scanner,
                                               struct ArrowArrayStream *out, batten_error *err);
BATTEN_API void batten_scanner_close(batten_scanner *scanner);

/* How a slice of the batches (NULL for all) is stored: one record for each column of each batch,
 * with `file`, `batch` (within the file), its `rows`, `column` (a list of names), `offset`,
 * `stored_bytes`, `plain_bytes`, `codec`, `values` and `nulls`. Parquet adds `encodings`, `min` and
 * `max` (as text), `has_bloom_filter`, `sorted` (null, or the column's `key` in the sort order,
 * from 1, with `descending` and `nulls_first`) and, if asked, `pages`. A table has no such records.
 */
BATTEN_API batten_status batten_dataset_layout(const batten_dataset *dataset,
                                               const batten_index *batches, bool with_pages,
                                               batten_table **out, batten_error *err);

/* A later snapshot of the same paths, which reads only what is new. If nothing is, it may be
 * `dataset` itself, retained. */
BATTEN_API batten_status batten_dataset_refresh(const batten_dataset *dataset, batten_dataset **out,
                                                batten_error *err);

/* Follows the dataset's paths from row `start` on, as rows are committed. */
BATTEN_API batten_status batten_dataset_follow(const batten_dataset *dataset, int64_t start,
                                               batten_follower **out, batten_error *err);
/* As batten_dataset_follow(), for a path that need not exist yet. */
BATTEN_API batten_status batten_follower_open(const char *path,
                                              const batten_dataset_options *options, int64_t start,
                                              batten_follower **out, batten_error *err);
/* Waits for rows, and sets `*out` to a struct array of them and `*first_row` to the number of the
 * first. `*out` stays NULL if none came in `timeout_seconds`; a negative timeout waits for ever.
 * `selection` may have only columns.
 *
 * Where rows were replaced, the numbers step back to the first that changed. Widening and
 * compaction repeat no rows, but later arrays have the wider schema. */
BATTEN_API batten_status batten_follower_next(batten_follower *follower,
                                              const batten_selection *selection,
                                              double timeout_seconds, int64_t *first_row,
                                              batten_array **out, batten_error *err);
BATTEN_API void batten_follower_close(batten_follower *follower);

#endif
