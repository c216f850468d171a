#include "commit/file/tail.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "codec/checksum.h"

enum {
    GROWN_VERSION = 1,
    EDITED_VERSION = 2,
    /* The descriptor starts this far before the end: in the trailer's sector, so that a power cut
     * keeps both or neither. */
    ENDING_SIZE = 64,
    DESCRIPTOR_CRC_AT = 32,
    STAMP_CRC_AT = 28,
    START_SIZE = 512,
    /* A read can only be torn by a concurrent commit. So if three reads fail while the file stays
     * the same, it is really damaged. */
    ATTEMPTS_THAT_PROVE_DAMAGE = 3,
    MAX_ATTEMPTS = 100000,
};

static const char descriptor_tag[7] = "BATTEN";

void bt_last_block_fill(uint8_t block[BT_BLOCK_SIZE], const bt_framing *framing,
                        const bt_descriptor *descriptor, uint64_t footer_start) {
    memset(block, 0, BT_BLOCK_SIZE);
    uint8_t *ending = block + BT_BLOCK_SIZE - ENDING_SIZE;
    memcpy(ending, descriptor_tag, sizeof descriptor_tag);
    ending[sizeof descriptor_tag] = descriptor->is_edited ? EDITED_VERSION : GROWN_VERSION;
    bt_store_u64(ending + 8, descriptor->file_size);
    bt_store_u64(ending + 16, descriptor->slot_size);
    bt_store_u64(ending + 24, descriptor->previous_size);
    bt_store_u32(ending + DESCRIPTOR_CRC_AT, bt_crc32(0, ending, DESCRIPTOR_CRC_AT));
    uint8_t *trailer = block + BT_BLOCK_SIZE - bt_trailer_size(framing);
    bt_store_u32(trailer,
                 (uint32_t)bt_trailer_length(framing, descriptor->file_size, footer_start));
    memcpy(trailer + BT_LENGTH_SIZE, framing->magic.data, framing->magic.size);
}

static batten_status parse_descriptor(const uint8_t ending[ENDING_SIZE], uint64_t size,
                                      bt_descriptor *out, batten_error *err) {
    *out = (bt_descriptor){.file_size = size};
    if (memcmp(ending, descriptor_tag, sizeof descriptor_tag) != 0 ||
        bt_load_u64(ending + 8) != size) {
        return BATTEN_OK;
    }
    bool is_whole =
        bt_load_u32(ending + DESCRIPTOR_CRC_AT) == bt_crc32(0, ending, DESCRIPTOR_CRC_AT);
    int version = ending[sizeof descriptor_tag];
    if (is_whole && version != GROWN_VERSION && version != EDITED_VERSION) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "a later Batten than %s left it open",
                       BATTEN_VERSION);
    }
    *out = (bt_descriptor){size, bt_load_u64(ending + 16), bt_load_u64(ending + 24),
                           version == EDITED_VERSION};
    if (is_whole && size % BT_BLOCK_SIZE == 0 && out->slot_size % BT_BLOCK_SIZE == 0 &&
        out->slot_size > 0 && out->slot_size <= (size - BT_BLOCK_SIZE) / 2 &&
        out->previous_size <= bt_slot_start(out, 0)) {
        return BATTEN_OK;
    }
    return bt_corrupt(err, "the descriptor at byte %" PRIu64 " is damaged", size - ENDING_SIZE);
}

static uint32_t stamp_crc(const uint8_t *stamp, batten_bytes head, batten_bytes closing) {
    uint32_t crc = bt_crc32(bt_crc32(0, stamp, STAMP_CRC_AT), head.data, head.size);
    return bt_crc32(crc, closing.data, closing.size);
}

void bt_stamp_fill(uint8_t out[BT_STAMP_SIZE], const bt_stamp *stamp, batten_bytes head,
                   batten_bytes closing) {
    bt_store_u32(out, stamp->head_size);
    bt_store_u32(out + 4, stamp->entries_size);
    bt_store_u32(out + 8, stamp->closing_size);
    bt_store_u32(out + 12, stamp->entries_crc);
    bt_store_u64(out + 16, stamp->data_end);
    bt_store_u32(out + 24, stamp->schema_crc);
    bt_store_u32(out + STAMP_CRC_AT, stamp_crc(out, head, closing));
}

