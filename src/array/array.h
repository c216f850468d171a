/* The inside of an array: Arrow's columnar layout, with named buffers.
 *
 * 1. An array that leaves the code that made it is valid: every offset, index and view that its
 *    rows reach is in bounds, text is UTF-8, and buffers are aligned for their entries (up to 8).
 * 2. `validity.data` is NULL exactly when no value is null (or the type has no validity).
 * 3. `offset` applies to the array's own buffers and, as in Arrow, to the children of structs,
 *    sparse unions and fixed lists, on top of the children's own offsets.
 *
 * A "plan" is an array struct on the stack, from which bt_array_new() makes the shared array. */
#ifndef BT_ARRAY_ARRAY_H
#define BT_ARRAY_ARRAY_H

#include "base/bits.h"
#include "batten/array.h"
#include "type/path.h"
#include "type/schema.h"

/* Shared and immutable. bt_layout says which members a type uses. */
struct batten_array {
    const batten_schema *schema;
    int64_t length;
    int64_t offset;
    int64_t null_count; /* In a plan, BT_COUNT_NULLS has them counted. */
    bt_buffer validity;
    bt_buffer offsets;
    bt_buffer values;
    size_t block_count;
    const bt_buffer *blocks;       /* What long views point into. */
    batten_array *const *children; /* As many as the schema has. */
};

enum { BT_COUNT_NULLS = -1, BT_VIEW_SIZE = 16, BT_VIEW_INLINE_MAX = 12 };

/* Retains all that the plan refers to, and checks nothing. The caller still releases its own
 * references, for which there is bt_array_plan_release(). */
batten_status bt_array_new(const batten_array *plan, batten_array **out, batten_error *err);
/* Releases a plan's validity, offsets and values. */
void bt_array_plan_release(batten_array *plan);
/* Releases each array, and frees the list. Accepts NULL for either. */
void bt_arrays_free(batten_array **arrays, size_t count);

/* A plan with the rows and the nulls of `array`, which the caller releases. */
static inline batten_array bt_plan_like(const batten_array *array, const batten_schema *schema) {
    return (batten_array){.schema = schema,
                          .length = array->length,
                          .null_count = array->null_count,
                          .validity = bt_buffer_retain(&array->validity)};
}

/* Makes the array unless `status` is a failure already, and releases the plan either way. */
static inline batten_status bt_plan_finish(batten_status status, batten_array *plan,
                                           batten_array **out, batten_error *err) {
    if (status == BATTEN_OK) status = bt_array_new(plan, out, err);
    bt_array_plan_release(plan);
    return status;
}

/* Gives a plan its offsets, unset but for the first, which is 0. NULL on failure. */
uint8_t *bt_plan_offsets(batten_array *plan);
/* BATTEN_LIMIT if the offsets of `schema` cannot reach `end`. */
batten_status bt_check_offset(const batten_schema *schema, int64_t end, const bt_path *path,
                              batten_error *err);

/* A view of child `index` of a struct, sparse union or fixed list, covering just the parent's rows.
 * The parent's nulls are not applied. */
batten_status bt_array_child(const batten_array *array, size_t index, batten_array **out,
                             batten_error *err);
/* The same values under `schema`, which has the same layout at every level. */
batten_status bt_array_relabel(const batten_array *array, const batten_schema *schema,
                               batten_array **out, batten_error *err);

/* In what follows `index` counts from the array's first row, and must be in range. */

/* By the array's own validity only: see bt_array_resolve() for encoded types. */
static inline bool bt_array_is_null(const batten_array *array, int64_t index) {
    if (!array->validity.data) return array->schema->type == BATTEN_TYPE_NULL;
    return !bt_bit(array->validity.data, array->offset + index);
}

/* Whether it has no value, being empty or all null. As above, only its own validity counts. */
static inline bool bt_array_is_all_null(const batten_array *array) {
    return array->null_count == array->length;
}

/* Copies `count` entries, each with `shift` added. */
void bt_shift_offsets(const uint8_t *from, size_t from_width, int64_t count, int64_t shift,
                      uint8_t *to, size_t to_width);

/* An entry of `offsets`. For bytes and lists, `index` may also be the length. */
static inline int64_t bt_array_offset_at(const batten_array *array, int64_t index) {
    return bt_load_signed(array->offsets.data, bt_offset_width(array->schema),
                          array->offset + index);
}

/* An entry of `values` that is an integer of up to 8 bytes: numbers, times, dictionary indices.
 * A uint64 comes back as its bits. */
int64_t bt_array_integer_at(const batten_array *array, int64_t index);
/* The bytes of a string, a binary, or any fixed-width value. */
batten_bytes bt_array_bytes_at(const batten_array *array, int64_t index);

typedef struct bt_span {
    int64_t start;
    int64_t count;
} bt_span;

/* Where the elements of a list of any kind, or of a map, lie in `children[0]`. */
bt_span bt_array_list_at(const batten_array *array, int64_t index);
/* Where the values of `rows` lie in the children, for a type with bt_has_ordered_children(). */
bt_span bt_array_child_rows(const batten_array *array, bt_span rows);
/* Which child of a union holds the value. */
size_t bt_array_union_child_at(const batten_array *array, int64_t index);
/* Which run of a run-end encoded array holds the value. */
int64_t bt_array_run_at(const batten_array *array, int64_t index);
/* Follows dictionaries, run ends and unions to the array that holds the value, and updates
 * `*index`. A null dictionary index stops at the dictionary array, where it is null. */
const batten_array *bt_array_resolve(const batten_array *array, int64_t *index);
/* Whether a field of the record `parent` is null anywhere that `parent` is not. */
bool bt_has_own_nulls(const batten_array *field, const batten_array *parent);

/* Consecutive rows of one array. */
typedef struct bt_run {
    const batten_array *array; /* NULL for `count` nulls. */
    int64_t start;
    int64_t count;
} bt_run;

/* Appends to a vec of runs, joining the last one where it can. */
static inline void bt_runs_push(bt_vec *runs, bt_run run) {
    if (run.count == 0) return;
    bt_run *last = runs->size ? BT_VEC_ITEMS(runs, bt_run) + BT_VEC_COUNT(runs, bt_run) - 1 : NULL;
    if (last && last->array == run.array &&
        last->start + (run.array ? last->count : 0) == run.start) {
        last->count += run.count;
    } else {
        bt_vec_append(runs, &run, sizeof run);
    }
}

/* A growing list of arrays that it owns. Starts as {0}. */
typedef struct bt_array_list {
    batten_array **items;
    size_t count, capacity;
} bt_array_list;

/* Takes `array` over, on failure too. */
batten_status bt_array_list_push(bt_array_list *list, batten_array *array, batten_error *err);
void bt_array_list_free(bt_array_list *list);

#endif
