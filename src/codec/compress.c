#include "codec/compress.h"

#include <brotli/encode.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy-c.h>

#include "base/bytes.h"
#include "codec/contexts.h"

static int fast_level_of(bt_codec codec) {
    return codec == BT_CODEC_GZIP || codec == BT_CODEC_BROTLI ? 4 : 1;
}

const char *bt_codec_name(bt_codec codec) {
    static const char *const names[] = {"none", "snappy", "gzip", "brotli",
                                        "zstd", "lz4",    "lz4",  "lz4 (Hadoop)"};
    return names[codec];
}

size_t bt_compress_bound(bt_codec codec, size_t size) {
    switch (codec) {
    case BT_CODEC_SNAPPY: return snappy_max_compressed_length(size);
    case BT_CODEC_GZIP: return libdeflate_gzip_compress_bound(NULL, size);
    case BT_CODEC_BROTLI: return BrotliEncoderMaxCompressedSize(size);
    case BT_CODEC_ZSTD: return ZSTD_compressBound(size);
    case BT_CODEC_LZ4_RAW: return LZ4_COMPRESSBOUND(BT_MIN(size, (size_t)LZ4_MAX_INPUT_SIZE));
    case BT_CODEC_LZ4_FRAME: return LZ4F_compressFrameBound(size, NULL);
    default: return size;
    }
}

/* These take the room in `*size` and leave the result there. Given that room, they fail only for
 * want of memory. */

static bool compress_zstd(bt_codec_contexts *contexts, int level, batten_bytes plain, uint8_t *out,
                          size_t *size) {
    if (!contexts->zstd_compressor) contexts->zstd_compressor = ZSTD_createCCtx();
    if (!contexts->zstd_compressor) return false;
    *size = ZSTD_compressCCtx(contexts->zstd_compressor, out, *size, plain.data, plain.size, level);
    return !ZSTD_isError(*size);
}

static bool compress_gzip(bt_codec_contexts *contexts, int level, batten_bytes plain, uint8_t *out,
                          size_t *size) {
    if (!contexts->gzip_compressor || contexts->gzip_level != level) {
        libdeflate_free_compressor(contexts->gzip_compressor);
        contexts->gzip_compressor = libdeflate_alloc_compressor(level);
        contexts->gzip_level = level;
    }
    if (!contexts->gzip_compressor) return false;
    *size = libdeflate_gzip_compress(contexts->gzip_compressor, plain.data, plain.size, out, *size);
    return *size > 0;
}

static bool compress_lz4_raw(int level, batten_bytes plain, uint8_t *out, size_t *size) {
    const char *text = (const char *)plain.data;
    int count = (int)plain.size, room = (int)*size;
    *size =
        (size_t)(level < LZ4HC_CLEVEL_MIN ? LZ4_compress_default(text, (char *)out, count, room)
                                          : LZ4_compress_HC(text, (char *)out, count, room, level));
    return *size > 0;
}

static bool compress_with_context(bt_codec codec, int level, batten_bytes plain, uint8_t *out,
                                  size_t *size) {
    bt_codec_contexts *contexts = bt_contexts_borrow();
    if (!contexts) return false;
    bool ok = codec == BT_CODEC_GZIP ? compress_gzip(contexts, level, plain, out, size)
                                     : compress_zstd(contexts, level, plain, out, size);
    return bt_contexts_return(contexts) && ok;
}

static bool compress(bt_codec codec, int level, batten_bytes plain, uint8_t *out, size_t *size) {
    const char *text = (const char *)plain.data;
    switch (codec) {
    case BT_CODEC_SNAPPY: return snappy_compress(text, plain.size, (char *)out, size) == SNAPPY_OK;
    case BT_CODEC_GZIP:
    case BT_CODEC_ZSTD: return compress_with_context(codec, level, plain, out, size);
    case BT_CODEC_BROTLI:
        return BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, plain.size,
                                     plain.data, size, out);
    case BT_CODEC_LZ4_RAW: return compress_lz4_raw(level, plain, out, size);
    case BT_CODEC_LZ4_FRAME:
        *size = LZ4F_compressFrame(out, *size, plain.data, plain.size,
                                   &(LZ4F_preferences_t){.compressionLevel = level});
        return !LZ4F_isError(*size);
    default: bt_copy(out, plain.data, plain.size); return true;
    }
}

batten_status bt_compress(bt_codec codec, int level, batten_bytes plain, uint8_t *out,
                          size_t *out_size, batten_error *err) {
    if (codec == BT_CODEC_LZ4_HADOOP) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "Hadoop's LZ4 framing is only read");
    }
    if ((codec == BT_CODEC_LZ4_RAW && plain.size > LZ4_MAX_INPUT_SIZE) ||
        (codec == BT_CODEC_SNAPPY && plain.size > UINT32_MAX)) {
        return bt_fail(err, BATTEN_LIMIT, "%s cannot compress %zu bytes at once",
                       bt_codec_name(codec), plain.size);
    }
    if (level == BT_FAST_LEVEL) level = fast_level_of(codec);
    if (plain.size == 0) plain = bt_text("");
    *out_size = bt_compress_bound(codec, plain.size);
    return compress(codec, level, plain, out, out_size) ? BATTEN_OK : bt_no_memory(err);
}
