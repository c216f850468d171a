/* Columns: one field of some of a dataset's rows. Making one reads nothing, and reading one reads
 * only that field. A column keeps its dataset alive. */
#ifndef BATTEN_COLUMN_H
#define BATTEN_COLUMN_H

#include "batten/dataset.h"
#include "batten/state.h"

typedef struct batten_column batten_column;

/* `name` may have dots, as for batten_field_path_find(). BATTEN_NOT_FOUND says whether it is
 * missing or duplicated. */
BATTEN_API batten_status batten_dataset_column(const batten_dataset *dataset, const char *name,
                                               batten_column **out, batten_error *err);
/* A field of a column of structs, null where the struct is. Of lists of structs, it gives lists of
 * that field. */
BATTEN_API batten_status batten_column_field(const batten_column *column, const char *name,
                                             batten_column **out, batten_error *err);
BATTEN_API batten_status batten_column_slice(const batten_column *column, batten_index rows,
                                             batten_column **out, batten_error *err);

BATTEN_API batten_column *batten_column_retain(const batten_column *column);
BATTEN_API void batten_column_release(const batten_column *column);

BATTEN_API const batten_schema *batten_column_schema(const batten_column *column);
BATTEN_API int64_t batten_column_length(const batten_column *column);

/* All values, as a table whose schema is the column's. */
BATTEN_API batten_status batten_column_read(const batten_column *column, batten_table **out,
                                            batten_error *err);
/* As batten_dataset_scan(), for tables whose schema is the column's. */
BATTEN_API batten_status batten_column_scan(const batten_column *column, batten_scanner **out,
                                            batten_error *err);
/* As batten_dataset_take(). */
BATTEN_API batten_status batten_column_take(const batten_column *column, const int64_t *rows,
                                            size_t count, batten_table **out, batten_error *err);

/* The value in `row`, as an array of length 1. Each of the `count` indices narrows it along one
 * tensor axis or list level, as in NumPy: a position drops that level and a slice keeps it. Only
 * what is needed is read, and elements that lie together stay a view.
 *
 * A null on the way gives a null. A missing position, or too many indices, is BATTEN_OUT_OF_RANGE.
 */
BATTEN_API batten_status batten_column_value(const batten_column *column, int64_t row,
                                             const batten_index *indices, size_t count,
                                             batten_array **out, batten_error *err);

/* As batten_value_state(), for the value in `row`. Where a tensor shares its memory with one
 * outside the column, as a tied weight does, this also reads that one's elements. */
BATTEN_API batten_status batten_column_state(const batten_column *column, int64_t row,
                                             batten_state **out, batten_error *err);

#endif
