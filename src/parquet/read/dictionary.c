#include "parquet/read/dictionary.h"

#include "codec/decompress.h"
#include "parquet/read/convert.h"
#include "parquet/read/fixed.h"
#include "parquet/read/memo.h"
#include "parquet/read/views.h"

static void end_dictionary(void *object) {
    bt_pq_dictionary *dictionary = object;
    bt_buffer_release(&dictionary->values);
    bt_buffer_release(&dictionary->offsets);
    bt_buffer_release(&dictionary->views);
    bt_release(dictionary->array);
}

static batten_status fill_string_entries(const bt_pq_chunk_source *chunk, bt_pq_encoded values,
                                         bt_pq_dictionary *out, batten_error *err) {
    const bt_pq_field *leaf = chunk->column->field;
    BT_TRY(bt_pq_allocate(chunk->budget, values.count + 1, 4, &out->offsets, err));
    uint32_t *offsets = bt_pq_writable(&out->offsets);
    offsets[0] = 0;
    bt_pq_strings strings = {.budget = chunk->budget};
    batten_status status =
        bt_pq_decode_strings(values, NULL, bt_pq_is_text(leaf), offsets, &strings, err);
    out->values = (bt_buffer){strings.data.data, strings.size, strings.data.owner};
    BT_TRY(status);
    uint32_t longest = 0;
    for (size_t i = 0; i < values.count; i++)
        longest = BT_MAX(longest, offsets[i + 1] - offsets[i]);
    out->longest = longest;
    if (bt_layout_of(leaf->schema) == BT_LAYOUT_VIEWS) {
        BT_TRY(bt_pq_allocate(chunk->budget, values.count, BT_VIEW_SIZE, &out->views, err));
        /* A page is under 2 GiB, so they all point into block 0. */
        bt_pq_view_strings(offsets, values.count, 0, &(bt_pq_views){.strings = &strings},
                           bt_pq_writable(&out->views));
    }
    if (leaf->schema->type != BATTEN_TYPE_DICTIONARY) return BATTEN_OK;
    batten_array plan = {leaf->schema->children[0], (int64_t)values.count, .offsets = out->offsets,
                         .values = out->values};
    return bt_array_new(&plan, &out->array, err);
}

static bool is_identity(const bt_pq_dictionary *dictionary, size_t width) {
    if (dictionary->count != (size_t)1 << 8 * width) return false;
    const uint8_t *values = dictionary->values.data;
    unsigned differences = 0;
    for (unsigned i = 0; width == 1 && i <= UINT8_MAX; i++) differences |= values[i] ^ i;
    for (unsigned i = 0; width == 2 && i <= UINT16_MAX; i++)
        differences |= bt_load_u16(values + i * sizeof(uint16_t)) ^ i;
    return differences == 0;
}

/* `plain` owns the page's plain bytes. */
static batten_status fill_entries(const bt_pq_chunk_source *chunk, const bt_buffer *plain,
                                  bt_pq_dictionary *out, batten_error *err) {
    const bt_pq_field *leaf = chunk->column->field;
    bt_pq_encoded values = {BT_PQ_PLAIN, bt_buffer_bytes(plain), out->count};
    size_t least_bits = leaf->node->physical == BT_PQ_BOOLEAN ? 1
                        : leaf->node->physical == BT_PQ_BYTE_ARRAY
                            ? 32
                            : 8 * bt_pq_physical_width(leaf->node);
    if (out->count > plain->size * 8 / least_bits) {
        return bt_corrupt(err, "it is too short for a dictionary of %zu values", out->count);
    }
    size_t width = bt_pq_decoded_width(leaf);
    if (width == 0) return fill_string_entries(chunk, values, out, err);
    if (bt_pq_is_verbatim(leaf)) {
        out->values = bt_buffer_retain(plain);
        return BATTEN_OK;
    }
    BT_TRY(bt_pq_allocate(chunk->budget, out->count, width, &out->values, err));
    BT_TRY(
        bt_pq_decode_fixed(leaf, values, NULL, chunk->budget, bt_pq_writable(&out->values), err));
    out->is_identity = bt_pq_is_narrowed(leaf) && is_identity(out, width);
    return BATTEN_OK;
}

static batten_status decode_dictionary(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                       bt_pq_dictionary *out, batten_error *err) {
    int32_t encoding = page->header.encoding;
    if (encoding != BT_PQ_PLAIN && encoding != BT_PQ_PLAIN_DICTIONARY) {
        return bt_pq_unsuitable_encoding(encoding, err);
    }
    BT_TRY(bt_pq_page_check(chunk, page, err));
    out->count = (size_t)page->header.value_count;
    if (page->codec == BT_CODEC_NONE) return fill_entries(chunk, &page->stored, out, err);
    bt_buffer plain = {0};
    BT_TRY(bt_pq_scratch(chunk->budget, &plain, bt_pq_decompressed_size(page), err));
    plain.size = bt_pq_decompressed_size(page);
    batten_status status = bt_decompress(page->codec, bt_buffer_bytes(&page->stored),
                                         bt_pq_writable(&plain), plain.size, err);
    bt_pq_forget_if_large(chunk, page);
    if (status == BATTEN_OK) status = fill_entries(chunk, &plain, out, err);
    bt_buffer_release(&plain);
    return status;
}

bt_pq_dictionary *bt_pq_dictionary_at_hand(const bt_pq_chunk_source *chunk,
                                           bt_pq_page_index *index) {
    if (chunk->memo && chunk->memo->dictionary) return bt_retain(chunk->memo->dictionary);
    return bt_cache_get(&index->dictionary);
}

batten_status bt_pq_dictionary_get(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                   bt_pq_dictionary **out, batten_error *err) {
    *out = bt_pq_dictionary_at_hand(chunk, index);
    if (*out || index->dictionary_page.size == 0 ||
        chunk->column->field->schema->type == BATTEN_TYPE_NULL) {
        return BATTEN_OK;
    }
    bt_pq_dictionary *dictionary = NULL;
    bt_pq_page page;
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_page_load(chunk, index->dictionary_page, &page, err));
    if (page.header.type != BT_PQ_DICTIONARY_PAGE) goto done;
    dictionary = bt_shared_new(sizeof *dictionary, end_dictionary);
    BT_TRY_OR_DONE(dictionary ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(bt_pq_in_page(decode_dictionary(chunk, &page, dictionary, err), &page, err));
    *out = bt_retain(dictionary);
done:
    bt_release(dictionary);
    bt_buffer_release(&page.stored);
    return status;
}

void bt_pq_dictionary_cache(bt_pq_page_index *index, const bt_pq_dictionary *dictionary,
                            bool is_wanted_next) {
    size_t size = sizeof *dictionary + dictionary->values.size + dictionary->offsets.size +
                  dictionary->views.size;
    bt_cache_put(&index->dictionary, dictionary, size, is_wanted_next);
}
