#include "ipc/salvage.h"

#include <stdio.h>

#include "ipc/walk.h"

enum {
    SEARCH_STEP = 4,
    /* A prefix, a link to a root table that lies near, and room for an identifier. */
    CLUE_SIZE = BT_IPC_PREFIX_SIZE + BT_FLAT_IDENTIFIER_AT + BT_FLAT_IDENTIFIER_SIZE,
    FARTHEST_ROOT = 256,
    /* Checking bytes that only look like messages may read up to this many times the file's
     * size. */
    SEARCH_EFFORT = 16,
    MAX_BARE_SCHEMA_SIZE = 16 << 20
};

typedef struct salvager {
    bt_ipc_reader *reader;
    bt_ipc_walker walker;
    bt_vec *gaps;
    bool has_checksums;
    uint64_t effort_left;
} salvager;

typedef enum clue { NO_CLUE, MAYBE_MESSAGE, UNCOMMITTED_MESSAGE } clue;

static clue clue_in(const uint8_t bytes[CLUE_SIZE]) {
    if (bt_load_u32(bytes) != BT_IPC_CONTINUATION) return NO_CLUE;
    int32_t size = bt_load_i32(bytes + sizeof(uint32_t));
    batten_bytes metadata = {bytes + BT_IPC_PREFIX_SIZE, CLUE_SIZE - BT_IPC_PREFIX_SIZE};
    if (size == 0 && bt_flat_has_identifier(metadata, BT_IPC_IDENTIFIER))
        return UNCOMMITTED_MESSAGE;
    bool is_likely =
        size > 0 && size % SEARCH_STEP == 0 && bt_load_u32(metadata.data) <= FARTHEST_ROOT;
    return is_likely ? MAYBE_MESSAGE : NO_CLUE;
}

/* Moves `*at` on to the next clue, if there is one. */
static batten_status find_clue(salvager *salvage, uint64_t *at, clue *out, batten_error *err) {
    for (*out = NO_CLUE;;) {
        batten_bytes bytes;
        BT_TRY(bt_ipc_peek(&salvage->walker, *at, CLUE_SIZE, &bytes, err));
        if (bytes.size < CLUE_SIZE) return BATTEN_OK;
        for (size_t i = 0; i + CLUE_SIZE <= bytes.size; i += SEARCH_STEP, *at += SEARCH_STEP) {
            *out = clue_in(bytes.data + i);
            if (*out == NO_CLUE) continue;
            uint64_t cost = BT_MIN(bt_load_u32(bytes.data + i + sizeof(uint32_t)),
                                   salvage->walker.file_size - *at);
            if (cost > salvage->effort_left) *out = NO_CLUE;
            salvage->effort_left -= BT_MIN(cost, salvage->effort_left);
            return BATTEN_OK;
        }
    }
}

/* BATTEN_CORRUPT unless the message could belong to this stream. */
static batten_status check_fit(const salvager *salvage, const bt_ipc_message *message,
                               batten_error *err) {
    const bt_ipc_layout *layout = salvage->reader->layout;
    const bt_ipc_columns *columns = &layout->columns;
    if (salvage->has_checksums && !message->has_checksum)
        return bt_corrupt(err, "it has no checksum");
    if (message->kind == BT_IPC_DICTIONARY_BATCH) {
        size_t index;
        BT_TRY(bt_ipc_layout_find(layout, message->dictionary_id, &index, err));
        columns = &layout->dictionaries[index].values;
    }
    bt_ipc_selection selection;
    batten_status status = bt_ipc_selection_begin(&selection, message, columns, err);
    bt_ipc_selection_free(&selection);
    return status;
}

/* Sets `*out` to where the next message of this stream starts, or to 0. A schema ends the search:
 * what follows it is another stream, stored as a value. */
static batten_status search(salvager *salvage, uint64_t from, uint64_t *out, batten_error *err) {
    *out = 0;
    for (uint64_t at = bt_align_up(from, SEARCH_STEP);; at += SEARCH_STEP) {
        clue found;
        BT_TRY(find_clue(salvage, &at, &found, err));
        if (found != MAYBE_MESSAGE) return BATTEN_OK;
        bt_ipc_step step;
        batten_error fault;
        batten_status status = bt_ipc_read_step(&salvage->walker, at, &step, &fault);
        if (status == BATTEN_OK && step.outcome != BT_IPC_WHOLE_MESSAGE) continue;
        if (status == BATTEN_OK && step.message.kind == BT_IPC_SCHEMA) return BATTEN_OK;
        if (status == BATTEN_OK) status = check_fit(salvage, &step.message, &fault);
        if (bt_is_fault(status)) continue;
        *out = at;
        return bt_pass_on(status, &fault, err);
    }
}

/* polars starts a file with its schema's metadata alone, with no prefix to say how long it is. */
static batten_status read_bare_schema(salvager *salvage, uint64_t *at, batten_error *err) {
    batten_bytes bytes;
    bt_ipc_message message;
    bt_flat flat;
    BT_TRY(bt_ipc_peek(&salvage->walker, *at, MAX_BARE_SCHEMA_SIZE, &bytes, err));
    BT_TRY(bt_ipc_message_parse(bytes, &message, err));
    BT_TRY(
        bt_ipc_layout_read(bt_ipc_message_schema(&message, &flat), &salvage->reader->layout, err));
    salvage->walker.prefix_size = BT_IPC_PREFIX_SIZE;
    BT_TRY(search(salvage, *at, at, err));
    if (*at == 0) *at = salvage->walker.file_size;
    return BATTEN_OK;
}

