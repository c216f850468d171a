#include "parquet/write/compress.h"

batten_status bt_pqw_compress(bt_pq_codec codec, int level, batten_bytes bytes, bt_vec *out,
                              batten_error *err) {
    bt_codec method;
    BT_TRY(bt_pq_codec_find((int32_t)codec, &method, err));
    out->size = 0;
    uint8_t *to = bt_vec_extend(out, bt_compress_bound(method, bytes.size));
    if (!to) return bt_no_memory(err);
    return bt_compress(method, level, bytes, to, &out->size, err);
}
