#include "parquet/read/strings.h"

#include "base/utf8.h"
#include "parquet/read/delta.h"

/* A short value is copied as this many bytes, which is quicker than a copy of its own length.
 * What spills over lands in the buffer's margin, or under the next value. */
enum { SHORT = 32 };

/* Lends the place for `more` bytes. */
static batten_status reserve(bt_pq_strings *out, uint64_t more, uint8_t **end, batten_error *err) {
    BT_TRY(bt_pq_grow(out->budget, &out->data, out->size, out->size + more, err));
    *end = (uint8_t *)bt_pq_writable(&out->data) + out->size;
    return BATTEN_OK;
}

static batten_status decode_plain(bt_pq_encoded values, uint32_t *offsets, bt_pq_strings *out,
                                  batten_error *err) {
    if (values.bytes.size / 4 < values.count) return bt_pq_too_few_values(err);
    /* Setting aside the lengths' bytes up front leaves one check for each value. */
    size_t left = values.bytes.size - 4 * values.count;
    uint8_t *to;
    BT_TRY(reserve(out, left, &to, err));
    const uint8_t *from = values.bytes.data, *first = to;
    uint32_t offset = offsets[0];
    for (size_t i = 0; i < values.count; i++) {
        uint32_t size = bt_load_u32(from);
        from += 4;
        if (size > left) return bt_pq_too_few_values(err);
        if (size <= SHORT && left >= SHORT) {
            memcpy(to, from, SHORT);
        } else {
            memcpy(to, from, size);
        }
        from += size;
        to += size;
        left -= size;
        offsets[i + 1] = offset += size;
    }
    out->size += (size_t)(to - first);
    return BATTEN_OK;
}

/* Steps over the values that are not wanted by their lengths, and stops at the last that is. */
static batten_status pick_plain(bt_pq_encoded values, uint32_t *offsets, bt_pq_strings *out,
                                batten_error *err) {
    if (values.bytes.size < 4) return bt_pq_too_few_values(err);
    const uint8_t *bytes = values.bytes.data;
    size_t at = 0, last_length_at = values.bytes.size - 4;
    for (size_t i = 0, position = 0; i < values.count; i++, position++) {
        for (size_t wanted = values.positions[i]; position < wanted && at <= last_length_at;
             position++) {
            at += 4 + (size_t)bt_load_u32(bytes + at);
        }
        if (at > last_length_at) return bt_pq_too_few_values(err);
        size_t size = bt_load_u32(bytes + at), left = last_length_at - at;
        if (size > left) return bt_pq_too_few_values(err);
        if (size >= out->data.size - out->size)
            BT_TRY(bt_pq_grow(out->budget, &out->data, out->size, out->size + size, err));
        uint8_t *to = (uint8_t *)bt_pq_writable(&out->data) + out->size;
        if (size <= 2 * SHORT && left >= 2 * SHORT) {
            memcpy(to, bytes + at + 4, 2 * SHORT);
        } else {
            memcpy(to, bytes + at + 4, size);
        }
        at += 4 + size;
        out->size += size;
        offsets[i + 1] = offsets[i] + (uint32_t)size;
    }
    return BATTEN_OK;
}

/* `fixed_size` is 0, or a constant that no entry exceeds. */
static inline void copy_entries(const bt_pq_dictionary *dictionary, const bt_pq_indices *indices,
                                uint32_t *offsets, bt_pq_strings *out, size_t fixed_size) {
    const uint32_t *starts = (const void *)dictionary->offsets.data, *keys = indices->batch;
    const uint8_t *entries = dictionary->values.data;
    uint8_t *to = bt_pq_writable(&out->data);
    size_t used = out->size;
    for (size_t i = 0, count = indices->count; i < count; i++) {
        size_t start = starts[keys[i]], size = starts[keys[i] + 1] - start;
        if (fixed_size > 0 || size <= SHORT) {
            memcpy(to + used, entries + start, fixed_size > 0 ? fixed_size : SHORT);
        } else {
            memcpy(to + used, entries + start, size);
        }
        used += size;
        offsets[i + 1] = (uint32_t)used;
    }
    out->size = used;
}

/* Adds up the entries' sizes only when the longest might not fit. */
static batten_status reserve_entries(const bt_pq_dictionary *dictionary,
                                     const bt_pq_indices *indices, bt_pq_strings *out,
                                     batten_error *err) {
    if (indices->count * dictionary->longest < out->data.size - out->size) return BATTEN_OK;
    const uint32_t *starts = (const void *)dictionary->offsets.data, *keys = indices->batch;
    size_t size = 0;
    for (size_t i = 0; i < indices->count; i++) size += starts[keys[i] + 1] - starts[keys[i]];
    return bt_pq_grow(out->budget, &out->data, out->size, out->size + size, err);
}

static batten_status decode_indexed(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                    uint32_t *offsets, bt_pq_strings *out, batten_error *err) {
    bt_pq_indices indices;
    BT_TRY(bt_pq_indices_begin(values, dictionary, &indices, err));
    BT_ASSERT(dictionary);
    for (size_t done = 0; done < values.count; done += indices.count) {
        BT_TRY(bt_pq_indices_next(&indices, values.count - done, err));
        BT_TRY(reserve_entries(dictionary, &indices, out, err));
        if (dictionary->longest <= SHORT / 2) {
            copy_entries(dictionary, &indices, offsets + done, out, SHORT / 2);
        } else {
            copy_entries(dictionary, &indices, offsets + done, out, 0);
        }
    }
    return BATTEN_OK;
}

