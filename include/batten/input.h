/* Rows from every format that Batten can import: Parquet and Arrow, JSON Lines, and NumPy's files.
 *
 *     batten_input_open("steps.jsonl", NULL, &input, &err);
 *     while (batten_input_next(input, so_far, &rows, &err) == BATTEN_OK && rows) {
 *         batten_writer_append_array(writer, rows, &err);
 *         so_far = batten_writer_schema(writer);
 *         batten_array_release(rows);
 *     }
 */
#ifndef BATTEN_INPUT_H
#define BATTEN_INPUT_H

#include "batten/dataset.h"
#include "batten/stream.h"

/* The values of batten_format, and the formats that are only imported and exported. */
typedef enum batten_file_type {
    BATTEN_FILE_UNKNOWN = BATTEN_FORMAT_AUTO,
    BATTEN_FILE_PARQUET = BATTEN_FORMAT_PARQUET,
    BATTEN_FILE_ARROW = BATTEN_FORMAT_ARROW,
    BATTEN_FILE_ARROW_STREAM = BATTEN_FORMAT_ARROW_STREAM,
    BATTEN_FILE_JSON,
    BATTEN_FILE_NPY,
    BATTEN_FILE_NPZ /* Any zip archive is taken for one. */
} batten_file_type;

/* The type that a path's ending suggests. */
BATTEN_API batten_file_type batten_file_type_of_name(const char *path);
/* The type of a file that starts so; give up to 4,096 bytes. Text that does not start as JSON does
 * still counts as that if `path` suggests it or is NULL, so that its fault is told with a line. */
BATTEN_API batten_file_type batten_file_type_of_start(batten_bytes start, const char *path);

/* Whether a call refused a sound file of another format, such as CSV or ORC. For the sake of
 * programs that expect it, the status is then BATTEN_CORRUPT, but nothing is damaged. */
BATTEN_API bool batten_error_is_other_format(const batten_error *err);

typedef struct batten_input batten_input;

typedef struct batten_input_options {
    size_t struct_size;
    /* For Parquet and Arrow files, whose checksums are checked whatever it says. Its filesystem
     * serves the other formats too. */
    const batten_dataset_options *dataset;
    const batten_schema *schema; /* For JSON: the rows get exactly this one. */
    const char *column_name;     /* For a .npy file, as in batten_npy_options. */
    /* Called as the work advances, unless its size is unknown. The unit is unspecified. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
} batten_input_options;

/* Opens a file of any of these types, told by its content, or whatever else batten_dataset_open()
 * takes. */
BATTEN_API batten_status batten_input_open(const char *path, const batten_input_options *options,
                                           batten_input **out, batten_error *err);

/* The selected rows of a dataset. `selection` may be NULL. */
BATTEN_API batten_status batten_input_of_dataset(const batten_dataset *dataset,
                                                 const batten_selection *selection,
                                                 const batten_input_options *options,
                                                 batten_input **out, batten_error *err);

/* Bytes that arrive over time. It grows as an options struct does. */
typedef struct batten_pipe {
    size_t struct_size;
    const char *name;      /* For messages. */
    batten_file_type type; /* JSON or an Arrow stream. The others need a file that can seek. */
    batten_stream_input read;
    /* Whether `read` would return within this time. With it, records of JSON are handed over at
     * each pause, and within `most_delay`. Without it, they are gathered into large batches. */
    bool (*is_ready)(void *context, int milliseconds);
    void *context;     /* Must outlive the input. */
    double most_delay; /* In seconds. By default, half of one. */
} batten_pipe;

BATTEN_API batten_status batten_input_of_pipe(const batten_pipe *pipe,
                                              const batten_input_options *options,
                                              batten_input **out, batten_error *err);

BATTEN_API void batten_input_close(batten_input *input);

/* The schema of all the rows. NULL for JSON, unless the options gave one. */
BATTEN_API const batten_schema *batten_input_schema(const batten_input *input);

/* Sets `*out` to a struct array of the next rows, or to NULL at the end. `so_far` matters only to
 * JSON that has no schema: it is what batten_json_reader_next() takes. All whole records before a
 * failure are handed over first. */
BATTEN_API batten_status batten_input_next(batten_input *input, const batten_schema *so_far,
                                           batten_array **out, batten_error *err);

/* For JSON, what batten_json_reader_line() gives. Otherwise 0. */
BATTEN_API int64_t batten_input_line(const batten_input *input);

#endif
