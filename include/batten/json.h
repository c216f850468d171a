/* JSON Lines, both ways. docs/json-lines.md gives the text of every type.
 *
 * What is written is strict JSON that loses no value: integers keep all 64 bits, and a float has
 * the fewest digits that read back as itself at its own width. The locale plays no part. */
#ifndef BATTEN_JSON_H
#define BATTEN_JSON_H

#include "batten/value.h"

/* Takes the next bytes of the text, whole. Returns 0, or an errno value that ends the call. */
typedef int (*batten_json_output)(void *context, const void *bytes, size_t size);

/* Writes each row of a struct array as one object and a newline, in bounded memory however large a
 * row is. BATTEN_IO passes on the output's failure. */
BATTEN_API batten_status batten_json_write_rows(const batten_array *rows, batten_json_output output,
                                                void *context, batten_error *err);

/* Prints one value of any type, with no newline. End `*out` with batten_free(). */
BATTEN_API batten_status batten_json_value_text(batten_value value, char **out, batten_error *err);

/* Reads records from text that arrives in chunks. It takes objects one after another, on one line
 * each or not, or inside a top-level array; in UTF-8, UTF-16 or UTF-32, with any line endings. */
typedef struct batten_json_reader batten_json_reader;

/* A longer record is refused with BATTEN_LIMIT. */
#define BATTEN_JSON_MAX_RECORD_BYTES (1 << 30)

typedef struct batten_json_options {
    size_t struct_size;
    /* The rows get exactly the schema that batten_json_reader_next() is given: nothing widens, and
     * floats round to the declared width. */
    bool exact_schema;
    const char *name; /* Stands for the input in messages. */
} batten_json_options;

BATTEN_API batten_status batten_json_reader_new(const batten_json_options *options,
                                                batten_json_reader **out, batten_error *err);
BATTEN_API void batten_json_reader_free(batten_json_reader *reader);

/* Copies the next bytes, which may end anywhere. Faults in the text show only in
 * batten_json_reader_next(), once the records before them were handed over. */
BATTEN_API batten_status batten_json_reader_feed(batten_json_reader *reader, const void *bytes,
                                                 size_t size, batten_error *err);
/* Says that no more will come, which makes an unfinished record a fault. */
BATTEN_API void batten_json_reader_end_input(batten_json_reader *reader);

/* Sets `*out` to a struct array of whole records that were fed, or to NULL if there are none; call
 * it until then. `schema` is that of the rows so far, as batten_writer_schema() gives it, or NULL.
 * It says which strings stand for dates, bytes and the like, and the rows have it, widened for them
 * where they need that.
 *
 * A failure concerns the first record not yet handed over, and names its line: BATTEN_CORRUPT for
 * text that is not JSON, BATTEN_SCHEMA for a value that would have to be changed or dropped, and
 * BATTEN_LIMIT. The reader never goes past such a record. */
BATTEN_API batten_status batten_json_reader_next(batten_json_reader *reader,
                                                 const batten_schema *schema, batten_array **out,
                                                 batten_error *err);

/* The line, counted from 1, on which the last record that was handed over ends; 0 before any. */
BATTEN_API int64_t batten_json_reader_line(const batten_json_reader *reader);

#endif
