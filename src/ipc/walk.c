#include "ipc/walk.h"

#include "base/interrupt.h"

/* Between large messages only headers are read; runs of small ones are read through. */
enum {
    LEAST_READ = 1 << 10,
    SMALL_MESSAGE = 4 << 10,
    RUN_READ = 64 << 10,
    REMOTE_SMALL_MESSAGE = 512 << 10,
    REMOTE_LEAST_READ = 64 << 10,
    REMOTE_RUN_READ = 4 << 20,
    MOST_ATTEMPTS = 8
};

static batten_status measure(bt_ipc_walker *walker, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_file_info(walker->file, &info, err));
    walker->file_size = info.size;
    walker->window.size = 0;
    return BATTEN_OK;
}

batten_status bt_ipc_walker_begin(bt_ipc_walker *walker, const bt_file *file,
                                  const bt_read_options *options, batten_error *err) {
    *walker = (bt_ipc_walker){
        .file = file,
        .max_header_size = BT_MIN(options->max_footer_bytes, INT32_MAX),
        .read_ahead = bt_file_is_remote(file) ? REMOTE_LEAST_READ : SMALL_MESSAGE,
    };
    return measure(walker, err);
}

void bt_ipc_walker_end(bt_ipc_walker *walker) {
    bt_vec_free(&walker->window);
}

batten_status bt_ipc_peek(bt_ipc_walker *walker, uint64_t at, size_t size, batten_bytes *out,
                          batten_error *err) {
    bt_vec *window = &walker->window;
    if (!window->data || !bt_fits(at - walker->window_at, size, window->size)) {
        BT_TRY(bt_check_interrupt(err));
        /* Allocate no more than the file last had, but always try for a prefix, since the file may
         * have grown.
         */
        uint64_t left = at < walker->file_size ? walker->file_size - at : 0;
        size_t wanted = BT_MIN(BT_MAX(size, walker->read_ahead), BT_MAX(left, BT_IPC_PREFIX_SIZE));
        size_t done;
        window->size = 0;
        if (!bt_vec_reserve(window, wanted)) return bt_no_memory(err);
        BT_TRY(bt_file_read_some(walker->file, at, window->data, wanted, &done, err));
        window->size = done;
        walker->window_at = at;
    }
    size_t skipped = at - walker->window_at;
    *out = (batten_bytes){window->data + skipped, window->size - skipped};
    return BATTEN_OK;
}

static void plan_next_read(bt_ipc_walker *walker, bt_ipc_block block) {
    bool is_remote = bt_file_is_remote(walker->file);
    if (bt_ipc_block_extent(block).size < (is_remote ? REMOTE_SMALL_MESSAGE : SMALL_MESSAGE)) {
        walker->read_ahead = is_remote ? REMOTE_RUN_READ : RUN_READ;
    } else {
        size_t header_size = (size_t)block.header_size + BT_IPC_BODY_ALIGNMENT;
        walker->read_ahead = BT_MAX(header_size, is_remote ? REMOTE_LEAST_READ : LEAST_READ);
    }
}

/* A header that runs past the file's end is cut, unless it shows that its length is wrong. */
static batten_status check_overrun(bt_ipc_walker *walker, uint64_t at, batten_error *err) {
    batten_bytes rest;
    BT_TRY(bt_ipc_peek(walker, at, RUN_READ, &rest, err));
    return bt_ipc_metadata_ends_within(rest) ? bt_corrupt(err, "the header's length is wrong")
                                             : BATTEN_OK;
}

static batten_status read_message(bt_ipc_walker *walker, uint64_t at, bt_ipc_prefix prefix,
                                  bt_ipc_step *out, batten_error *err) {
    size_t header_size = prefix.size + (size_t)prefix.metadata_size;
    if (!bt_fits(at, header_size, walker->file_size))
        return check_overrun(walker, at + prefix.size, err);
    if (header_size > walker->max_header_size) {
        return bt_fail(err, BATTEN_LIMIT, "its header is larger than the limit for footers");
    }
    BT_TRY(bt_ipc_peek(walker, at, header_size, &out->header, err));
    if (out->header.size < header_size) return BATTEN_OK;
    out->header.size = header_size;
    BT_TRY(bt_ipc_header_parse(out->header, &out->message, err));
    if (!bt_fits(at + header_size, out->message.body_size, walker->file_size)) return BATTEN_OK;
    out->outcome = BT_IPC_WHOLE_MESSAGE;
    out->block = bt_ipc_block_of(&out->message, at, header_size);
    walker->prefix_size = prefix.size;
    plan_next_read(walker, out->block);
    return BATTEN_OK;
}

