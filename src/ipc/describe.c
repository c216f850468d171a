#include "ipc/describe.h"

#include "batten/builder.h"
#include "codec/decompress.h"
#include "ipc/index.h"

/* The ratio assumed for compressed text. Its true size is in the body, which an estimate does not
 * read. */
enum { GUESSED_RATIO = 4 };

static uint64_t estimate_buffer(const bt_ipc_message *message, const bt_ipc_buffer *buffer) {
    if (message->codec == BT_CODEC_NONE) return buffer->extent.size;
    const batten_schema *schema = buffer->field->schema;
    int64_t claimed = bt_ipc_node_of(message, buffer->field).length;
    uint64_t length = claimed > 0 ? (uint64_t)claimed : 0, size = 0;
    size_t width =
        buffer->role == BT_IPC_OFFSETS ? bt_offset_width(schema) : bt_value_width(schema);
    if (buffer->role == BT_IPC_VALIDITY || schema->type == BATTEN_TYPE_BOOL) {
        size = length / 8;
    } else if (buffer->role == BT_IPC_BLOCK || width == 0 || !bt_multiply(length, width, &size)) {
        size = GUESSED_RATIO * buffer->extent.size;
    }
    return bt_codec_can_expand(message->codec, buffer->extent.size, size) ? size
                                                                          : buffer->extent.size;
}

batten_status bt_ipc_estimate_size(const bt_reader *base, int64_t batch,
                                   const bt_projection *projection, uint64_t *out,
                                   batten_error *err) {
    const bt_ipc_reader *reader = (const bt_ipc_reader *)base;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    bt_ipc_hint hint;
    *out = (uint64_t)block.body_size;
    /* Reading a remote header costs a round trip, so the whole batch's size serves as the estimate
     * for its columns. */
    if ((!projection || bt_file_is_remote(base->source->file)) &&
        bt_ipc_hint_unpack(block.hint, &hint) && !hint.is_compressed) {
        return BATTEN_OK;
    }
    const bt_ipc_columns *columns = &reader->layout->columns;
    bt_buffer header;
    bt_ipc_message message;
    bt_ipc_selection selection = {0};
    batten_status status;
    BT_TRY_OR_DONE(
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, false, &header, &message, err));
    BT_TRY_OR_DONE(bt_ipc_selection_begin(&selection, &message, columns, err));
    BT_TRY_OR_DONE(bt_ipc_select(&selection, columns->fields, columns->count, projection, err));
    *out = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&selection.buffers, bt_ipc_buffer); i++) {
        *out += estimate_buffer(&message, &BT_VEC_ITEMS(&selection.buffers, bt_ipc_buffer)[i]);
    }
done:
    bt_ipc_selection_free(&selection);
    bt_buffer_release(&header);
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}

typedef struct describer {
    const bt_file *file;
    int64_t batch;
    uint64_t body_at;
    bt_ipc_selection selection;
    const char *path[BATTEN_MAX_DEPTH];
    batten_builder *out;
} describer;

typedef struct column_sizes {
    uint64_t offset, stored, plain;
} column_sizes;

static batten_status plain_size(const describer *description, bt_extent extent, uint64_t *out,
                                batten_error *err) {
    bt_codec codec = description->selection.message->codec;
    *out = extent.size;
    if (codec == BT_CODEC_NONE || extent.size < BT_IPC_PLAIN_SIZE_SIZE) return BATTEN_OK;
    int64_t claimed;
    BT_TRY(bt_file_read(description->file, description->body_at + extent.offset, &claimed,
                        sizeof claimed, err));
    bool is_packed = claimed >= 0 && bt_codec_can_expand(codec, extent.size, (uint64_t)claimed);
    *out = is_packed ? (uint64_t)claimed : extent.size - BT_IPC_PLAIN_SIZE_SIZE;
    return BATTEN_OK;
}

static batten_status measure(describer *description, const bt_ipc_field *field, column_sizes *out,
                             batten_error *err) {
    bt_vec *buffers = &description->selection.buffers;
    buffers->size = 0;
    BT_TRY(bt_ipc_select(&description->selection, field, 1, NULL, err));
    *out = (column_sizes){.offset = description->body_at};
    for (size_t i = 0; i < BT_VEC_COUNT(buffers, bt_ipc_buffer); i++) {
        bt_extent extent = BT_VEC_ITEMS(buffers, bt_ipc_buffer)[i].extent;
        uint64_t plain;
        BT_TRY(plain_size(description, extent, &plain, err));
        if (out->stored == 0) out->offset = description->body_at + extent.offset;
        out->stored += extent.size;
        out->plain += plain;
    }
    return BATTEN_OK;
}

static batten_status describe_column(describer *description, const bt_ipc_field *field,
                                     size_t depth, batten_error *err) {
    const bt_ipc_message *message = description->selection.message;
    bt_ipc_node node = bt_ipc_node_of(message, field);
    column_sizes sizes;
    BT_TRY(measure(description, field, &sizes, err));
    batten_builder *out = description->out;
    batten_builder_begin_record(out);
    batten_builder_int(batten_builder_key(out, "batch"), description->batch);
    batten_builder_int(batten_builder_key(out, "rows"), message->length);
    batten_builder_begin_list(batten_builder_key(out, "column"));
    for (size_t i = 0; i <= depth; i++) batten_builder_string(out, description->path[i]);
    batten_builder_end(out);
    batten_builder_uint(batten_builder_key(out, "offset"), sizes.offset);
    batten_builder_uint(batten_builder_key(out, "stored_bytes"), sizes.stored);
    batten_builder_uint(batten_builder_key(out, "plain_bytes"), sizes.plain);
    batten_builder_string(batten_builder_key(out, "codec"), bt_codec_name(message->codec));
    batten_builder_int(batten_builder_key(out, "values"), node.length);
    batten_builder_int(batten_builder_key(out, "nulls"), node.null_count);
    batten_builder_end(out);
    return batten_builder_check(out, err);
}

/* The fields of structs count as columns of their own. */
static batten_status describe_fields(describer *description, const bt_ipc_field *fields,
                                     size_t count, size_t depth, batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        const batten_schema *schema = fields[i].schema;
        description->path[depth] = schema->name;
        BT_TRY(schema->type == BATTEN_TYPE_STRUCT && schema->child_count > 0
                   ? describe_fields(description, fields[i].children, schema->child_count,
                                     depth + 1, err)
                   : describe_column(description, &fields[i], depth, err));
    }
    return BATTEN_OK;
}

batten_status bt_ipc_describe(const bt_reader *base, int64_t batch, bool with_pages,
                              batten_builder *out, batten_error *err) {
    (void)with_pages;
    const bt_ipc_reader *reader = (const bt_ipc_reader *)base;
    const bt_ipc_columns *columns = &reader->layout->columns;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    describer description = {.file = base->source->file,
                             .batch = batch,
                             .body_at = (uint64_t)(block.offset + block.header_size),
                             .out = out};
    bt_buffer header;
    bt_ipc_message message;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, false, &header, &message, err));
    BT_TRY_OR_DONE(bt_ipc_selection_begin(&description.selection, &message, columns, err));
    status = describe_fields(&description, columns->fields, columns->count, 0, err);
done:
    bt_ipc_selection_free(&description.selection);
    bt_buffer_release(&header);
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}