/* One attempt to read the tail. */
typedef struct attempt {
    const bt_file *file;
    uint64_t max_footer_bytes;
    const bt_tail *previous;
    bt_tail *tail;
    const bt_framing *framing;
    bt_buffer window; /* The file's last bytes, read at once. */
    /* What this attempt saw, to compare with the next. */
    struct {
        uint8_t ending[ENDING_SIZE];
        uint8_t stamp[BT_STAMP_SIZE];
        uint64_t size;
        int64_t modified_ns;
    } seen;
    batten_error *err;
} attempt;

static batten_status read_at(const attempt *state, uint64_t offset, void *into, size_t size) {
    uint64_t window_start = state->tail->info.size - state->window.size;
    if (offset < window_start || !bt_fits(offset - window_start, size, state->window.size)) {
        return bt_file_read(state->file, offset, into, size, state->err);
    }
    bt_copy(into, state->window.data + (offset - window_start), size);
    return BATTEN_OK;
}

/* The last bytes before `size`, with zeros in front where the file is shorter than that. */
static batten_status read_ending(const attempt *state, uint64_t size, uint8_t ending[ENDING_SIZE]) {
    size_t count = BT_MIN(size, ENDING_SIZE);
    memset(ending, 0, ENDING_SIZE);
    return read_at(state, size - count, ending + ENDING_SIZE - count, count);
}

static bool ends_in_magic(const uint8_t ending[ENDING_SIZE], const bt_framing *framing) {
    return memcmp(ending + ENDING_SIZE - framing->magic.size, framing->magic.data,
                  framing->magic.size) == 0;
}

static batten_status find_format(attempt *state) {
    bt_tail *tail = state->tail;
    if (state->previous && state->previous->format != BATTEN_FORMAT_ARROW_STREAM &&
        ends_in_magic(state->seen.ending, bt_framing_of(state->previous->format))) {
        tail->format = state->previous->format;
        return BATTEN_OK;
    }
    /* The first bytes are the surer sign of the format, since a stream's last value could look like
     * a trailer. Only a remote file is judged by its end, which saves a request. */
    for (int format = BATTEN_FORMAT_PARQUET; format <= BATTEN_FORMAT_ARROW; format++) {
        tail->format = (batten_format)format;
        if (bt_file_is_remote(state->file) &&
            ends_in_magic(state->seen.ending, bt_framing_of(tail->format))) {
            return BATTEN_OK;
        }
    }
    uint8_t start[START_SIZE];
    size_t size = BT_MIN(tail->info.size, sizeof start);
    BT_TRY(read_at(state, 0, start, size));
    return bt_format_detect((batten_bytes){start, size}, &tail->format, state->err);
}

/* A power cut can keep a Grow's new size but not its block, which leaves zeros after a trailer. */
static batten_status skip_zeros(const attempt *state, uint64_t *size) {
    enum { STEP = 64 * 1024 };
    uint8_t *chunk = bt_alloc(STEP);
    if (!chunk) return bt_no_memory(state->err);
    uint64_t floor = *size - BT_MIN(*size, (uint64_t)INT32_MAX);
    batten_status status = BATTEN_OK;
    for (size_t left = 0; left == 0 && *size > floor;) {
        left = BT_MIN(*size - floor, STEP);
        BT_TRY_OR_DONE(read_at(state, *size - left, chunk, left));
        bool is_blank = chunk[0] == 0 && memcmp(chunk, chunk + 1, left - 1) == 0;
        size_t kept = is_blank ? 0 : left;
        while (kept > 0 && chunk[kept - 1] == 0) kept--;
        *size -= left - kept;
        left = kept;
    }
done:
    bt_free(chunk);
    return status;
}

/* Reads the trailer that ends at `size`. */
static batten_status read_trailer(const attempt *state, uint64_t size, bt_descriptor *descriptor,
                                  uint64_t *footer_start) {
    uint8_t ending[ENDING_SIZE];
    BT_TRY(read_ending(state, size, ending));
    size_t trailer_size = bt_trailer_size(state->framing);
    size_t least = state->framing->magic.size + trailer_size;
    if (size < least || !ends_in_magic(ending, state->framing)) {
        return bt_corrupt(state->err,
                          "no footer at its end (byte %" PRIu64
                          "): its writer did not finish, or it was "
                          "cut short; `batten recover` can salvage the whole batches",
                          state->tail->info.size);
    }
    uint32_t length = bt_load_u32(ending + ENDING_SIZE - trailer_size);
    if (length == 0 || length > size - least) {
        return bt_corrupt(state->err,
                          "the footer's length at byte %" PRIu64 ", %" PRIu32
                          ", does not fit the file",
                          size - trailer_size, length);
    }
    *footer_start = size - trailer_size - length;
    return parse_descriptor(ending, size, descriptor, state->err);
}

