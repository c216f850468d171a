#include "parquet/read/views.h"

#include "base/utf8.h"
#include "parquet/read/fixed.h"

/* Long and short values alternate at random, so this has no branch. `text` has a margin. */
static inline void store_view(uint8_t *view, const uint8_t *text, uint32_t size, uint64_t block,
                              uint64_t at) {
    static const uint8_t ones_then_zeros[2 * BT_VIEW_INLINE_MAX] = {255, 255, 255, 255, 255, 255,
                                                                    255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones_then_zeros + BT_VIEW_INLINE_MAX - BT_MIN(size, BT_VIEW_INLINE_MAX);
    uint64_t prefix = bt_load_u32(text) & bt_load_u32(mask);
    uint64_t rest = bt_load_u64(text + 4) & bt_load_u64(mask + 4);
    uint64_t is_long = 0 - (uint64_t)(size > BT_VIEW_INLINE_MAX);
    bt_store_u64(view, size | prefix << 32);
    bt_store_u64(view + 8, (rest & ~is_long) | ((block | at << 32) & is_long));
}

static bool has_dictionary_block(const bt_pq_views *views) {
    return views->shared && views->shared->longest > BT_VIEW_INLINE_MAX;
}

/* The number of the block for `size` bytes at `start` in `strings`, which may be a new one. */
static size_t block_for(bt_pq_views *views, size_t start, size_t size) {
    if (start + size - views->block_start > INT32_MAX) {
        bt_vec_append(&views->block_ends, &start, sizeof start);
        views->block_start = start;
    }
    return has_dictionary_block(views) + BT_VEC_COUNT(&views->block_ends, size_t);
}

/* Where every length is below 128, the lengths are ASCII and keep the values apart, so one check
 * serves for the whole page. */
static bool is_page_of_text(batten_bytes page, size_t longest) {
    if (longest < 128) return bt_utf8_is_valid(page.data, page.size);
    bool is_valid = true;
    for (size_t at = 0, size; at < page.size; at += 4 + size) {
        size = bt_load_u32(page.data + at);
        is_valid &= bt_utf8_is_valid(page.data + at + 4, size);
    }
    return is_valid;
}

static batten_status view_in_place(bt_pq_encoded values, bool is_text, bt_pq_views *views,
                                   uint8_t *out, batten_error *err) {
    if (values.bytes.size / 4 < values.count) return bt_pq_too_few_values(err);
    bt_pq_strings *strings = views->strings;
    const uint8_t *from = values.bytes.data;
    size_t block = block_for(views, (size_t)(from - strings->data.data), values.bytes.size);
    const uint8_t *block_start = strings->data.data + views->block_start;
    size_t left = values.bytes.size - 4 * values.count;
    uint32_t longest = 0;
    for (size_t i = 0; i < values.count; i++, out += BT_VIEW_SIZE) {
        uint32_t size = bt_load_u32(from);
        if (size > left) return bt_pq_too_few_values(err);
        store_view(out, from + 4, size, block, (uint64_t)(from + 4 - block_start));
        longest = BT_MAX(longest, size);
        from += 4 + (size_t)size;
        left -= size;
    }
    batten_bytes page = {values.bytes.data, (size_t)(from - values.bytes.data)};
    if (is_text && !is_page_of_text(page, longest)) return bt_pq_not_text(err);
    strings->size = longest > BT_VIEW_INLINE_MAX ? (size_t)(from - strings->data.data)
                                                 : BT_MAX(strings->size, views->block_start);
    return BATTEN_OK;
}

void bt_pq_view_strings(const uint32_t *offsets, size_t count, size_t start, bt_pq_views *views,
                        uint8_t *out) {
    const uint8_t *text = views->strings->data.data;
    for (size_t i = 0; i < count; i++, out += BT_VIEW_SIZE) {
        uint32_t size = offsets[i + 1] - offsets[i];
        size_t block = block_for(views, start, size);
        store_view(out, text + start, size, block, start - views->block_start);
        start += size;
    }
}

static batten_status view_copies(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                 bool is_text, bt_pq_views *views, uint8_t *out,
                                 batten_error *err) {
    bt_pq_strings *strings = views->strings;
    bt_buffer room = {0};
    BT_TRY(bt_pq_scratch(strings->budget, &room, 4 * (values.count + 1), err));
    uint32_t *offsets = bt_pq_writable(&room);
    size_t start = strings->size;
    offsets[0] = (uint32_t)start;
    batten_status status = bt_pq_decode_strings(values, dictionary, is_text, offsets, strings, err);
    if (status == BATTEN_OK) bt_pq_view_strings(offsets, values.count, start, views, out);
    bt_buffer_release(&room);
    return status;
}

batten_status bt_pq_decode_views(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                 bool is_text, bt_pq_views *views, uint8_t *out,
                                 batten_error *err) {
    if (values.count == 0) return BATTEN_OK;
    if (bt_pq_uses_dictionary(values.encoding) && views->shared) {
        bt_pq_dictionary viewed = {views->shared->count, views->shared->views};
        return bt_pq_decode_indexed(values, &viewed, BT_VIEW_SIZE, out, err);
    }
    const bt_buffer *data = &views->strings->data;
    bool is_in_place = (uintptr_t)values.bytes.data - (uintptr_t)data->data < data->size;
    BT_ASSERT(!is_in_place || (values.encoding == BT_PQ_PLAIN && !values.positions));
    return is_in_place ? view_in_place(values, is_text, views, out, err)
                       : view_copies(values, dictionary, is_text, views, out, err);
}

void bt_pq_list_blocks(const bt_pq_views *views, bt_vec *out) {
    if (has_dictionary_block(views)) bt_vec_append(out, &views->shared->values, sizeof(bt_buffer));
    const bt_buffer *data = &views->strings->data;
    size_t count = BT_VEC_COUNT(&views->block_ends, size_t);
    for (size_t i = 0, start = 0; i <= count && start < views->strings->size; i++) {
        size_t end = i < count ? BT_VEC_ITEMS(&views->block_ends, size_t)[i] : views->strings->size;
        bt_vec_append(out, &(bt_buffer){data->data + start, end - start, data->owner},
                      sizeof(bt_buffer));
        start = end;
    }
    out->failed |= views->block_ends.failed;
}
