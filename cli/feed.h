/* Rows from any input into a writer, for append and convert. */
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "batten/json.h"
#include "files.h"

/* Must not move while it is open. */
typedef struct feed {
    input *from;
    const char *label;     /* For the progress bar. */
    batten_schema *schema; /* Of the rows; for JSON, what --like names, or NULL. */
    struct ArrowArrayStream stream;
    batten_json_reader *json; /* If this is set, `stream` is not. */
    int64_t total_rows;       /* 0 where it is not known. */
    int64_t rows, line;       /* What the writer has taken, and the line of JSON it ends on. */
} feed;

/* A failure ends the program. A NumPy file from a pipe is first read whole. */
void feed_open(const arguments *given, input *from, const char *label, feed *out);
/* The same for the selected rows of a dataset. */
void feed_open_dataset(const batten_dataset *dataset, const batten_selection *selection,
                       const char *label, feed *out);

/* Appends rows as they arrive, until the input ends, fails or is interrupted; `error` says why. */
batten_status feed_into(feed *source, batten_writer *writer);
void feed_end(feed *source);

/* Opens the program's one writer. If the program ends before close_writer(), a whole file is given
 * up, and any other is closed. */
batten_writer *open_writer(const char *path, const batten_writer_options *options, bool is_whole);
batten_status close_writer(void);

#endif