static batten_status check_footer_size(const attempt *state, uint64_t size) {
    if (size > state->max_footer_bytes) {
        return bt_fail(state->err, BATTEN_LIMIT,
                       "its footer of %" PRIu64 " bytes is over the limit of %" PRIu64, size,
                       state->max_footer_bytes);
    }
    return BATTEN_OK;
}

static batten_status new_footer(const attempt *state, uint64_t size, uint8_t **bytes) {
    BT_TRY(check_footer_size(state, size));
    *bytes = bt_buffer_new(size, &state->tail->footer);
    return *bytes ? BATTEN_OK : bt_no_memory(state->err);
}

/* BATTEN_STALE if the trailer has moved since the attempt began. */
static batten_status confirm_trailer(const attempt *state, bool is_closed) {
    if (bt_file_is_immutable(state->file)) return BATTEN_OK; /* Objects do not change in place. */
    batten_file_info info;
    uint8_t ending[ENDING_SIZE];
    size_t count = is_closed ? 0 : ENDING_SIZE;
    BT_TRY(bt_file_read(state->file, state->seen.size - count, ending, count, state->err));
    BT_TRY(bt_file_info(state->file, &info, state->err));
    if (info.size == state->seen.size && memcmp(ending, state->seen.ending, count) == 0 &&
        (!is_closed || info.modified_ns == state->seen.modified_ns)) {
        return BATTEN_OK;
    }
    return bt_fail(state->err, BATTEN_STALE, "it changes faster than its footer can be read");
}

static batten_status read_closed_footer(const attempt *state, uint64_t start, uint64_t end) {
    uint8_t *footer;
    BT_TRY(new_footer(state, end - start, &footer));
    state->tail->data_end = start;
    BT_TRY(read_at(state, start, footer, end - start));
    return confirm_trailer(state, !bt_tail_is_live(state->tail));
}

/* Makes room for the slot's footer, less the first `omitted` bytes of its entries. */
static batten_status new_slot_footer(const attempt *state, const bt_stamp *stamp, size_t omitted,
                                     uint8_t **bytes) {
    size_t terminator_size = state->framing->terminator_size;
    size_t size = (size_t)stamp->head_size + stamp->entries_size + stamp->closing_size;
    BT_TRY(check_footer_size(state, size + terminator_size));
    BT_TRY(new_footer(state, size - omitted + terminator_size, bytes));
    memset(*bytes + size - omitted, 0, terminator_size);
    return BATTEN_OK;
}

/* Whether the slot's entries may begin with those of the previous tail. */
static bool may_continue(const attempt *state, const bt_stamp *stamp) {
    const bt_tail *previous = state->previous;
    return previous && previous->format == state->tail->format && previous->stamp.head_size > 0 &&
           previous->stamp.entries_size <= stamp->entries_size &&
           previous->stamp.schema_crc == stamp->schema_crc;
}

/* Gives a footer that has left `omitted` bytes of entries out the room for them. */
static batten_status make_room(const attempt *state, size_t omitted, uint8_t **footer) {
    bt_tail *tail = state->tail;
    bt_buffer shorter = tail->footer;
    size_t closing_at = (size_t)tail->stamp.head_size + tail->stamp.entries_size;
    tail->footer = (bt_buffer){0};
    batten_status status = new_slot_footer(state, &tail->stamp, 0, footer);
    if (status == BATTEN_OK) {
        bt_copy(*footer, shorter.data, tail->stamp.head_size);
        bt_copy(*footer + closing_at, shorter.data + closing_at - omitted,
                tail->stamp.closing_size);
    }
    bt_buffer_release(&shorter);
    return status;
}

