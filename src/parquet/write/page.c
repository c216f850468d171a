#include "parquet/write/page.h"

#include "codec/checksum.h"
#include "io/staged_write.h"
#include "parquet/write/bloom.h"
#include "parquet/write/compress.h"
#include "parquet/write/encodings.h"
#include "parquet/write/identity.h"
#include "parquet/write/plain.h"

/* Fewer bytes of mappable values than this are simply appended to their levels. */
#define MIN_SEPARATE_VALUES (64 * BT_KIB)
/* Buffers from this size on are recycled, which saves the page faults of fresh memory. */
#define RECYCLED_SIZE (128 * BT_KIB)

void bt_pqw_scratch_free(bt_pqw_scratch *scratch) {
    bt_pqw_shredder_free(&scratch->shredder);
    bt_vec_free(&scratch->plain);
    bt_vec_free(&scratch->body);
}

void bt_pqw_payload_free(bt_pqw_payload *payload) {
    bt_vec_free(&payload->bytes);
    bt_buffer_release(&payload->copied_values);
    bt_vec_free(&payload->uncopied_values);
}

batten_status bt_pqw_page_shred(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                bt_pqw_scratch *scratch, bt_vec *body, batten_error *err) {
    BT_ASSERT(body->size == 0 && page->slice_count > 0);
    const bt_pqw_slice *slices = BT_VEC_ITEMS(&chunk->slices, bt_pqw_slice) + page->first_slice;
    BT_TRY(bt_pqw_shred(&scratch->shredder, chunk->column, slices, page->slice_count, body, err));
    page->levels_size = body->size;
    page->count = scratch->shredder.level_count;
    page->statistics.null_count = page->count - scratch->shredder.value_count;
    return BATTEN_OK;
}

batten_status bt_pqw_page_values(bt_pqw_scratch *scratch, const uint8_t **out, batten_error *err) {
    scratch->plain.size = 0;
    BT_TRY(bt_pqw_put_plain(&scratch->shredder, &scratch->plain, err));
    *out = scratch->plain.data;
    return BATTEN_OK;
}

batten_status bt_pqw_page_encode(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_vec *body, batten_error *err) {
    BT_ASSERT(chunk->encoding != BT_PQ_RLE_DICTIONARY);
    BT_TRY(bt_pqw_page_shred(chunk, page, scratch, body, err));
    size_t count = (size_t)scratch->shredder.value_count;
    const uint8_t *plain;
    if (chunk->encoding == BT_PQ_PLAIN) {
        BT_TRY(bt_pqw_put_plain(&scratch->shredder, body, err));
        plain = body->data + page->levels_size;
    } else {
        BT_TRY(bt_pqw_page_values(scratch, &plain, err));
        bt_pqw_put_encoded(chunk->encoding, plain, count, chunk->column->width, body);
    }
    bt_pqw_find_bounds(chunk->column, plain, count, &page->statistics);
    BT_TRY(bt_vec_check(body, err));
    return bt_pqw_hash_values(chunk->column, plain, count, page, err);
}

/* ---- Mappable pages ---- */

void bt_pqw_observe_values(void *observer, batten_bytes copy) {
    const bt_pqw_column *column = ((bt_pqw_value_observer *)observer)->column;
    bt_pqw_page *page = ((bt_pqw_value_observer *)observer)->page;
    page->crc = bt_crc32(page->crc, copy.data, copy.size);
    if (column->is_float) page->statistics.nan_count += bt_pqw_count_nans(copy, column->width);
}

batten_status bt_pqw_payload_copy(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                  bt_pqw_payload *payload, batten_error *err) {
    size_t size = page->compressed_size - payload->bytes.size;
    uint8_t *to = size < MIN_SEPARATE_VALUES
                      ? bt_vec_extend(&payload->bytes, size)
                      : bt_buffer_new(BT_MAX(size, RECYCLED_SIZE), &payload->copied_values);
    if (!to) return bt_no_memory(err);
    if (payload->copied_values.data) payload->copied_values.size = size;
    bt_copy_observed(BT_VEC_ITEMS(&payload->uncopied_values, batten_bytes),
                     BT_VEC_COUNT(&payload->uncopied_values, batten_bytes), to,
                     bt_pqw_observe_values, &(bt_pqw_value_observer){chunk->column, page});
    payload->uncopied_values.size = 0;
    return BATTEN_OK;
}

