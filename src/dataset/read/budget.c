#include "dataset/read/budget.h"

#include <inttypes.h>

static bool is_view(const bt_buffer *buffer, const bt_buffer *mapping) {
    return (uintptr_t)buffer->data - (uintptr_t)mapping->data < mapping->size;
}

/* The bytes of `rows` that do not lie in the mapping. A dictionary's values are shared between
 * arrays, so only its indices count. */
static uint64_t decoded_size(const batten_array *array, bt_span rows, const bt_buffer *mapping) {
    const batten_schema *schema = array->schema;
    if (schema->child_count == 0) {
        batten_array slice = *array;
        slice.offset += rows.start;
        slice.length = rows.count;
        bool is_mapped = is_view(&array->values, mapping) || is_view(&array->offsets, mapping);
        return is_mapped ? 0 : batten_array_size(&slice);
    }
    uint64_t size = 0, count = (uint64_t)rows.count;
    if (!is_view(&array->offsets, mapping)) size += count * bt_offset_width(schema);
    if (!is_view(&array->values, mapping)) size += count * bt_value_width(schema);
    for (size_t i = 0; i < schema->child_count && schema->type != BATTEN_TYPE_DICTIONARY; i++) {
        const batten_array *child = array->children[i];
        bt_span within = bt_has_ordered_children(schema)
                             ? bt_array_child_rows(array, rows)
                             : (bt_span){0, BT_MIN(child->length, rows.count)};
        size += decoded_size(child, within, mapping);
    }
    return size;
}

batten_status bt_result_budget_charge(bt_result_budget *budget, const bt_reader *reader,
                                      const bt_array_list *arrays, size_t first,
                                      batten_error *err) {
    if (!reader->source) return BATTEN_OK; /* A table in memory, which nothing decodes. */
    uint64_t size = 0, limit = reader->options.max_decoded_bytes;
    for (size_t i = first; i < arrays->count; i++) {
        const batten_array *array = arrays->items[i];
        size += decoded_size(array, (bt_span){0, array->length}, &reader->source->mapping);
    }
    if (bt_fits(atomic_fetch_add(&budget->spent, size), size, limit)) return BATTEN_OK;
    bt_error_set(err, BATTEN_LIMIT,
                 "decoding needs more than the %" PRIu64
                 " bytes that one call may take; read fewer rows or columns at once",
                 limit);
    return bt_in_file(BATTEN_LIMIT, reader->source->file->path, err);
}
