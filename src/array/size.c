/* batten_array_size(): the bytes that an array's rows reach. */
#include "array/views.h"

static uint64_t size_of_rows(const batten_array *array, bt_span rows) {
    if (rows.count == 0) return 0;
    const batten_schema *schema = array->schema;
    bt_layout layout = bt_layout_of(schema);
    uint64_t size = (uint64_t)rows.count * (bt_value_width(schema) + bt_offset_width(schema));
    if (array->validity.data || layout == BT_LAYOUT_BITS) size += bt_bitmap_size(rows.count);
    if (layout == BT_LAYOUT_BYTES) {
        size += (uint64_t)(bt_array_offset_at(array, rows.start + rows.count) -
                           bt_array_offset_at(array, rows.start));
    }
    if (layout == BT_LAYOUT_VIEWS && array->block_count > 0) size += bt_views_size(array, rows);
    for (size_t i = 0; i < schema->child_count; i++) {
        const batten_array *child = array->children[i];
        bt_span within = {0, BT_MIN(child->length, rows.count)};
        if (bt_has_ordered_children(schema)) within = bt_array_child_rows(array, rows);
        size += size_of_rows(child, within);
    }
    for (int64_t i = 0; layout == BT_LAYOUT_LIST_VIEW && i < rows.count; i++) {
        size += size_of_rows(array->children[0], bt_array_list_at(array, rows.start + i));
    }
    return size;
}

uint64_t batten_array_size(const batten_array *array) {
    return size_of_rows(array, (bt_span){0, array->length});
}