/* Lists the shredded values as uncopied, with whatever their encoding puts around them, and returns
 * the size of all that is listed. */
static size_t list_values(const bt_pqw_chunk *chunk, const bt_pqw_shredder *shredder,
                          bt_pqw_payload *out) {
    size_t count = (size_t)shredder->value_count, width = bt_pqw_value_width(chunk);
    for (size_t i = 0; i < BT_VEC_COUNT(&shredder->values, bt_run); i++) {
        batten_bytes run = bt_pqw_run_bytes(&BT_VEC_ITEMS(&shredder->values, bt_run)[i], width);
        bt_vec_append(&out->uncopied_values, &run, sizeof run);
    }
    if (chunk->encoding == BT_PQ_PLAIN) return count * width;
    batten_bytes padding = bt_pqw_begin_identity_run(count, width, &out->bytes);
    bt_vec_append(&out->uncopied_values, &padding, sizeof padding);
    return count * width + padding.size;
}

/* No query can use the bounds of a tensor's elements, so none are computed. */
static batten_status finish_mappable(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                     bt_pqw_scratch *scratch, bt_pqw_payload *out,
                                     batten_error *err) {
    size_t size = 0;
    if (page->slice_count == 0) {
        page->count = (int64_t)bt_pqw_put_identity(chunk->column, &out->bytes);
    } else {
        BT_TRY(bt_pqw_page_shred(chunk, page, scratch, &out->bytes, err));
        size = list_values(chunk, &scratch->shredder, out);
        page->levels_size = out->bytes.size;
    }
    BT_TRY(bt_vec_check(&out->bytes, err));
    BT_TRY(bt_vec_check(&out->uncopied_values, err));
    page->statistics.state = BT_PQW_UNKNOWN_BOUNDS;
    page->uncompressed_size = page->compressed_size = out->bytes.size + size;
    page->crc = bt_crc32(0, out->bytes.data, out->bytes.size);
    if (size <= BT_STAGE_SIZE) return bt_pqw_payload_copy(chunk, page, out, err);
    out->large_size = size;
    return BATTEN_OK;
}

/* ---- Other pages ---- */

static batten_status finish_encoded(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                    bt_pqw_scratch *scratch, bt_pqw_payload *out,
                                    batten_error *err) {
    bt_vec *body = &page->body;
    if (body->size == 0 && page->slice_count > 0) {
        body = chunk->codec == BT_PQ_UNCOMPRESSED ? &out->bytes : &scratch->body;
        body->size = 0;
        BT_TRY(bt_pqw_page_encode(chunk, page, scratch, body, err));
    }
    page->uncompressed_size = body->size;
    if (body != &out->bytes) {
        int level = page->is_only_framed ? BT_ZSTD_LEAST_LEVEL
                                         : bt_compression_level_of(chunk->column->options);
        BT_TRY(bt_pqw_compress(chunk->codec, level, bt_vec_bytes(body), &out->bytes, err));
    }
    bt_vec_free(&page->body);
    page->compressed_size = out->bytes.size;
    page->crc = bt_crc32(0, out->bytes.data, out->bytes.size);
    return BATTEN_OK;
}

batten_status bt_pqw_page_finish(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_pqw_payload *out, batten_error *err) {
    out->bytes.size = out->uncopied_values.size = out->large_size = 0;
    bt_buffer_release(&out->copied_values);
    BT_TRY(chunk->is_mappable ? finish_mappable(chunk, page, scratch, out, err)
                              : finish_encoded(chunk, page, scratch, out, err));
    if (BT_MAX(page->uncompressed_size, page->compressed_size) > INT32_MAX - BT_KIB) {
        return bt_fail(err, BATTEN_LIMIT, "a value does not fit Parquet's 2 GiB pages");
    }
    return BATTEN_OK;
}
