#include "tensor/assemble.h"

enum { NULL_RANK = -1 };
/* A shape such as (2^40, 0) holds nothing, yet needs an offset for each of its empty lists. */
#define MAX_EMPTY_LISTS (INT64_C(1) << 26)

typedef struct group {
    int64_t count;
    int32_t rank;
    size_t first_axis;
} group;

static const group *groups_of(const bt_row_shapes *shapes) {
    return BT_VEC_ITEMS(&shapes->groups, group);
}

static size_t group_count(const bt_row_shapes *shapes) {
    return BT_VEC_COUNT(&shapes->groups, group);
}

static int64_t axis_of(const bt_row_shapes *shapes, const group *rows, int32_t axis) {
    return BT_VEC_ITEMS(&shapes->axes, int64_t)[rows->first_axis + (size_t)axis];
}

/* The product of the first `rank` axes. */
static int64_t size_of(const bt_row_shapes *shapes, const group *rows, int32_t rank) {
    int64_t size = 1;
    for (int32_t i = 0; i < rank; i++) size *= axis_of(shapes, rows, i);
    return size;
}

void bt_row_shapes_add(bt_row_shapes *shapes, int64_t count, int32_t rank, const int64_t *shape) {
    if (count == 0) return;
    group rows = {count, rank, BT_VEC_COUNT(&shapes->axes, int64_t)};
    bt_vec_append(&shapes->groups, &rows, sizeof rows);
    if (rank > 0) bt_vec_append(&shapes->axes, shape, (size_t)rank * sizeof *shape);
    shapes->rows += count;
}

void bt_row_shapes_add_nulls(bt_row_shapes *shapes, int64_t count) {
    bt_row_shapes_add(shapes, count, NULL_RANK, NULL);
    shapes->null_count += count;
}

void bt_row_shapes_free(bt_row_shapes *shapes) {
    bt_vec_free(&shapes->groups);
    bt_vec_free(&shapes->axes);
    *shapes = (bt_row_shapes){0};
}

static batten_status check_memory(const bt_row_shapes *shapes, batten_error *err) {
    BT_TRY(bt_vec_check(&shapes->groups, err));
    return bt_vec_check(&shapes->axes, err);
}

static batten_status set_validity(const bt_row_shapes *shapes, batten_array *plan,
                                  batten_error *err) {
    if (shapes->null_count == 0 || !plan->schema->nullable) return BATTEN_OK;
    uint8_t *bits = bt_buffer_new_zeroed(bt_bitmap_size(shapes->rows), &plan->validity);
    if (!bits) return bt_no_memory(err);
    plan->null_count = shapes->null_count;
    int64_t at = 0;
    for (size_t i = 0; i < group_count(shapes); at += groups_of(shapes)[i++].count) {
        const group *rows = &groups_of(shapes)[i];
        if (rows->rank != NULL_RANK) bt_bits_fill(bits, at, rows->count, true);
    }
    return BATTEN_OK;
}

/* How the rows of a group appear at one level: `count` lists of `length` each. */
typedef struct equal_lists {
    int64_t count, length;
} equal_lists;

/* Levels from 0 up are the axes of nested lists; these two are the lists of a tensor's struct. */
enum { DATA_LEVEL = -1, SHAPE_LEVEL = -2 };

static equal_lists lists_at(const bt_row_shapes *shapes, const group *rows, int32_t level) {
    if (rows->rank == NULL_RANK) return (equal_lists){level > 0 ? 0 : rows->count, 0};
    if (level == SHAPE_LEVEL) return (equal_lists){rows->count, rows->rank};
    if (level == DATA_LEVEL) return (equal_lists){rows->count, size_of(shapes, rows, rows->rank)};
    return (equal_lists){rows->count * size_of(shapes, rows, level), axis_of(shapes, rows, level)};
}

static batten_status count_lists(const bt_row_shapes *shapes, int32_t level, int64_t *out,
                                 batten_error *err) {
    int64_t empty = 0;
    *out = 0;
    for (size_t i = 0; i < group_count(shapes); i++) {
        const group *rows = &groups_of(shapes)[i];
        int64_t count = lists_at(shapes, rows, level).count;
        if (level > 0 && lists_at(shapes, rows, DATA_LEVEL).length == 0) empty += count;
        if (empty > MAX_EMPTY_LISTS) {
            return bt_fail(err, BATTEN_LIMIT, "empty tensors would become over 2^26 lists");
        }
        *out += count;
    }
    return BATTEN_OK;
}

/* One level of lists under `schema`, which has offsets. */
static batten_status new_level(const bt_row_shapes *shapes, int32_t level,
                               const batten_schema *schema, const batten_array *items,
                               batten_array **out, batten_error *err) {
    batten_array plan = {.schema = schema, .children = (batten_array *const *)&items};
    BT_TRY(count_lists(shapes, level, &plan.length, err));
    BT_TRY(bt_check_offset(schema, items->length, NULL, err));
    uint8_t *offsets = bt_plan_offsets(&plan);
    if (!offsets) return bt_no_memory(err);
    size_t width = bt_offset_width(schema);
    int64_t at = 0, end = 0;
    for (size_t i = 0; i < group_count(shapes); i++) {
        equal_lists lists = lists_at(shapes, &groups_of(shapes)[i], level);
        for (int64_t k = 0; k < lists.count; k++) {
            bt_store_integer(offsets, width, ++at, end += lists.length);
        }
    }
    return bt_plan_finish(level == 0 ? set_validity(shapes, &plan, err) : BATTEN_OK, &plan, out,
                          err);
}

