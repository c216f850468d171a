/* Using what a parser made of a fuzzer's input, in all the ways that a program might. */
#ifndef TESTS_FUZZ_EXERCISE_H
#define TESTS_FUZZ_EXERCISE_H

#include "array/array.h"
#include "batten/batten.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_finding(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_finding(const char *what, const char *file, int line);

/* Pass `&fuzz_error` to each call. */
extern batten_error fuzz_error;
/* No allocation over 64 MiB succeeds. That is a finding, except in calls that have no low limit on
 * what they decode: set this around them. */
extern bool fuzz_may_lack_memory;

/* Whether the call succeeded. A failure must have set the error. */
bool succeeds(batten_status status);
/* The same, and the message must name `path`. */
bool succeeds_on(const char *path, batten_status status);

/* Lends the bytes before the next separator, or all if there is none, and moves past both. */
batten_bytes take_until(batten_bytes *rest, char separator);
/* End the copy with bt_free(). */
char *copy_text(batten_bytes bytes);
/* Appends a log's text, with a checksum in place of the brace that ends each line. */
void seal_lines(batten_bytes text, bt_vec *out);

/* Options with a low limit on decoding. An input's size picks the filesystem and the checksums,
 * so that a finding is a plain file. */
batten_dataset_options fuzz_options(size_t size);

/* Each checks its argument, reads all its values (up to some thousands), and releases it. */
void exercise_schema(const batten_schema *schema);
void exercise_array(const batten_array *array);
void exercise_table(const batten_table *table);
void exercise_stream(struct ArrowArrayStream *stream);
void exercise_column(const batten_column *column);
void exercise_state(batten_state *state);

/* Reads all rows. Returns whether that worked. */
bool exercise_rows(const batten_dataset *dataset);
/* That, and random access, scans, columns, filters, pieces and the layout table. */
bool exercise_dataset(const batten_dataset *dataset);
/* Takes the rows that a follower has ready. A NULL `*follower` first starts to follow `dataset`. */
void exercise_follower(batten_follower **follower, const batten_dataset *dataset);
/* What exercise_dataset() does, and verifying, salvaging and resuming, for a single file. */
void exercise_file(batten_bytes content);

#endif