/* `footer` has its head and its closing, and room for the entries that the previous tail lacks. */
static batten_status read_entries(const attempt *state, uint64_t start, uint8_t *footer) {
    bt_tail *tail = state->tail;
    size_t size = tail->stamp.entries_size, head_size = tail->stamp.head_size;
    if (may_continue(state, &tail->stamp)) {
        const bt_stamp *before = &state->previous->stamp;
        batten_bytes added = {footer + head_size, size - before->entries_size};
        BT_TRY(read_at(state, start + before->entries_size, footer + head_size, added.size));
        tail->continues =
            bt_crc32(before->entries_crc, added.data, added.size) == tail->stamp.entries_crc;
        if (tail->continues) {
            tail->added_entries = added;
            return BATTEN_OK;
        }
        BT_TRY(make_room(state, before->entries_size, &footer));
    }
    BT_TRY(read_at(state, start, footer + head_size, size));
    if (bt_crc32(0, footer + head_size, size) == tail->stamp.entries_crc) return BATTEN_OK;
    return bt_corrupt(state->err,
                      "the footer's list of batches at byte %" PRIu64 " fails its checksum", start);
}

/* Only the stamp, the head and the closing must be read before the trailer changes. Committed
 * entries stay as they are (invariant 3), so however many there are, a busy writer cannot starve a
 * reader. */
static batten_status read_slot(attempt *state, const bt_descriptor *descriptor, uint64_t start) {
    bt_tail *tail = state->tail;
    uint64_t slots = bt_slot_start(descriptor, 0), within = (start - slots) % descriptor->slot_size;
    uint8_t *raw = state->seen.stamp, *footer;
    BT_TRY(read_at(state, start - BT_MIN(within, BT_STAMP_SIZE), raw, BT_STAMP_SIZE));
    bt_stamp stamp = {bt_load_u32(raw),      bt_load_u32(raw + 4),  bt_load_u32(raw + 8),
                      bt_load_u32(raw + 12), bt_load_u64(raw + 16), bt_load_u32(raw + 24)};
    size_t closing_at = (size_t)stamp.head_size + stamp.entries_size,
           size = closing_at + stamp.closing_size;
    if (start >= bt_slot_start(descriptor, 2) || within < BT_STAMP_SIZE || stamp.head_size == 0 ||
        !bt_fits(within, size, descriptor->slot_size) || stamp.data_end > slots) {
        return bt_corrupt(state->err, "the footer slot at byte %" PRIu64 " is damaged", start);
    }
    size_t omitted = may_continue(state, &stamp) ? state->previous->stamp.entries_size : 0;
    BT_TRY(new_slot_footer(state, &stamp, omitted, &footer));
    BT_TRY(read_at(state, start, footer, stamp.head_size));
    BT_TRY(read_at(state, start + closing_at, footer + closing_at - omitted, stamp.closing_size));
    BT_TRY(confirm_trailer(state, false));
    batten_bytes head = {footer, stamp.head_size},
                 closing = {footer + closing_at - omitted, stamp.closing_size};
    if (stamp_crc(raw, head, closing) != bt_load_u32(raw + STAMP_CRC_AT)) {
        return bt_corrupt(state->err, "the footer at byte %" PRIu64 " fails its checksum", start);
    }
    tail->stamp = stamp;
    tail->data_end = stamp.data_end;
    return read_entries(state, start + stamp.head_size, footer);
}

static bool reaches_back(const bt_tail *tail) {
    return tail->descriptor.slot_size > 0 &&
           tail->footer_start < bt_slot_start(&tail->descriptor, 0);
}

static batten_status read_footer(attempt *state) {
    bt_tail *tail = state->tail;
    uint64_t size = tail->info.size;
    bool may_be_unwritten = size % BT_BLOCK_SIZE == 0 && !bt_file_is_immutable(state->file);
    if (may_be_unwritten && state->seen.ending[ENDING_SIZE - 1] == 0)
        BT_TRY(skip_zeros(state, &size));
    BT_TRY(read_trailer(state, size, &tail->descriptor, &tail->footer_start));
    if (reaches_back(tail)) {
        /* Inside a Grow the old tail is still whole, and both trailers lead to its footer. */
        uint64_t start = tail->footer_start;
        size = tail->descriptor.previous_size;
        BT_TRY(read_trailer(state, size, &tail->descriptor, &tail->footer_start));
        if (tail->footer_start != start || reaches_back(tail)) {
            return bt_corrupt(state->err, "the trailer leads to no footer, at byte %" PRIu64,
                              start);
        }
    }
    if (tail->descriptor.slot_size > 0)
        return read_slot(state, &tail->descriptor, tail->footer_start);
    return read_closed_footer(state, tail->footer_start, size - bt_trailer_size(state->framing));
}

