/* Arrays to and from the Arrow C Data interface. */
#include "array/array_abi.h"
#include "array/trim.h"
#include "array/validate.h"

/* Lists the buffers that the layout uses in Arrow's order, blocks aside, and returns how many. */
static size_t list_buffers(const batten_array *array, const bt_buffer *out[3]) {
    const batten_schema *schema = array->schema;
    bt_layout layout = bt_layout_of(schema);
    size_t count = 0;
    if (bt_is_union(schema->type)) out[count++] = &array->values;
    if (bt_has_validity(schema)) out[count++] = &array->validity;
    if (bt_offset_width(schema) > 0) out[count++] = &array->offsets;
    if (layout == BT_LAYOUT_BITS || layout == BT_LAYOUT_FIXED || layout == BT_LAYOUT_BYTES ||
        layout == BT_LAYOUT_VIEWS || layout == BT_LAYOUT_LIST_VIEW ||
        layout == BT_LAYOUT_DICTIONARY) {
        out[count++] = &array->values;
    }
    return count;
}

static void end_imported(void *object) {
    struct ArrowArray *source = object;
    source->release(source);
}

static size_t alignment_for(size_t width) {
    return width == 0 ? 1 : BT_MIN(width & (~width + 1), 8);
}

/* The interface states no sizes: they follow from the length, and from the last offset. */
static batten_status size_buffers(batten_array *plan, batten_error *err) {
    const batten_schema *schema = plan->schema;
    bt_layout layout = bt_layout_of(schema);
    int64_t end = plan->offset + plan->length;
    size_t entries = (size_t)end + (layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_LIST);
    if (plan->validity.data) plan->validity.size = bt_bitmap_size(end);
    if (plan->length == 0) bt_buffer_release(&plan->offsets);
    if (plan->offsets.data) plan->offsets.size = entries * bt_offset_width(schema);
    if (plan->values.data) {
        plan->values.size = (size_t)end * bt_value_width(schema);
        if (layout == BT_LAYOUT_BITS) plan->values.size = bt_bitmap_size(end);
        if (layout == BT_LAYOUT_BYTES && plan->offsets.data) {
            plan->values.size = (size_t)BT_MAX(bt_array_offset_at(plan, plan->length), 0);
        }
    }
    BT_TRY(bt_buffer_align(&plan->offsets, alignment_for(bt_offset_width(schema)), err));
    return bt_buffer_align(&plan->values, alignment_for(bt_value_width(schema)), err);
}

static bool has_layout_of(const struct ArrowArray *source, const batten_schema *schema,
                          size_t buffer_count) {
    bool is_dictionary = schema->type == BATTEN_TYPE_DICTIONARY;
    if (!source || source->length < 0 || source->offset < 0 ||
        source->length > INT64_MAX - source->offset ||
        is_dictionary != (source->dictionary != NULL) ||
        (!is_dictionary && source->n_children != (int64_t)schema->child_count)) {
        return false;
    }
    if (bt_layout_of(schema) == BT_LAYOUT_VIEWS) return source->n_buffers > (int64_t)buffer_count;
    /* Some libraries give a null array a validity buffer. */
    return source->n_buffers == (int64_t)buffer_count || schema->type == BATTEN_TYPE_NULL;
}

