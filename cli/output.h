/* Data, rather than words, on standard output. Any failure ends the program. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "batten/filesystem.h"
#include "batten/table.h"

/* Prints rows `start` to before `stop` as JSON Lines. */
void print_json_rows(const batten_table *rows, int64_t start, int64_t stop);
void print_file(const char *path);

/* A filesystem on which the one whole file that is written goes to standard output. */
const batten_filesystem *output_filesystem(void);

/* Sends standard output to a temporary file, which becomes `path` at publish_output(), and is
 * removed if the program ends before that. It may then be diverted again. */
void divert_output(const char *path);
void publish_output(bool replace, bool sync);

#endif