static batten_status decode_delta_lengths(bt_pq_encoded values, uint32_t *offsets,
                                          bt_pq_strings *out, batten_error *err) {
    BT_TRY(bt_pq_decode_deltas(&values.bytes, values.count, 4, offsets + 1, err));
    uint64_t size = 0;
    for (size_t i = 1; i <= values.count; i++) {
        size += offsets[i];
        offsets[i] = (uint32_t)(out->size + size);
    }
    if (size > values.bytes.size) return bt_pq_too_few_values(err);
    uint8_t *to;
    BT_TRY(reserve(out, size, &to, err));
    bt_copy(to, values.bytes.data, size);
    out->size += size;
    return BATTEN_OK;
}

/* Each value is a prefix of the one before, and then a suffix. */
static batten_status join_affixes(const uint32_t *prefixes, batten_bytes suffixes, size_t count,
                                  uint32_t *offsets, bt_pq_strings *out, batten_error *err) {
    uint64_t total = 0, suffix_total = 0, previous = 0;
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > previous) return bt_corrupt(err, "a prefix is longer than its source");
        previous = (uint64_t)prefixes[i] + offsets[i + 1];
        total += previous;
        suffix_total += offsets[i + 1];
        if (suffix_total > suffixes.size) return bt_pq_too_few_values(err);
    }
    uint8_t *to;
    BT_TRY(reserve(out, total, &to, err));
    const uint8_t *source = to;
    for (size_t i = 0; i < count; i++) {
        size_t prefix = prefixes[i], suffix = offsets[i + 1];
        if (prefix <= SHORT) {
            memmove(to, source, SHORT);
        } else {
            memcpy(to, source, prefix);
        }
        if (suffix <= SHORT && suffixes.size >= SHORT) {
            memcpy(to + prefix, suffixes.data, SHORT);
        } else {
            bt_copy(to + prefix, suffixes.data, suffix);
        }
        bt_bytes_take(&suffixes, suffix);
        source = to;
        to += prefix + suffix;
        offsets[i + 1] = offsets[i] + (uint32_t)(prefix + suffix);
    }
    out->size += total;
    return BATTEN_OK;
}

static batten_status decode_delta_strings(bt_pq_encoded values, uint32_t *offsets,
                                          bt_pq_strings *out, batten_error *err) {
    bt_buffer room = {0};
    BT_TRY(bt_pq_scratch(out->budget, &room, 4 * values.count, err));
    uint32_t *prefixes = bt_pq_writable(&room);
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_decode_deltas(&values.bytes, values.count, 4, prefixes, err));
    BT_TRY_OR_DONE(bt_pq_decode_deltas(&values.bytes, values.count, 4, offsets + 1, err));
    status = join_affixes(prefixes, values.bytes, values.count, offsets, out, err);
done:
    bt_buffer_release(&room);
    return status;
}

/* Deltas can only be decoded from the start of their page. */
static batten_status decode_and_pick(bt_pq_encoded values, uint32_t *offsets, bt_pq_strings *out,
                                     batten_error *err) {
    bt_pq_budget passing = {out->budget->limit};
    bt_pq_strings all = {.budget = &passing};
    bt_buffer room = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_allocate(&passing, values.stored_count + 1, 4, &room, err));
    uint32_t *ends = bt_pq_writable(&room);
    ends[0] = 0;
    BT_TRY_OR_DONE(bt_pq_decode_strings(bt_pq_all_stored(values), NULL, false, ends, &all, err));
    BT_ASSERT(all.data.data); /* Decoding reserves room even for empty strings. */
    for (size_t i = 0, position = 0, start = 0; i < values.count; i++) {
        for (; position < values.positions[i]; position++)
            start += ends[position + 1] - ends[position];
        uint32_t size = ends[position + 1] - ends[position];
        uint8_t *to;
        BT_TRY_OR_DONE(reserve(out, size, &to, err));
        bt_copy(to, all.data.data + start, size);
        out->size += size;
        offsets[i + 1] = offsets[i] + size;
    }
done:
    bt_buffer_release(&all.data);
    bt_buffer_release(&room);
    return status;
}

/* Each value is text if all of them together are, and none starts inside a character. */
static bool is_all_text(const uint8_t *text, size_t size, const uint32_t *offsets, size_t count) {
    size_t ascii = bt_utf8_ascii_prefix(text, size);
    if (ascii == size) return true;
    bool is_valid = bt_utf8_is_valid(text + ascii, size - ascii);
    for (size_t i = 0, at = 0; i < count && at < size; at += offsets[i + 1] - offsets[i], i++) {
        is_valid &= !bt_utf8_is_continuation(text[at]);
    }
    return is_valid;
}

static batten_status decode_unindexed(bt_pq_encoded values, uint32_t *offsets, bt_pq_strings *out,
                                      batten_error *err) {
    if (values.encoding == BT_PQ_PLAIN)
        return (values.positions ? pick_plain : decode_plain)(values, offsets, out, err);
    if (values.positions) return decode_and_pick(values, offsets, out, err);
    switch (values.encoding) {
    case BT_PQ_DELTA_LENGTH_BYTE_ARRAY: return decode_delta_lengths(values, offsets, out, err);
    case BT_PQ_DELTA_BYTE_ARRAY: return decode_delta_strings(values, offsets, out, err);
    default: return bt_pq_unsuitable_encoding(values.encoding, err);
    }
}

batten_status bt_pq_decode_strings(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   bool is_text, uint32_t *offsets, bt_pq_strings *out,
                                   batten_error *err) {
    if (values.count == 0) return BATTEN_OK;
    if (bt_pq_uses_dictionary(values.encoding)) /* Its entries were checked. */
        return decode_indexed(values, dictionary, offsets, out, err);
    size_t before = out->size;
    BT_TRY(decode_unindexed(values, offsets, out, err));
    if (is_text &&
        !is_all_text(out->data.data + before, out->size - before, offsets, values.count)) {
        return bt_pq_not_text(err);
    }
    return BATTEN_OK;
}