static batten_status import_level(const batten_schema *schema, const struct ArrowArray *source,
                                  const void *owner, batten_array **out, batten_error *err) {
    batten_array plan = {.schema = schema};
    const bt_buffer *buffers[3];
    size_t buffer_count = list_buffers(&plan, buffers);
    if (!has_layout_of(source, schema, buffer_count)) {
        return bt_fail(err, BATTEN_INVALID, "field '%s': the Arrow array does not fit its type",
                       schema->name);
    }
    plan.length = source->length;
    plan.offset = source->length > 0 ? source->offset : 0;
    plan.null_count = source->null_count == 0 ? 0 : BT_COUNT_NULLS;
    for (size_t i = 0; i < buffer_count; i++) {
        *(bt_buffer *)buffers[i] = (bt_buffer){source->buffers[i], 0, bt_retain(owner)};
    }
    if (bt_layout_of(schema) == BT_LAYOUT_VIEWS) plan.block_count = (size_t)source->n_buffers - 3;
    bt_buffer *blocks = bt_alloc_zeroed(plan.block_count, sizeof *blocks);
    batten_array **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    batten_status status;
    BT_TRY_OR_DONE(blocks && children ? size_buffers(&plan, err) : bt_no_memory(err));
    for (size_t i = 0; i < plan.block_count; i++) {
        int64_t size = bt_load_signed(source->buffers[source->n_buffers - 1], 8, (int64_t)i);
        blocks[i] = (bt_buffer){source->buffers[2 + i], (size_t)BT_MAX(size, 0), owner};
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        const struct ArrowArray *child =
            source->dictionary ? source->dictionary : source->children[i];
        BT_TRY_OR_DONE(import_level(schema->children[i], child, owner, &children[i], err));
    }
    plan.blocks = blocks;
    plan.children = children;
    BT_TRY_OR_DONE(bt_array_check_sizes(&plan, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_arrays_free(children, schema->child_count);
    bt_free(blocks);
    bt_array_plan_release(&plan);
    return status;
}

typedef struct exported_array {
    const batten_array *array;
    /* The same allocation goes on with pointers to these children, the buffers, and the sizes of
     * the variadic buffers. */
    struct ArrowArray children[];
} exported_array;

static void release_exported(struct ArrowArray *target) {
    exported_array *exported = target->private_data;
    for (size_t i = 0; i < exported->array->schema->child_count; i++) {
        struct ArrowArray *child = &exported->children[i];
        if (child->release) child->release(child);
    }
    bt_release(exported->array);
    bt_free(exported);
    target->release = NULL;
}

batten_status bt_array_import(const batten_schema *schema, struct ArrowArray *source, int threads,
                              batten_array **out, batten_error *err) {
    *out = NULL;
    if (!source->release) return bt_fail(err, BATTEN_INVALID, "the Arrow array is released");
    struct ArrowArray *owner = bt_shared_new(sizeof *owner, end_imported);
    if (!owner) {
        source->release(source);
        return bt_no_memory(err);
    }
    *owner = *source;
    source->release = NULL;
    batten_array *array = NULL;
    batten_status status = import_level(schema, owner, owner, &array, err);
    bt_release(owner);
    if (status == BATTEN_OK) status = bt_array_validate_whole(array, threads, err);
    if (status == BATTEN_OK) *out = bt_retain(array);
    bt_release(array);
    if (status != BATTEN_CORRUPT) return status;
    if (err) err->status = BATTEN_INVALID; /* No file is at fault. */
    return BATTEN_INVALID;
}

batten_status batten_array_import(const batten_schema *schema, struct ArrowArray *source,
                                  batten_array **out, batten_error *err) {
    return bt_array_import(schema, source, 1, out, err);
}

/* Some consumers take a NULL buffer for a fault even when it is empty. */
static const void *never_null(const bt_buffer *buffer) {
    static const _Alignas(64) uint8_t nothing[64];
    return buffer->data ? buffer->data : nothing;
}

static batten_status export_level(const batten_array *array, struct ArrowArray *out,
                                  batten_error *err) {
    const batten_schema *schema = array->schema;
    size_t count = schema->child_count;
    exported_array *exported =
        bt_alloc_zeroed(1, sizeof *exported + count * (sizeof *out + sizeof out) +
                               (4 + 2 * array->block_count) * 8);
    if (!exported) return bt_no_memory(err);
    exported->array = bt_retain(array);
    struct ArrowArray **pointers = (struct ArrowArray **)(exported->children + count);
    const void **buffers = (const void **)(pointers + count);
    int64_t *block_sizes = (int64_t *)(buffers + 4 + array->block_count);

    const bt_buffer *own[3];
    size_t used = list_buffers(array, own);
    for (size_t i = 0; i < used; i++) {
        buffers[i] = own[i] == &array->validity ? own[i]->data : never_null(own[i]);
    }
    for (size_t i = 0; i < array->block_count; i++) {
        buffers[used++] = never_null(&array->blocks[i]);
        block_sizes[i] = (int64_t)array->blocks[i].size;
    }
    if (bt_layout_of(schema) == BT_LAYOUT_VIEWS) buffers[used++] = block_sizes;

    bool is_dictionary = schema->type == BATTEN_TYPE_DICTIONARY;
    *out = (struct ArrowArray){
        .length = array->length,
        .null_count = array->null_count,
        .offset = array->offset,
        .n_buffers = (int64_t)used,
        .n_children = is_dictionary ? 0 : (int64_t)count,
        .buffers = buffers,
        .children = pointers,
        .dictionary = is_dictionary ? exported->children : NULL,
        .release = release_exported,
        .private_data = exported,
    };
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        pointers[i] = &exported->children[i];
        status = export_level(array->children[i], pointers[i], err);
    }
    if (status != BATTEN_OK) release_exported(out);
    return status;
}

static bool is_sliced(const batten_array *array) {
    const batten_schema *schema = array->schema;
    for (size_t i = 0; i < schema->child_count; i++) {
        if (is_sliced(array->children[i])) return true;
        if (bt_has_ordered_children(schema) &&
            bt_array_child_rows(array, (bt_span){0, array->length}).count !=
                array->children[i]->length) {
            return true;
        }
    }
    return array->offset != 0 && schema->child_count > 0;
}

batten_status batten_array_export(const batten_array *array, struct ArrowArray *out,
                                  batten_error *err) {
    *out = (struct ArrowArray){0};
    if (!is_sliced(array)) return export_level(array, out, err);
    /* Consumers differ on nested offsets: pyarrow refuses one on a batch, and others misread. */
    batten_array *trimmed;
    BT_TRY(bt_array_trim(array, (bt_span){0, array->length}, &trimmed, err));
    batten_status status = export_level(trimmed, out, err);
    bt_release(trimmed);
    return status;
}
