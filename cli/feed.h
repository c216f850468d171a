/* Rows from any input into a writer, for append and convert. */
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "files.h"

typedef struct feed {
    input *from; /* NULL for a dataset that was open already. */
    batten_input *reader;
    const char *label;           /* For the progress bar. */
    const batten_schema *schema; /* Of the rows; for JSON, what --like names, or NULL. */
    int64_t rows, line;          /* What the writer has taken, and the line of JSON it ends on. */
} feed;

/* A failure ends the program. A NumPy file from a pipe is first read whole. */
void feed_open(const arguments *given, input *from, const char *label, feed *out);
/* The same for the selected rows of a dataset. */
void feed_open_dataset(const batten_dataset *dataset, const batten_selection *selection,
                       const char *label, feed *out);

/* The part of --flush-every that lines from a pipe may spend before they reach the writer. */
double feed_delay(const arguments *given);

/* Appends rows as they arrive, until the input ends, fails or is interrupted; `last_error` says
 * why. */
batten_status feed_into(feed *source, batten_writer *writer);
bool feed_is_json(const feed *source);
void feed_end(feed *source);

/* Opens the program's one writer. If the program ends before close_writer(), a whole file is given
 * up, and any other is closed. */
batten_writer *open_writer(const char *path, const batten_writer_options *options, bool is_whole);
batten_status close_writer(void);

#endif