/* Moves `*at` past a file's magic, which some writers pad to 64 bytes. */
static batten_status skip_magic(salvager *salvage, uint64_t *at, batten_error *err) {
    batten_bytes start;
    BT_TRY(bt_ipc_peek(&salvage->walker, 0, BT_IPC_BODY_ALIGNMENT, &start, err));
    if (!bt_bytes_start_with(start, bt_text(BT_IPC_MAGIC))) return BATTEN_OK;
    size_t limit = BT_MIN(start.size, BT_IPC_BODY_ALIGNMENT);
    for (*at = BT_IPC_MAGIC_SIZE; *at + BT_IPC_ALIGNMENT <= limit; *at += BT_IPC_ALIGNMENT) {
        if (bt_load_u64(start.data + *at) != 0) break;
    }
    return BATTEN_OK;
}

static batten_status read_schema(salvager *salvage, uint64_t *at, batten_error *err) {
    BT_TRY(skip_magic(salvage, at, err));
    bt_ipc_step step;
    bt_flat flat;
    batten_error fault;
    batten_status status = bt_ipc_read_step(&salvage->walker, *at, &step, &fault);
    if (status == BATTEN_OK && step.outcome == BT_IPC_WHOLE_MESSAGE) {
        *at = bt_ipc_block_end(step.block);
        salvage->has_checksums = step.message.has_checksum;
        return bt_ipc_layout_read(bt_ipc_message_schema(&step.message, &flat),
                                  &salvage->reader->layout, err);
    }
    if (status == BATTEN_OK || bt_is_fault(status)) status = read_bare_schema(salvage, at, &fault);
    if (bt_is_fault(status)) return bt_corrupt(err, "the schema at its start is cut or damaged");
    return bt_pass_on(status, &fault, err);
}

/* Notes what is lost from `*at` on, and moves it to the next message, or to 0. */
static batten_status cross_gap(salvager *salvage, uint64_t *at, bool may_go_on, const char *reason,
                               batten_error *err) {
    uint64_t start = *at, size = salvage->walker.file_size;
    *at = 0;
    /* If the gap held a dictionary, later batches would silently get the wrong values. */
    if (may_go_on && salvage->reader->layout->dictionary_count == 0) {
        BT_TRY(search(salvage, start + 1, at, err));
    }
    bt_gap gap = {{start, (*at > 0 ? *at : BT_MAX(size, start)) - start},
                  salvage->reader->base.batch_count};
    (void)snprintf(gap.reason, sizeof gap.reason, "%.*s", (int)sizeof gap.reason - 1, reason);
    bt_vec_append(salvage->gaps, &gap, sizeof gap);
    return bt_vec_check(salvage->gaps, err);
}

static batten_status read_messages(salvager *salvage, uint64_t at, uint64_t *end,
                                   batten_error *err) {
    while (at > 0) {
        bt_ipc_step step;
        batten_error fault;
        batten_status status = bt_ipc_read_step(&salvage->walker, at, &step, &fault);
        if (status == BATTEN_OK && step.outcome == BT_IPC_END) break;
        if (status == BATTEN_OK && step.outcome == BT_IPC_CUT) {
            bool has_header = step.message.kind != 0;
            BT_TRY(cross_gap(salvage, &at, !has_header, "the file ends inside this message", err));
            continue;
        }
        if (status == BATTEN_OK) status = bt_ipc_add_step(salvage->reader, &step, &fault);
        if (status == BATTEN_OK) {
            at = *end = bt_ipc_block_end(step.block);
        } else {
            BT_TRY(bt_is_fault(status) ? cross_gap(salvage, &at, true, fault.message, err)
                                       : bt_pass_on(status, &fault, err));
        }
    }
    return BATTEN_OK;
}

batten_status bt_ipc_salvage(const bt_file *file, const bt_read_options *options, bt_reader **out,
                             bt_vec *gaps, batten_error *err) {
    *out = NULL;
    salvager salvage = {.gaps = gaps};
    uint64_t at = 0, end = 0;
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_reader_new(BATTEN_FORMAT_ARROW_STREAM, options, &salvage.reader, err));
    BT_TRY_OR_DONE(bt_ipc_walker_begin(&salvage.walker, file, options, err));
    salvage.effort_left = SEARCH_EFFORT * salvage.walker.file_size;
    BT_TRY_OR_DONE(read_schema(&salvage, &at, err));
    BT_TRY_OR_DONE(read_messages(&salvage, at, &end, err));
    BT_TRY_OR_DONE(bt_ipc_reader_finish(salvage.reader, file, end, err));
    *out = bt_retain(salvage.reader);
done:
    bt_ipc_walker_end(&salvage.walker);
    bt_release(salvage.reader);
    return status;
}
