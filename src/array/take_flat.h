/* Taking flat columns by row number. Where runs are short, that beats a call and a mispredicted
 * branch for each run, and the numbers serve every column of a struct. */
#ifndef BT_ARRAY_TAKE_FLAT_H
#define BT_ARRAY_TAKE_FLAT_H

#include "array/array.h"
#include "base/vec.h"

/* Starts as {0}. */
typedef struct bt_row_numbers {
    bt_vec sources; /* Of bt_run: a struct array, and the range of `rows` that is its own. */
    bt_buffer rows; /* Of int64: counted in the children of their source. */
    int64_t length;
} bt_row_numbers;

/* Lists the row numbers of runs of struct arrays. It leaves `length` zero if the runs are long
 * enough to be copied faster as they are. */
batten_status bt_row_numbers_of(const bt_run *runs, size_t count, bt_row_numbers *out,
                                batten_error *err);
void bt_row_numbers_free(bt_row_numbers *numbers);

/* Sets `*out` to the listed rows of one child, or to NULL if that must be taken by runs. */
batten_status bt_take_flat_child(const bt_row_numbers *numbers, const batten_schema *schema,
                                 size_t child, batten_array **out, batten_error *err);

#endif
