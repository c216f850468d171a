#include "array/trim.h"

#include "array/take.h"

static batten_status trim_bits(const bt_buffer *bits, bt_span rows, bt_buffer *out,
                               batten_error *err) {
    if (!bits->data) return BATTEN_OK;
    size_t size = bt_bitmap_size(rows.count);
    if (rows.start % 8 == 0) {
        *out = bt_buffer_slice(bits, (size_t)rows.start / 8, size);
        return BATTEN_OK;
    }
    uint8_t *shifted = bt_buffer_new_zeroed(size, out);
    if (!shifted) return bt_no_memory(err);
    bt_bits_copy(shifted, 0, bits->data, rows.start, rows.count);
    return BATTEN_OK;
}

static batten_status trim_offsets(const batten_array *array, bt_span rows, bt_buffer *out,
                                  batten_error *err) {
    size_t width = bt_offset_width(array->schema), size = (size_t)(rows.count + 1) * width;
    size_t start = (size_t)(array->offset + rows.start) * width;
    int64_t first = bt_array_offset_at(array, rows.start);
    if (first == 0) {
        *out = bt_buffer_slice(&array->offsets, start, size);
        return BATTEN_OK;
    }
    uint8_t *offsets = bt_buffer_new(size, out);
    if (!offsets) return bt_no_memory(err);
    bt_shift_offsets(array->offsets.data + start, width, rows.count + 1, -first, offsets, width);
    return BATTEN_OK;
}

static batten_status trim_buffers(const batten_array *array, bt_span rows, batten_array *plan,
                                  batten_error *err) {
    bt_layout layout = bt_layout_of(array->schema);
    bt_span stored = {array->offset + rows.start, rows.count};
    BT_TRY(trim_bits(&array->validity, stored, &plan->validity, err));
    if (layout == BT_LAYOUT_BITS) return trim_bits(&array->values, stored, &plan->values, err);
    size_t width = bt_value_width(array->schema);
    size_t start = (size_t)stored.start * width, size = (size_t)stored.count * width;
    if (layout == BT_LAYOUT_BYTES) {
        start = (size_t)bt_array_offset_at(array, rows.start);
        size = (size_t)bt_array_offset_at(array, rows.start + rows.count) - start;
    }
    plan->values = bt_buffer_slice(&array->values, start, size);
    if (bt_offset_width(array->schema) == 0) return BATTEN_OK;
    if (layout == BT_LAYOUT_LIST_VIEW || layout == BT_LAYOUT_DENSE_UNION) {
        width = bt_offset_width(array->schema);
        plan->offsets = bt_buffer_slice(&array->offsets, (size_t)stored.start * width,
                                        (size_t)stored.count * width);
        return BATTEN_OK;
    }
    return trim_offsets(array, rows, &plan->offsets, err);
}

/* Whether the views of `rows` use so much of the blocks that sharing beats a copy. */
static bool fills_its_blocks(const batten_array *array, bt_span rows) {
    uint64_t held = 0, used = 0;
    for (size_t i = 0; i < array->block_count; i++) held += array->blocks[i].size;
    for (int64_t i = rows.start; i < rows.start + rows.count && used < held; i++) {
        size_t size = bt_array_bytes_at(array, i).size;
        if (size > BT_VIEW_INLINE_MAX) used += size;
    }
    return used >= held;
}

/* The view of a null may hold anything, and other libraries follow it. */
static batten_status clear_null_views(batten_array *plan, batten_error *err) {
    bt_buffer views;
    BT_TRY(bt_buffer_copy(bt_buffer_bytes(&plan->values), &views, err));
    bt_buffer_release(&plan->values);
    plan->values = views;
    for (int64_t i = 0; i < plan->length; i++) {
        if (bt_array_is_null(plan, i))
            memset((uint8_t *)views.data + i * BT_VIEW_SIZE, 0, BT_VIEW_SIZE);
    }
    return BATTEN_OK;
}

/* Arrow wants a dense union's offsets into each child never to fall. */
static bool is_in_order(const batten_array *array) {
    if (array->schema->type != BATTEN_TYPE_DENSE_UNION) return true;
    int64_t reached[UINT8_MAX + 1] = {0};
    for (int64_t i = 0; i < array->length; i++) {
        int64_t *last = &reached[array->values.data[array->offset + i]];
        if (bt_array_offset_at(array, i) < *last) return false;
        *last = bt_array_offset_at(array, i);
    }
    return true;
}

static batten_status trim(const batten_array *array, bt_span rows, bool keeps_sharing,
                          batten_array **out, batten_error *err) {
    BT_ASSERT(bt_fits((uint64_t)rows.start, (uint64_t)rows.count, (uint64_t)array->length));
    *out = NULL;
    const batten_schema *schema = array->schema;
    bt_layout layout = bt_layout_of(schema);
    bool may_share = layout == BT_LAYOUT_LIST_VIEW || layout == BT_LAYOUT_DENSE_UNION;
    if ((may_share && !(keeps_sharing && rows.count == array->length && is_in_order(array))) ||
        layout == BT_LAYOUT_RUN_END ||
        (layout == BT_LAYOUT_VIEWS && !fills_its_blocks(array, rows))) {
        return bt_array_take(schema, &(bt_run){array, rows.start, rows.count}, 1, out, err);
    }
    batten_array *few[4] = {0}; /* Trimming one row is on the path of every random read. */
    size_t count = may_share || bt_has_ordered_children(schema) ? schema->child_count : 0;
    batten_array **children =
        count <= BT_COUNT_OF(few) ? few : bt_alloc_zeroed(count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_array plan = {
        .schema = schema,
        .length = rows.count,
        .null_count = rows.count == array->length ? array->null_count : BT_COUNT_NULLS,
        .block_count = array->block_count,
        .blocks = array->blocks,
        .children = count > 0 ? children : array->children,
    };
    batten_status status = trim_buffers(array, rows, &plan, err);
    if (status == BATTEN_OK && layout == BT_LAYOUT_VIEWS && plan.validity.data) {
        status = clear_null_views(&plan, err);
    }
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        const batten_array *child = array->children[i];
        bt_span within = may_share ? (bt_span){0, child->length} : bt_array_child_rows(array, rows);
        status = trim(child, within, keeps_sharing, &children[i], err);
    }
    if (status == BATTEN_OK) status = bt_array_new(&plan, out, err);
    for (size_t i = 0; i < count; i++) bt_release(children[i]);
    if (children != few) bt_free((void *)children);
    bt_array_plan_release(&plan);
    return status;
}

batten_status bt_array_trim(const batten_array *array, bt_span rows, batten_array **out,
                            batten_error *err) {
    return trim(array, rows, false, out, err);
}

batten_status bt_array_trim_keeping_shared(const batten_array *array, bt_span rows,
                                           batten_array **out, batten_error *err) {
    return trim(array, rows, true, out, err);
}

batten_status bt_runs_join(const batten_schema *schema, const bt_vec *runs, batten_array **out,
                           batten_error *err) {
    *out = NULL;
    BT_TRY(bt_vec_check(runs, err));
    const bt_run *first = BT_VEC_ITEMS(runs, bt_run);
    size_t count = BT_VEC_COUNT(runs, bt_run);
    if (count != 1 || !first->array) return bt_array_take(schema, first, count, out, err);
    batten_array *view;
    BT_TRY(bt_array_trim(first->array, (bt_span){first->start, first->count}, &view, err));
    batten_status status = bt_array_relabel(view, schema, out, err);
    batten_array_release(view);
    return status;
}