static batten_status try_to_read(attempt *state) {
    bt_tail *tail = state->tail;
    BT_TRY(bt_file_info(state->file, &tail->info, state->err));
    state->seen.size = tail->descriptor.file_size = tail->info.size;
    state->seen.modified_ns = tail->info.modified_ns;
    /* Of a file that can change, only the last block: that is never a slot, which must be read
     * afresh. */
    size_t size =
        BT_MIN(tail->info.size, bt_file_is_immutable(state->file) ? 256 * BT_KIB : BT_BLOCK_SIZE);
    uint8_t *window = bt_buffer_new(size, &state->window);
    if (!window) return bt_no_memory(state->err);
    BT_TRY(bt_file_read(state->file, tail->info.size - size, window, size, state->err));
    BT_TRY(read_ending(state, tail->info.size, state->seen.ending));
    BT_TRY(find_format(state));
    state->framing = bt_framing_of(tail->format);
    return state->framing->has_footer ? read_footer(state) : BATTEN_OK;
}

batten_status bt_tail_read(const bt_file *file, uint64_t max_footer_bytes, const bt_tail *previous,
                           bt_tail *out, batten_error *err) {
    attempt before = {0};
    for (int attempts = 1, alike = 1;; attempts++) {
        *out = (bt_tail){0};
        attempt state = {file, max_footer_bytes, previous, out, .err = err};
        batten_status status = try_to_read(&state);
        bt_buffer_release(&state.window);
        if (status == BATTEN_OK) return BATTEN_OK;
        bt_buffer_release(&out->footer);

        alike = memcmp(&state.seen, &before.seen, sizeof state.seen) == 0 ? alike + 1 : 1;
        before = state;
        bool may_be_a_race = status == BATTEN_STALE ||
                             (status == BATTEN_CORRUPT && alike < ATTEMPTS_THAT_PROVE_DAMAGE);
        if (!may_be_a_race || bt_file_is_immutable(file) || attempts == MAX_ATTEMPTS) return status;
        BT_TRY(bt_check_interrupt(err));
    }
}

static batten_status digest_bytes(const bt_file *file, uint64_t start, uint64_t end,
                                  uint64_t *digest, batten_error *err) {
    uint8_t bytes[4 * BT_BLOCK_SIZE];
    for (; start < end; start += sizeof bytes) {
        size_t size;
        BT_TRY(
            bt_file_read_some(file, start, bytes, BT_MIN(end - start, sizeof bytes), &size, err));
        *digest = bt_hash(bytes, size, *digest);
    }
    return BATTEN_OK;
}

/* A stream has no footer, and an Arrow footer says nothing of the values. So the digest takes the
 * first and the last bytes of the messages, among which are their checksums. */
static batten_status digest_messages(const bt_file *file, uint64_t end, uint64_t *digest,
                                     batten_error *err) {
    uint64_t sample = BT_MIN(end, BT_BLOCK_SIZE);
    BT_TRY(digest_bytes(file, 0, sample, digest, err));
    return digest_bytes(file, end - sample, end, digest, err);
}

batten_status bt_tail_digest(const bt_file *file, batten_format format, uint64_t size,
                             uint64_t *out, batten_error *err) {
    *out = size;
    const bt_framing *framing = bt_framing_of(format);
    if (!framing->has_footer || size < ENDING_SIZE) return digest_messages(file, size, out, err);
    uint8_t ending[ENDING_SIZE], stamp[BT_STAMP_SIZE];
    BT_TRY(bt_file_read(file, size - sizeof ending, ending, sizeof ending, err));
    *out = bt_hash(ending, sizeof ending, *out);
    uint64_t end = size - bt_trailer_size(framing);
    uint32_t length = bt_load_u32(ending + ENDING_SIZE - bt_trailer_size(framing));
    uint64_t start = end - BT_MIN(end, length), data_end = start;
    /* A live file's stamp has the footer's checksums. A closed file's footer has none. */
    if (memcmp(ending, descriptor_tag, sizeof descriptor_tag) == 0 && start >= sizeof stamp) {
        BT_TRY(bt_file_read(file, start - sizeof stamp, stamp, sizeof stamp, err));
        *out = bt_hash(stamp, sizeof stamp, *out);
        data_end = BT_MIN(bt_load_u64(stamp + 16), size);
    } else {
        BT_TRY(digest_bytes(file, start, end, out, err));
    }
    return framing->has_marker ? digest_messages(file, data_end, out, err) : BATTEN_OK;
}
