#include "parquet/spec.h"

#include "base/bytes.h"

const char *bt_pq_encoding_name(int32_t encoding) {
    switch (encoding) {
    case BT_PQ_PLAIN: return "PLAIN";
    case BT_PQ_PLAIN_DICTIONARY: return "PLAIN_DICTIONARY";
    case BT_PQ_RLE: return "RLE";
    case BT_PQ_BIT_PACKED: return "BIT_PACKED";
    case BT_PQ_DELTA_BINARY_PACKED: return "DELTA_BINARY_PACKED";
    case BT_PQ_DELTA_LENGTH_BYTE_ARRAY: return "DELTA_LENGTH_BYTE_ARRAY";
    case BT_PQ_DELTA_BYTE_ARRAY: return "DELTA_BYTE_ARRAY";
    case BT_PQ_RLE_DICTIONARY: return "RLE_DICTIONARY";
    case BT_PQ_BYTE_STREAM_SPLIT: return "BYTE_STREAM_SPLIT";
    case BT_PQ_ALP: return "ALP";
    default: return "unknown";
    }
}

static const bt_codec codecs[] = {
    [BT_PQ_UNCOMPRESSED] = BT_CODEC_NONE, [BT_PQ_SNAPPY] = BT_CODEC_SNAPPY,
    [BT_PQ_GZIP] = BT_CODEC_GZIP,         [BT_PQ_BROTLI] = BT_CODEC_BROTLI,
    [BT_PQ_LZ4] = BT_CODEC_LZ4_HADOOP,    [BT_PQ_ZSTD] = BT_CODEC_ZSTD,
    [BT_PQ_LZ4_RAW] = BT_CODEC_LZ4_RAW};

const char *bt_pq_codec_name(int32_t codec) {
    if (codec == BT_PQ_LZO) return "lzo";
    return (uint32_t)codec < BT_COUNT_OF(codecs) ? bt_codec_name(codecs[codec]) : "unknown";
}

batten_status bt_pq_codec_find(int32_t codec, bt_codec *out, batten_error *err) {
    if (codec == BT_PQ_LZO) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "LZO compression is not supported");
    }
    if ((uint32_t)codec >= BT_COUNT_OF(codecs)) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "compression codec %d is unknown", codec);
    }
    *out = codecs[codec];
    return BATTEN_OK;
}