batten_status bt_ipc_read_step(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out,
                               batten_error *err) {
    *out = (bt_ipc_step){.outcome = BT_IPC_CUT};
    batten_bytes bytes;
    bt_ipc_prefix prefix;
    BT_TRY(bt_ipc_peek(walker, at, BT_IPC_PREFIX_SIZE, &bytes, err));
    if (!bt_ipc_prefix_read(bytes, &prefix)) {
        if (bytes.size == 0) out->outcome = BT_IPC_END;
        return BATTEN_OK;
    }
    /* Some writers end a stream of the new kind with the old marker. */
    bool is_familiar = walker->prefix_size == 0 || walker->prefix_size == prefix.size;
    if (prefix.metadata_size == 0 && (is_familiar || bytes.size == prefix.size)) {
        out->outcome = BT_IPC_END;
        return BATTEN_OK;
    }
    if (!is_familiar || prefix.metadata_size < 0) return bt_corrupt(err, "no message starts here");
    return read_message(walker, at, prefix, out, err);
}

static batten_status is_zero_from(bt_ipc_walker *walker, uint64_t at, bool *out,
                                  batten_error *err) {
    batten_bytes bytes;
    for (*out = true; *out && at < walker->file_size; at += bytes.size) {
        BT_TRY(bt_ipc_peek(walker, at, RUN_READ, &bytes, err));
        if (bytes.size == 0) break;
        *out = bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
    }
    return BATTEN_OK;
}

/* A power cut can leave a file's size ahead of its bytes, which then read as zeros. That is a cut
 * if they start before the end of this header. */
static batten_status ends_in_zeros(bt_ipc_walker *walker, uint64_t at, bool *out,
                                   batten_error *err) {
    batten_bytes bytes;
    bt_ipc_prefix prefix;
    BT_TRY(bt_ipc_peek(walker, at, BT_IPC_PREFIX_SIZE, &bytes, err));
    if (bt_ipc_prefix_read(bytes, &prefix) && prefix.size == walker->prefix_size &&
        prefix.metadata_size > 0 &&
        bt_fits(at, (uint64_t)prefix.metadata_size, walker->file_size)) {
        at += (uint64_t)prefix.metadata_size;
    }
    return is_zero_from(walker, at, out, err);
}

/* What a writer changes when it commits. */
typedef struct file_state {
    uint64_t size, prefix;
} file_state;

static batten_status read_state(bt_ipc_walker *walker, uint64_t at, file_state *out,
                                batten_error *err) {
    size_t done;
    *out = (file_state){0};
    BT_TRY(bt_file_read_some(walker->file, at, &out->prefix, sizeof out->prefix, &done, err));
    BT_TRY(measure(walker, err));
    out->size = walker->file_size;
    return BATTEN_OK;
}

static bool is_doubtful(batten_status status, const bt_ipc_step *step) {
    return status == BATTEN_OK ? step->outcome == BT_IPC_CUT : bt_is_fault(status);
}

batten_status bt_ipc_read_stable_step(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out,
                                      batten_error *err) {
    batten_error fault;
    batten_status status = bt_ipc_read_step(walker, at, out, &fault);
    file_state seen = {0};
    for (int attempts = 0; is_doubtful(status, out) && attempts < MOST_ATTEMPTS; attempts++) {
        file_state now;
        BT_TRY(read_state(walker, at, &now, err));
        if (attempts > 0 && now.size == seen.size && now.prefix == seen.prefix) break;
        seen = now;
        status = bt_ipc_read_step(walker, at, out, &fault);
    }
    if (status == BATTEN_OK) return BATTEN_OK;
    bool is_cut = false;
    if (status == BATTEN_CORRUPT) BT_TRY(ends_in_zeros(walker, at, &is_cut, err));
    *out = (bt_ipc_step){.outcome = BT_IPC_CUT};
    return is_cut ? BATTEN_OK : bt_pass_on(status, &fault, err);
}

batten_status bt_ipc_add_step(bt_ipc_reader *reader, const bt_ipc_step *step, batten_error *err) {
    switch (step->message.kind) {
    case BT_IPC_RECORD_BATCH:
        return bt_ipc_add_batch(reader, step->block, step->message.length, err);
    case BT_IPC_DICTIONARY_BATCH:
        return bt_ipc_add_update(reader, step->block, &step->message, err);
    default: return bt_corrupt(err, "it is a second schema");
    }
}
