/* Gathering flat columns by row number. Where runs are short, that beats a call and a mispredicted
 * branch for each run, and the numbers serve every column of a struct. */
#ifndef BT_ARRAY_TAKE_FLAT_H
#define BT_ARRAY_TAKE_FLAT_H

#include "array/take.h"
#include "base/vec.h"

/* Starts as {0}. */
typedef struct bt_picks {
    bt_vec sources; /* Of bt_run: a struct array, and its share of `rows`. */
    bt_buffer rows; /* Of int64: counted in the children of their source. */
    int64_t length;
} bt_picks;

/* Lists the rows of runs of struct arrays. It leaves `length` zero where runs are the quicker way.
 */
batten_status bt_picks_of(const bt_run *runs, size_t count, bt_picks *out, batten_error *err);
void bt_picks_free(bt_picks *picks);

/* Sets `*out` to the picked rows of one child, or to NULL if that must be gathered by runs. */
batten_status bt_pick_child(const bt_picks *picks, const batten_schema *schema, size_t child,
                            batten_array **out, batten_error *err);

#endif
