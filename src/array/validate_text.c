#include "array/validate_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/views.h"
#include "base/utf8.h"

static batten_status not_text(int64_t row, batten_error *err) {
    return bt_corrupt(err, "string %" PRId64 " is not UTF-8", row);
}

static batten_status check_each_text(const batten_array *array, bt_span rows, batten_error *err) {
    for (int64_t i = rows.start; i < rows.start + rows.count; i++) {
        batten_bytes text = bt_array_bytes_at(array, i);
        if (!bt_array_is_null(array, i) && !bt_utf8_is_valid(text.data, text.size))
            return not_text(i, err);
    }
    return BATTEN_OK;
}

/* Validates all the bytes in one pass, and then checks that no string starts inside a character. */
batten_status bt_validate_text(const batten_array *array, bt_span rows, batten_error *err) {
    int64_t start = bt_array_offset_at(array, rows.start);
    int64_t end = bt_array_offset_at(array, rows.start + rows.count);
    if (start == end) return BATTEN_OK;
    start += (int64_t)bt_utf8_ascii_prefix(array->values.data + start, (size_t)(end - start));
    if (start == end) return BATTEN_OK;
    bool is_valid = bt_utf8_is_valid(array->values.data + start, (size_t)(end - start));
    for (int64_t i = 1; i < rows.count && is_valid; i++) {
        int64_t at = bt_array_offset_at(array, rows.start + i);
        is_valid = at == end || !bt_utf8_is_continuation(array->values.data[at]);
    }
    return is_valid ? BATTEN_OK : check_each_text(array, rows, err); /* Nulls may hide anything. */
}

static bool has_text_blocks(const batten_array *array) {
    for (size_t i = 0; i < array->block_count; i++) {
        if (!bt_utf8_is_valid(array->blocks[i].data, array->blocks[i].size)) return false;
    }
    return true;
}

typedef struct placed_text {
    uintptr_t address;
    int64_t row;
} placed_text;

static int by_address(const void *a, const void *b) {
    const placed_text *first = a, *second = b;
    if (first->address != second->address) return first->address < second->address ? -1 : 1;
    return (first->row > second->row) - (first->row < second->row);
}

/* Whether `text` is UTF-8, if its first `known` bytes lie in text that ends where they do. */
static bool continues_text(batten_bytes text, size_t known) {
    if (known > 0 && bt_utf8_is_continuation(*text.data)) return false;
    if (known > text.size) return !bt_utf8_is_continuation(text.data[text.size]);
    return bt_utf8_is_valid(text.data + known, text.size - known);
}

/* In the order of their addresses, so that shared bytes are checked once. */
static batten_status check_overlapping_text(const batten_array *array, bt_span rows,
                                            batten_error *err) {
    placed_text *texts = bt_alloc_zeroed((size_t)rows.count, sizeof *texts);
    if (!texts) return bt_no_memory(err);
    size_t count = 0;
    for (int64_t i = rows.start; i < rows.start + rows.count; i++) {
        batten_bytes text = bt_array_bytes_at(array, i);
        if (text.size > 0) texts[count++] = (placed_text){(uintptr_t)text.data, i};
    }
    qsort(texts, count, sizeof *texts, by_address);
    batten_status status = BATTEN_OK;
    uintptr_t checked_to = 0;
    for (const placed_text *next = texts; next < texts + count && status == BATTEN_OK; next++) {
        batten_bytes text = bt_array_bytes_at(array, next->row);
        size_t known = checked_to > next->address ? checked_to - next->address : 0;
        if (!continues_text(text, known)) status = not_text(next->row, err);
        checked_to = BT_MAX(checked_to, next->address + text.size);
    }
    bt_free(texts);
    return status;
}

static bool has_ascii_blocks(const batten_array *array) {
    for (size_t i = 0; i < array->block_count; i++) {
        const bt_buffer *block = &array->blocks[i];
        if (bt_utf8_ascii_prefix(block->data, block->size) < block->size) return false;
    }
    return true;
}

/* Any part of ASCII is text, so blocks that the rows mostly cover are first tried for that.
 *
 * Views may repeat one long string. Where they cover more bytes than the blocks have, those are
 * checked once, and then only that no view starts or ends inside a character. That is far quicker
 * than sorting the views, which is left for blocks that hold more than text. */
batten_status bt_validate_text_views(const batten_array *array, bt_span rows, bt_view_survey survey,
                                     batten_error *err) {
    uint64_t held = 0, used = survey.used_size;
    for (size_t i = 0; i < array->block_count; i++) held += array->blocks[i].size;
    if (survey.is_inline_ascii && (used == 0 || (held / 4 <= used && has_ascii_blocks(array))))
        return BATTEN_OK;
    if (used <= held) return check_each_text(array, rows, err);
    bool is_valid = has_text_blocks(array);
    for (int64_t i = rows.start; i < rows.start + rows.count && is_valid; i++) {
        batten_bytes text = bt_array_bytes_at(array, i);
        if (text.size <= BT_VIEW_INLINE_MAX) {
            is_valid = bt_utf8_is_valid(text.data, text.size);
            continue;
        }
        const uint8_t *view = bt_view_at(array, i);
        const bt_buffer *block = &array->blocks[bt_load_u32(view + 8)];
        const uint8_t *end = text.data + text.size;
        is_valid = !bt_utf8_is_continuation(*text.data) &&
                   (end == block->data + block->size || !bt_utf8_is_continuation(*end));
    }
    return is_valid ? BATTEN_OK : check_overlapping_text(array, rows, err);
}
