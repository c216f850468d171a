#include "ipc/open_file.h"

#include "base/interrupt.h"
#include "ipc/reader.h"

/* Headers are read in groups, which a remote file fetches at once. */
enum { GROUP_COUNT = 256, GROUP_SIZE = 4 << 20 };

typedef struct opener {
    const bt_reader_input *input;
    bt_ipc_reader *reader;
    bool has_hints;
    uint64_t listed_size;

    bt_ipc_kind kind;
    int64_t added;
    bt_ipc_block group[GROUP_COUNT];
    size_t group_count, group_size;
    bt_vec headers;
} opener;

/* Messages do not overlap, so their sizes together bound the work of reading them. */
static batten_status check_block(opener *open, bt_ipc_block block, batten_error *err) {
    uint64_t end = open->input->data_end, header_size = (uint64_t)block.header_size;
    if (block.header_size <= 0 || !bt_fits((uint64_t)block.offset, header_size, end) ||
        !bt_fits((uint64_t)block.offset + header_size, (uint64_t)block.body_size, end)) {
        return bt_corrupt(err, "the footer places it outside the file's data");
    }
    open->listed_size += bt_ipc_block_extent(block).size;
    if (open->listed_size > end) return bt_corrupt(err, "the footer lists messages that overlap");
    if (header_size > open->input->options.max_footer_bytes) {
        return bt_fail(err, BATTEN_LIMIT, "its header is larger than the limit for footers");
    }
    return BATTEN_OK;
}

static batten_status add_parsed(opener *open, bt_ipc_block block, const uint8_t *header,
                                batten_error *err) {
    bt_ipc_message message;
    size_t size = (size_t)block.header_size;
    BT_TRY(bt_ipc_block_parse(block, (batten_bytes){header, size}, open->kind, &message, err));
    block.hint = bt_ipc_block_of(&message, 0, size).hint;
    if (open->kind == BT_IPC_DICTIONARY_BATCH) {
        return bt_ipc_add_update(open->reader, block, &message, err);
    }
    return bt_ipc_add_batch(open->reader, block, message.length, err);
}

static batten_status add_group(opener *open, batten_error *err) {
    size_t count = open->group_count;
    if (count == 0) return BATTEN_OK;
    BT_TRY(bt_check_interrupt(err));
    open->headers.size = 0;
    uint8_t *into = bt_vec_extend(&open->headers, open->group_size);
    if (!into) return bt_no_memory(err);
    open->group_count = open->group_size = 0;

    batten_read_request requests[GROUP_COUNT];
    for (size_t i = 0; i < count; i++) {
        bt_ipc_block block = open->group[i];
        requests[i] =
            (batten_read_request){(uint64_t)block.offset, (size_t)block.header_size, into};
        into += block.header_size;
    }
    BT_TRY(bt_file_read_many(open->input->file, requests, count, err));
    for (size_t i = 0; i < count; i++) {
        batten_status status = add_parsed(open, open->group[i], requests[i].into, err);
        BT_TRY(bt_ipc_in_message(status, open->kind, open->added++, open->group[i].offset, err));
    }
    return BATTEN_OK;
}

static batten_status add_blocks(opener *open, bt_ipc_kind kind, bt_flat_vector blocks,
                                batten_error *err) {
    int64_t first = kind == BT_IPC_RECORD_BATCH ? open->reader->base.batch_count : 0;
    open->kind = kind;
    open->added = first;
    for (int64_t i = 0; i < (int64_t)blocks.count; i++) {
        bt_ipc_block block = bt_ipc_block_at(blocks, (size_t)i);
        BT_TRY(
            bt_ipc_in_message(check_block(open, block, err), kind, first + i, block.offset, err));
        bt_ipc_hint hint;
        if (kind == BT_IPC_RECORD_BATCH && open->has_hints &&
            bt_ipc_hint_unpack(block.hint, &hint)) {
            BT_TRY(add_group(open, err));
            BT_TRY(bt_ipc_add_batch(open->reader, block, hint.rows, err));
            open->added++;
            continue;
        }
        open->group[open->group_count++] = block;
        open->group_size += (size_t)block.header_size;
        if (open->group_count == GROUP_COUNT || open->group_size >= GROUP_SIZE) {
            BT_TRY(add_group(open, err));
        }
    }
    return add_group(open, err);
}

/* The blocks of a footer's batches come just after their count. */
static batten_status add_to_previous(opener *open, batten_error *err) {
    const bt_ipc_reader *previous = (const bt_ipc_reader *)open->input->previous;
    batten_bytes added = open->input->added_entries;
    bt_flat_vector blocks = {.items = added.data, .count = added.size / sizeof(bt_ipc_block)};
    if (added.data - open->input->footer.data < (ptrdiff_t)sizeof(uint32_t) ||
        bt_load_u32(added.data - sizeof(uint32_t)) !=
            (size_t)previous->base.batch_count + blocks.count) {
        return bt_corrupt(err, "the footer's count of batches is not that of its list");
    }
    bt_ipc_inherit_batches(open->reader, previous);
    open->listed_size += previous->listed_size;
    return add_blocks(open, BT_IPC_RECORD_BATCH, blocks, err);
}

static batten_status read_footer(opener *open, batten_error *err) {
    bt_flat flat = {bt_buffer_bytes(&open->input->footer)};
    bt_flat_table root = bt_flat_root(&flat);
    bt_flat_vector dictionaries = bt_flat_items(root, BT_FOOTER_DICTIONARIES, sizeof(bt_ipc_block));
    bt_flat_vector batches = {0};
    if (!open->input->previous)
        batches = bt_flat_items(root, BT_FOOTER_BATCHES, sizeof(bt_ipc_block));
    batten_status status =
        bt_ipc_layout_read(bt_flat_child(root, BT_FOOTER_SCHEMA), &open->reader->layout, err);
    if (status != BATTEN_OK) {
        bt_error_prefix(err, "the footer");
        return status;
    }
    open->has_hints = bt_flat_has_identifier(flat.bytes, BT_IPC_IDENTIFIER);
    BT_TRY(add_blocks(open, BT_IPC_DICTIONARY_BATCH, dictionaries, err));
    uint64_t dictionaries_size = open->listed_size;
    BT_TRY(open->input->previous ? add_to_previous(open, err)
                                 : add_blocks(open, BT_IPC_RECORD_BATCH, batches, err));
    open->reader->listed_size = open->listed_size - dictionaries_size;
    return BATTEN_OK;
}

batten_status bt_ipc_open_file(const bt_reader_input *input, bt_reader **out, batten_error *err) {
    *out = NULL;
    opener open = {.input = input};
    BT_TRY(bt_ipc_reader_new(BATTEN_FORMAT_ARROW, &input->options, &open.reader, err));
    open.reader->base.footer = bt_buffer_retain(&input->footer);
    batten_status status;
    BT_TRY_OR_DONE(read_footer(&open, err));
    BT_TRY_OR_DONE(bt_ipc_reader_finish(open.reader, input->file, input->data_end, err));
    *out = bt_retain(open.reader);
done:
    bt_vec_free(&open.headers);
    bt_release(open.reader);
    return status;
}
