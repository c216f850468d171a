/* An array to and from named buffers, as batten/buffers.h describes them. */
#include "batten/buffers.h"

#include "array/trim.h"
#include "array/validate.h"
#include "cast/cast.h"

batten_buffers batten_array_buffers(const batten_array *array) {
    return (batten_buffers){.length = array->length,
                            .offset = array->offset,
                            .validity = bt_buffer_bytes(&array->validity),
                            .offsets = bt_buffer_bytes(&array->offsets),
                            .values = bt_buffer_bytes(&array->values),
                            .block_count = array->block_count};
}

batten_bytes batten_array_block(const batten_array *array, size_t index) {
    return index < array->block_count ? bt_buffer_bytes(&array->blocks[index]) : (batten_bytes){0};
}

const batten_array *batten_array_child(const batten_array *array, size_t index) {
    return index < array->schema->child_count ? array->children[index] : NULL;
}

batten_status batten_array_trim(const batten_array *array, batten_array **out, batten_error *err) {
    return bt_array_trim(array, (bt_span){0, array->length}, out, err);
}

static batten_status share(batten_bytes bytes, const bt_buffer *keeper, size_t width,
                           bt_buffer *out, batten_error *err) {
    if (bytes.size == 0) return BATTEN_OK;
    *out = (bt_buffer){bytes.data, bytes.size, bt_retain(keeper->owner)};
    size_t lowest_bit = width & (0 - width);
    return bt_buffer_align(out, lowest_bit ? BT_MIN(lowest_bit, 8) : 1, err);
}

static batten_status take_children(const batten_schema *schema, batten_array *const *children,
                                   bt_array_list *out, batten_error *err) {
    for (size_t i = 0; i < schema->child_count; i++) {
        const batten_schema *field = schema->children[i];
        batten_array *child;
        BT_TRY(bt_schema_same_type(children[i]->schema, field)
                   ? bt_array_relabel(children[i], field, &child, err)
                   : bt_array_cast(children[i], field, BT_EXACT, &child, err));
        BT_TRY(bt_array_list_push(out, child, err));
    }
    return BATTEN_OK;
}

static batten_status new_checked(const batten_array *plan, batten_array **out, batten_error *err) {
    BT_TRY(bt_array_check_sizes(plan, err));
    batten_array *array;
    BT_TRY(bt_array_new(plan, &array, err));
    batten_status status = bt_array_validate(array, (bt_span){0, array->length}, err);
    if (status == BATTEN_OK) *out = batten_array_retain(array);
    batten_array_release(array);
    return status;
}

batten_status batten_array_from_buffers(const batten_schema *schema, const batten_buffers *buffers,
                                        const batten_bytes *blocks, batten_array *const *children,
                                        void (*release)(void *context), void *context,
                                        batten_array **out, batten_error *err) {
    *out = NULL;
    bt_buffer keeper;
    BT_TRY(bt_buffer_adopt((batten_bytes){0}, release, context, &keeper, err));
    batten_status status;
    bt_vec kept_blocks = {0};
    bt_array_list kept_children = {0};
    for (size_t i = 0; blocks && i < buffers->block_count; i++) {
        bt_buffer block = {blocks[i].data, blocks[i].size, keeper.owner};
        bt_vec_append(&kept_blocks, &block, sizeof block);
    }
    batten_array plan = {.schema = schema,
                         .length = buffers->length,
                         .offset = buffers->offset,
                         .null_count = BT_COUNT_NULLS,
                         .block_count = BT_VEC_COUNT(&kept_blocks, bt_buffer),
                         .blocks = BT_VEC_ITEMS(&kept_blocks, bt_buffer)};
    BT_TRY_OR_DONE(bt_vec_check(&kept_blocks, err));
    BT_TRY_OR_DONE(take_children(schema, children, &kept_children, err));
    plan.children = kept_children.items;
    if (bt_has_validity(schema)) {
        BT_TRY_OR_DONE(share(buffers->validity, &keeper, 1, &plan.validity, err));
    }
    BT_TRY_OR_DONE(share(buffers->offsets, &keeper, bt_offset_width(schema), &plan.offsets, err));
    BT_TRY_OR_DONE(share(buffers->values, &keeper, bt_value_width(schema), &plan.values, err));
    status = new_checked(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    bt_vec_free(&kept_blocks);
    bt_array_list_free(&kept_children);
    bt_buffer_release(&keeper);
    return status;
}
