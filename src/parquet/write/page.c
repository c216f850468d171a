#include "parquet/write/page.h"

#include "codec/checksum.h"
#include "parquet/write/encodings.h"
#include "parquet/write/plain.h"

/* Shorter runs of values cost less to copy than to pass on one by one. */
enum { SHORTEST_BORROWED_RUN = 512 };

void bt_pqw_scratch_free(bt_pqw_scratch *scratch) {
    bt_pqw_shredder_free(&scratch->shredder);
    bt_vec_free(&scratch->plain);
    bt_vec_free(&scratch->body);
}

batten_status bt_pqw_page_shred(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                bt_pqw_scratch *scratch, bt_vec *body, batten_error *err) {
    const bt_pqw_slice *slices = BT_VEC_ITEMS(&chunk->slices, bt_pqw_slice) + page->first_slice;
    BT_TRY(bt_pqw_shred(&scratch->shredder, chunk->column, slices, page->slice_count, body, err));
    page->levels_size = body->size;
    page->count = scratch->shredder.level_count;
    page->statistics.null_count = page->count - scratch->shredder.value_count;
    return BATTEN_OK;
}

batten_status bt_pqw_page_values(bt_pqw_scratch *scratch, const uint8_t **out, batten_error *err) {
    const bt_pqw_shredder *shredder = &scratch->shredder;
    const bt_pqw_column *column = shredder->column;
    bool is_word = column->width == sizeof(uint32_t) || column->width == sizeof(uint64_t);
    if (column->conversion == BT_PQW_SAME_BYTES && is_word &&
        BT_VEC_COUNT(&shredder->values, bt_run) == 1) {
        *out = bt_pqw_run_bytes(BT_VEC_ITEMS(&shredder->values, bt_run), column->width).data;
        return BATTEN_OK;
    }
    scratch->plain.size = 0;
    BT_TRY(bt_pqw_put_plain(shredder, &scratch->plain, err));
    *out = scratch->plain.data;
    return BATTEN_OK;
}

batten_status bt_pqw_page_encode(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_vec *body, batten_error *err) {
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
    return bt_vec_check(body, err);
}

/* No query can use the bounds of a tensor's elements, so its values are read for the CRC alone. */
static batten_status encode_mappable(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                     bt_pqw_scratch *scratch, bt_pqw_payload *out,
                                     batten_error *err) {
    BT_TRY(bt_pqw_page_shred(chunk, page, scratch, &out->bytes, err));
    page->statistics.state = BT_PQW_UNKNOWN_BOUNDS;
    const bt_pqw_shredder *shredder = &scratch->shredder;
    size_t width = chunk->column->width, runs = BT_VEC_COUNT(&shredder->values, bt_run);
    if ((size_t)shredder->value_count * width < runs * SHORTEST_BORROWED_RUN) {
        return bt_pqw_put_plain(shredder, &out->bytes, err);
    }
    for (size_t i = 0; i < runs; i++) {
        batten_bytes bytes = bt_pqw_run_bytes(&BT_VEC_ITEMS(&shredder->values, bt_run)[i], width);
        bt_vec_append(&out->borrowed, &bytes, sizeof bytes);
    }
    return bt_vec_check(&out->borrowed, err);
}

batten_status bt_pqw_compress(bt_pq_codec codec, batten_bytes plain, bt_vec *out,
                              batten_error *err) {
    bt_codec method;
    BT_TRY(bt_pq_codec_find((int32_t)codec, &method, err));
    out->size = 0;
    uint8_t *to = bt_vec_extend(out, bt_compress_bound(method, plain.size));
    if (!to) return bt_no_memory(err);
    return bt_compress(method, 0, plain, to, &out->size, err);
}

/* Sets `uncompressed_size` only if it compresses. */
static batten_status fill_payload(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                  bt_pqw_scratch *scratch, bt_pqw_payload *out, batten_error *err) {
    if (chunk->is_mappable) return encode_mappable(chunk, page, scratch, out, err);
    bool is_compressed = chunk->codec != BT_PQ_UNCOMPRESSED;
    bt_vec *body = &page->body;
    if (body->size == 0 && page->slice_count > 0) {
        body = is_compressed ? &scratch->body : &out->bytes;
        body->size = 0;
        BT_TRY(bt_pqw_page_encode(chunk, page, scratch, body, err));
        if (!is_compressed) return BATTEN_OK;
    }
    page->uncompressed_size = body->size;
    return bt_pqw_compress(chunk->codec, bt_vec_bytes(body), &out->bytes, err);
}

batten_status bt_pqw_page_finish(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_pqw_payload *out, batten_error *err) {
    out->bytes.size = out->borrowed.size = 0;
    BT_TRY(fill_payload(chunk, page, scratch, out, err));
    bt_vec_free(&page->body);
    page->compressed_size = out->bytes.size;
    page->crc = bt_crc32(0, out->bytes.data, out->bytes.size);
    for (size_t i = 0; i < BT_VEC_COUNT(&out->borrowed, batten_bytes); i++) {
        batten_bytes part = BT_VEC_ITEMS(&out->borrowed, batten_bytes)[i];
        page->compressed_size += part.size;
        page->crc = bt_crc32(page->crc, part.data, part.size);
    }
    if (chunk->codec == BT_PQ_UNCOMPRESSED) page->uncompressed_size = page->compressed_size;
    if (BT_MAX(page->uncompressed_size, page->compressed_size) > INT32_MAX - BT_KIB) {
        return bt_fail(err, BATTEN_LIMIT, "a value does not fit Parquet's 2 GiB pages");
    }
    return BATTEN_OK;
}