static batten_status new_large_level(const bt_row_shapes *shapes, int32_t level,
                                     const batten_array *items, batten_array **out,
                                     batten_error *err) {
    *out = NULL;
    batten_schema *schema;
    BT_TRY(bt_field_of_list(items->schema, BT_ITEM_NAME, level == 0 && shapes->null_count > 0,
                            &schema, err));
    batten_status status = new_level(shapes, level, schema, items, out, err);
    batten_schema_release(schema);
    return status;
}

batten_status bt_assemble_lists(const bt_row_shapes *shapes, int32_t depth,
                                const batten_array *elements, batten_array **out,
                                batten_error *err) {
    *out = NULL;
    BT_TRY(check_memory(shapes, err));
    for (size_t i = 0; i < group_count(shapes); i++) {
        int32_t rank = groups_of(shapes)[i].rank;
        if (rank == NULL_RANK || rank == depth) continue;
        return bt_fail(err, BATTEN_SCHEMA, "a tensor has %d dimensions where %d are needed", rank,
                       depth);
    }
    batten_array *items = batten_array_retain(elements);
    for (int32_t level = depth; level-- > 0;) {
        batten_array *lists;
        batten_status status = new_large_level(shapes, level, items, &lists, err);
        batten_array_release(items);
        BT_TRY(status);
        items = lists;
    }
    *out = items;
    return BATTEN_OK;
}

static batten_status new_axes(const bt_row_shapes *shapes, const batten_schema *schema,
                              batten_array **out, batten_error *err) {
    batten_array plan = {.schema = schema};
    for (size_t i = 0; i < group_count(shapes); i++) {
        equal_lists lists = lists_at(shapes, &groups_of(shapes)[i], SHAPE_LEVEL);
        plan.length += lists.count * lists.length;
    }
    int64_t *axes = NULL;
    size_t size;
    if (bt_multiply(plan.length, sizeof *axes, &size)) axes = bt_buffer_new(size, &plan.values);
    if (!axes) return bt_no_memory(err);
    for (size_t i = 0; i < group_count(shapes); i++) {
        const group *rows = &groups_of(shapes)[i];
        for (int64_t k = 0; rows->rank > 0 && k < rows->count; k++) {
            for (int32_t axis = 0; axis < rows->rank; axis++) *axes++ = axis_of(shapes, rows, axis);
        }
    }
    return bt_plan_finish(BATTEN_OK, &plan, out, err);
}

batten_status bt_row_shapes_check(const bt_row_shapes *shapes, const batten_schema *schema,
                                  batten_error *err) {
    BT_TRY(check_memory(shapes, err));
    bt_tensor_type type;
    BT_TRY(bt_tensor_type_of(schema, &type, err));
    for (size_t i = 0; type.rank >= 0 && i < group_count(shapes); i++) {
        const group *rows = &groups_of(shapes)[i];
        bool fits = rows->rank == type.rank;
        for (int32_t axis = 0; fits && axis < type.rank; axis++) {
            fits = type.shape[axis] < 0 || type.shape[axis] == axis_of(shapes, rows, axis);
        }
        if (fits || rows->rank == NULL_RANK) continue;
        return bt_fail(err, BATTEN_SCHEMA, "holds %s, and cannot take a tensor of another shape",
                       bt_label(schema).text);
    }
    return BATTEN_OK;
}

bool bt_can_assemble_tensors(const batten_schema *schema) {
    if (bt_tensor_form_of(schema) != BT_TENSOR_PLAIN) return false;
    size_t data_at = bt_tensor_data_child(schema);
    const batten_schema *data = schema->children[data_at], *shape = schema->children[1 - data_at];
    return bt_layout_of(data) == BT_LAYOUT_LIST && bt_layout_of(shape) == BT_LAYOUT_LIST &&
           shape->children[0]->type == BATTEN_TYPE_INT64;
}

batten_status bt_assemble_tensors(const bt_row_shapes *shapes, const batten_schema *schema,
                                  const batten_array *elements, batten_array **out,
                                  batten_error *err) {
    BT_ASSERT(bt_can_assemble_tensors(schema));
    *out = NULL;
    BT_TRY(check_memory(shapes, err));
    batten_status status;
    size_t data_at = bt_tensor_data_child(schema);
    const batten_schema *data = schema->children[data_at], *shape = schema->children[1 - data_at];
    batten_array *axes = NULL, *children[2] = {0};
    batten_array plan = {.schema = schema, .length = shapes->rows, .children = children};
    BT_TRY_OR_DONE(new_axes(shapes, shape->children[0], &axes, err));
    BT_TRY_OR_DONE(new_level(shapes, SHAPE_LEVEL, shape, axes, &children[1 - data_at], err));
    BT_TRY_OR_DONE(new_level(shapes, DATA_LEVEL, data, elements, &children[data_at], err));
    status = set_validity(shapes, &plan, err);
done:
    status = bt_plan_finish(status, &plan, out, err);
    batten_array_release(children[0]);
    batten_array_release(children[1]);
    batten_array_release(axes);
    return status;
}
