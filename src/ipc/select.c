#include "ipc/select.h"

#include "format_api/reader.h"

static batten_status count_blocks(bt_ipc_selection *selection, size_t views, batten_error *err) {
    const bt_ipc_message *message = selection->message;
    if (message->variadic_counts.count < views) {
        return bt_corrupt(err, "the header does not count the buffers of its views");
    }
    size_t *before = selection->blocks_before = bt_alloc_zeroed(views + 1, sizeof *before);
    if (!before) return bt_no_memory(err);
    for (size_t i = 0; i < views; i++) {
        uint64_t count = bt_load_u64(message->variadic_counts.items + i * sizeof count);
        if (!bt_fits(before[i], count, message->buffers.count)) {
            return bt_corrupt(err, "the header counts more buffers than it has");
        }
        before[i + 1] = before[i] + count;
    }
    return BATTEN_OK;
}

static size_t buffers_before(const bt_ipc_selection *selection, bt_ipc_counts counts) {
    return counts.buffers + (counts.views > 0 ? selection->blocks_before[counts.views] : 0) +
           (selection->message->version == BT_IPC_V4 ? counts.unions : 0);
}

batten_status bt_ipc_selection_begin(bt_ipc_selection *selection, const bt_ipc_message *message,
                                     const bt_ipc_columns *columns, batten_error *err) {
    *selection = (bt_ipc_selection){.message = message};
    if (columns->totals.views > 0) BT_TRY(count_blocks(selection, columns->totals.views, err));
    size_t buffers = buffers_before(selection, columns->totals);
    if (message->nodes.count != columns->totals.nodes || message->buffers.count != buffers) {
        return bt_corrupt(
            err, "it has %zu fields and %zu buffers, but the schema needs %zu and %zu",
            message->nodes.count, message->buffers.count, columns->totals.nodes, buffers);
    }
    return BATTEN_OK;
}

static batten_status add_buffer(bt_ipc_selection *selection, const bt_ipc_field *field,
                                bt_ipc_role role, size_t index, batten_error *err) {
    const bt_ipc_message *message = selection->message;
    const uint8_t *stored = message->buffers.items + index * BT_IPC_BUFFER_SIZE;
    bt_extent extent = {bt_load_u64(stored), bt_load_u64(stored + sizeof(int64_t))};
    if (extent.size == 0) extent.offset = 0;
    if (!bt_fits(extent.offset, extent.size, message->body_size)) {
        return bt_corrupt(err, "field '%s': a buffer lies outside the body", field->schema->name);
    }
    selection->stored_size += extent.size;
    BT_TRY(bt_check_overlap("its buffers", selection->stored_size, message->body_size, err));
    bt_ipc_buffer buffer = {field, role, index, extent};
    bt_vec_append(&selection->buffers, &buffer, sizeof buffer);
    return bt_vec_check(&selection->buffers, err);
}

static batten_status add_union_buffers(bt_ipc_selection *selection, const bt_ipc_field *field,
                                       size_t index, batten_error *err) {
    if (selection->message->version == BT_IPC_V4) {
        if (bt_ipc_node_of(selection->message, field).null_count != 0) {
            return bt_fail(
                err, BATTEN_UNSUPPORTED,
                "field '%s': a union has nulls of its own, as only Arrow before 1.0 allowed",
                field->schema->name);
        }
        index++;
    }
    BT_TRY(add_buffer(selection, field, BT_IPC_VALUES, index, err));
    if (!bt_ipc_has_offsets(field->schema)) return BATTEN_OK;
    return add_buffer(selection, field, BT_IPC_OFFSETS, index + 1, err);
}

static batten_status add_own_buffers(bt_ipc_selection *selection, const bt_ipc_field *field,
                                     batten_error *err) {
    const batten_schema *schema = field->schema;
    size_t index = buffers_before(selection, field->before);
    if (bt_is_union(schema->type)) return add_union_buffers(selection, field, index, err);
    if (!bt_has_validity(schema)) return BATTEN_OK;
    if (bt_ipc_node_of(selection->message, field).null_count != 0) {
        BT_TRY(add_buffer(selection, field, BT_IPC_VALIDITY, index, err));
    }
    if (bt_ipc_has_offsets(schema))
        BT_TRY(add_buffer(selection, field, BT_IPC_OFFSETS, ++index, err));
    if (bt_ipc_has_values(schema))
        BT_TRY(add_buffer(selection, field, BT_IPC_VALUES, ++index, err));
    if (bt_layout_of(schema) != BT_LAYOUT_VIEWS) return BATTEN_OK;
    const size_t *before = &selection->blocks_before[field->before.views];
    for (size_t i = before[0]; i < before[1]; i++) {
        BT_TRY(add_buffer(selection, field, BT_IPC_BLOCK, ++index, err));
    }
    return BATTEN_OK;
}

batten_status bt_ipc_select(bt_ipc_selection *selection, const bt_ipc_field *fields, size_t count,
                            const bt_projection *projection, batten_error *err) {
    for (size_t i = 0; i < (projection ? projection->count : count); i++) {
        bt_kept_child kept = bt_ipc_projected_child(projection, i);
        const bt_ipc_field *field = &fields[kept.child];
        BT_TRY(add_own_buffers(selection, field, err));
        if (!field->children) continue;
        BT_TRY(bt_ipc_select(selection, field->children, field->schema->child_count, kept.within,
                             err));
    }
    return BATTEN_OK;
}

void bt_ipc_selection_free(bt_ipc_selection *selection) {
    bt_ipc_buffer *buffers = BT_VEC_ITEMS(&selection->buffers, bt_ipc_buffer);
    for (size_t i = 0; i < BT_VEC_COUNT(&selection->buffers, bt_ipc_buffer); i++) {
        bt_buffer_release(&buffers[i].bytes);
    }
    bt_vec_free(&selection->buffers);
    bt_free(selection->blocks_before);
    *selection = (bt_ipc_selection){0};
}
