/* Tables: immutable rows in memory, as a run of arrays (chunks) that share one schema. The schema
 * is a struct for whole rows, and a column's own field for one column's values. */
#ifndef BATTEN_TABLE_H
#define BATTEN_TABLE_H

#include "batten/array.h"

typedef struct batten_table batten_table;

/* Shares the chunks, whose types must equal `schema`. */
BATTEN_API batten_status batten_table_new(const batten_schema *schema, batten_array *const *chunks,
                                          size_t count, batten_table **out, batten_error *err);
/* Reads `source` to its end and releases it, on failure too. */
BATTEN_API batten_status batten_table_import(struct ArrowArrayStream *source, batten_table **out,
                                             batten_error *err);
/* Shares the chunks. The caller ends `*out` through its `release` member. */
BATTEN_API batten_status batten_table_export(const batten_table *table,
                                             struct ArrowArrayStream *out, batten_error *err);

BATTEN_API batten_table *batten_table_retain(const batten_table *table);
BATTEN_API void batten_table_release(const batten_table *table);

BATTEN_API const batten_schema *batten_table_schema(const batten_table *table);
BATTEN_API int64_t batten_table_num_rows(const batten_table *table);
/* The sum of batten_array_size() over its chunks. */
BATTEN_API uint64_t batten_table_size(const batten_table *table);
BATTEN_API size_t batten_table_num_chunks(const batten_table *table);
/* NULL if there is no such chunk. */
BATTEN_API const batten_array *batten_table_chunk(const batten_table *table, size_t index);

/* Lends the chunk that holds `row` and sets `*index` to its place there; NULL if out of range. */
BATTEN_API const batten_array *batten_table_locate(const batten_table *table, int64_t row,
                                                   int64_t *index);

/* All rows as one array: the only chunk itself, or else a copy. BATTEN_LIMIT if they overflow the
 * type's 32-bit offsets. */
BATTEN_API batten_status batten_table_combine(const batten_table *table, batten_array **out,
                                              batten_error *err);

/* The same rows, with a copy of whatever is a view of a file or of a caller's memory. They then
 * survive another library's writing over that file. BATTEN_LIMIT if that would copy more than
 * `max_bytes`, for which 0 stands for a quarter of batten_memory_limit(). */
BATTEN_API batten_status batten_table_detach(const batten_table *table, uint64_t max_bytes,
                                             batten_table **out, batten_error *err);

/* The same rows, ready for pandas or polars, which trust their own metadata over the values. That
 * metadata is corrected, and a column whose categories have a noted order becomes an ordered
 * dictionary of all of them. `*warning` is NULL, or says what could not be kept; end it with
 * batten_free(). */
BATTEN_API batten_status batten_table_repair_metadata(const batten_table *table, batten_table **out,
                                                      char **warning, batten_error *err);

#endif
