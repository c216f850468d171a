#include "parquet/signpost.h"

#include "codec/checksum.h"

size_t bt_pq_signpost_begin(bt_vec *out, const char *tag) {
    size_t start = out->size;
    bt_vec_append(out, tag, BT_PQ_TAG_SIZE);
    bt_vec_append_zeros(out, sizeof(uint32_t));
    return start;
}

void bt_pq_signpost_end(bt_vec *out, size_t start) {
    if (out->failed) return;
    size_t size = out->size - start;
    bt_store_u32(out->data + start + BT_PQ_TAG_SIZE, (uint32_t)(size - BT_PQ_SIGNPOST_HEAD_SIZE));
    uint32_t crc = bt_crc32(0, out->data + start, size);
    bt_vec_append(out, &crc, sizeof crc);
}

bool bt_pq_signpost_take(batten_bytes *bytes, const char *tag, batten_bytes *content) {
    if (bytes->size < BT_PQ_SIGNPOST_HEAD_SIZE || memcmp(bytes->data, tag, BT_PQ_TAG_SIZE) != 0)
        return false;
    size_t size = BT_PQ_SIGNPOST_HEAD_SIZE + (size_t)bt_load_u32(bytes->data + BT_PQ_TAG_SIZE);
    if (!bt_fits(size, sizeof(uint32_t), bytes->size)) return false;
    if (bt_load_u32(bytes->data + size) != bt_crc32(0, bytes->data, size)) return false;
    *content =
        (batten_bytes){bytes->data + BT_PQ_SIGNPOST_HEAD_SIZE, size - BT_PQ_SIGNPOST_HEAD_SIZE};
    bt_bytes_take(bytes, size + sizeof(uint32_t));
    return true;
}
