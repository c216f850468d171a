/* Inputs, whether files or pipes, and the options for reading and writing that flags give.
 * Unless a function returns a status, its failure ends the program. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "batten/dataset.h"
#include "batten/input.h"
#include "batten/maintain.h"
#include "batten/writer.h"
#include "commands.h"

typedef struct input {
    const char *path;      /* NULL for a pipe, until input_path() keeps its content. */
    const char *name;      /* For messages. */
    batten_file_type type; /* Unknown for a folder or a pattern too. */
    int descriptor;
    uint64_t size, done; /* In bytes. The size of a pipe is 0. */
    uint8_t start[4096]; /* Read to tell the type, and given again by input_read(). */
    size_t start_size;
    uint64_t done_before_signal;
    bool has_ended;
} input;

bool is_standard_stream(const char *operand);

/* Opens a path, or standard input for "-", and reads no more than it needs to tell the type. */
void input_open(const char *operand, input *out);
/* Whether it is for batten_dataset_open(), which either takes it or can say most about it. */
bool input_is_dataset(const input *from);
/* A batten_stream_input, whose context is the input. */
int input_read(void *context, void *into, size_t size, size_t *done);
/* Whether input_read() would return within this time. */
bool input_is_ready(void *context, int milliseconds);
/* The input's path. The rest of a pipe is first copied to a temporary file. */
const char *input_path(input *from);
/* The same for an operand that must be a Parquet or Arrow file, or a folder. */
const char *operand_path(const char *operand);

/* A path where nothing is yet, in a folder that is removed at exit. Messages call it `name`. */
const char *temporary_path(const char *name);
/* Makes signals stop the library's long calls, so that they and the exit can tidy up. */
void stop_at_signals(void);

batten_dataset_options reading_options(const arguments *given);
batten_dataset *open_path(const arguments *given, const char *path);
/* Checks every checksum, or damage would be copied and given new, valid ones. */
batten_dataset *open_to_copy(const arguments *given, const char *path);
/* All the operands, any of which may be a pipe, as one dataset. */
batten_dataset *open_operands(const arguments *given);

/* By --format, or else by the path's ending. */
batten_file_type format_of_target(const arguments *given, const char *path);
/* For a target that must be Parquet or Arrow. The options have no schema. */
batten_writer_options writing_options(const arguments *given, const char *path);
/* `label` is for the progress bar. */
batten_maintain_options maintain_options(const arguments *given, const char *target,
                                         const char *label);
/* The schema that --like names, or NULL. The caller releases it. */
batten_schema *model_schema(const arguments *given);

#endif
