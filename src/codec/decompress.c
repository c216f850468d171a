#include "codec/decompress.h"

#include <brotli/decode.h>
#include <limits.h>
#include <lz4.h>

#include "base/bytes.h"
#include "codec/contexts.h"
#include "codec/snappy.h"

bool bt_codec_can_expand(bt_codec codec, uint64_t packed_size, uint64_t claimed_size) {
    /* The best ratio that each format can reach, rounded up. In zstd, for example, a block of 4
     * bytes can stand for 128 KiB. */
    static const uint64_t best_ratio[] = {
        [BT_CODEC_NONE] = 1,         [BT_CODEC_SNAPPY] = 22,      [BT_CODEC_GZIP] = 1040,
        [BT_CODEC_BROTLI] = 1 << 22, [BT_CODEC_ZSTD] = 1 << 15,   [BT_CODEC_LZ4_RAW] = 256,
        [BT_CODEC_LZ4_FRAME] = 256,  [BT_CODEC_LZ4_HADOOP] = 256,
    };
    uint64_t most;
    return !bt_multiply(packed_size, best_ratio[codec], &most) || claimed_size <= most;
}

static bool inflate_gzip(struct libdeflate_decompressor *context, batten_bytes packed, uint8_t *out,
                         size_t size) {
    if (packed.data[0] != 0x1F) {
        return libdeflate_zlib_decompress(context, packed.data, packed.size, out, size, NULL) ==
               LIBDEFLATE_SUCCESS;
    }
    size_t filled = 0;
    do {
        size_t used, got;
        if (libdeflate_gzip_decompress_ex(context, packed.data, packed.size, out + filled,
                                          size - filled, &used, &got) != LIBDEFLATE_SUCCESS) {
            return false;
        }
        bt_bytes_take(&packed, used);
        filled += got;
    } while (packed.size > 0);
    return filled == size;
}

static bool inflate_brotli(batten_bytes packed, uint8_t *out, size_t size) {
    size_t got = size;
    return BrotliDecoderDecompress(packed.size, packed.data, &got, out) ==
               BROTLI_DECODER_RESULT_SUCCESS &&
           got == size;
}

static bool inflate_lz4_block(batten_bytes packed, uint8_t *out, size_t size) {
    return packed.size <= INT_MAX && size <= INT_MAX &&
           LZ4_decompress_safe((const char *)packed.data, (char *)out, (int)packed.size,
                               (int)size) == (int)size;
}

/* Hadoop's lengths are big-endian. */
static bool take_hadoop_length(batten_bytes *packed, size_t *out) {
    const uint8_t *bytes = bt_bytes_take(packed, 4);
    if (bytes) *out = __builtin_bswap32(bt_load_u32(bytes));
    return bytes && *out <= INT_MAX;
}

/* Hadoop's framing is a series of blocks. Each is its plain length, and then as many segments as it
 * takes to give that many bytes. A segment is its packed length, and one raw LZ4 block. */
static bool inflate_lz4_hadoop(batten_bytes packed, uint8_t *out, size_t size) {
    while (packed.size > 0) {
        size_t left;
        if (!take_hadoop_length(&packed, &left) || left > size) return false;
        size -= left;
        /* Hadoop's empty block has no segment, and Arrow's has one of a single zero byte. */
        batten_bytes empty_segment = {(const uint8_t *)"\0\0\0\1\0", 5};
        if (left == 0 && bt_bytes_equal(packed, empty_segment)) break;
        while (left > 0) {
            size_t length;
            if (!take_hadoop_length(&packed, &length) || length > packed.size) return false;
            const char *segment = (const char *)bt_bytes_take(&packed, length);
            int got = LZ4_decompress_safe(segment, (char *)out, (int)length, (int)left);
            if (got < 0) return false;
            out += got;
            left -= (size_t)got;
        }
    }
    return size == 0;
}

static bool inflate_lz4_frames(LZ4F_dctx *context, batten_bytes packed, uint8_t *out, size_t size) {
    LZ4F_resetDecompressionContext(context);
    size_t wanted = 1;
    while (packed.size > 0) {
        size_t used = packed.size, got = size;
        wanted = LZ4F_decompress(context, out, &got, packed.data, &used, NULL);
        if (LZ4F_isError(wanted) || used + got == 0) return false;
        bt_bytes_take(&packed, used);
        out += got;
        size -= got;
    }
    return wanted == 0 && size == 0;
}

/* Makes the context that `codec` needs, if any. */
/* Borrows the contexts if the codec needs one, and makes it. Return them after a failure too. */
static bool prepare(bt_codec codec, bt_codec_contexts **out) {
    *out = NULL;
    if (codec != BT_CODEC_ZSTD && codec != BT_CODEC_GZIP && codec != BT_CODEC_LZ4_FRAME)
        return true;
    bt_codec_contexts *contexts = *out = bt_contexts_borrow();
    if (!contexts) return false;
    switch (codec) {
    case BT_CODEC_ZSTD:
        return contexts->zstd_decompressor || (contexts->zstd_decompressor = ZSTD_createDCtx());
    case BT_CODEC_GZIP:
        return contexts->gzip_decompressor ||
               (contexts->gzip_decompressor = libdeflate_alloc_decompressor());
    default:
        return contexts->lz4_decompressor ||
               LZ4F_createDecompressionContext(&contexts->lz4_decompressor, LZ4F_VERSION) == 0;
    }
}

static bool inflate(const bt_codec_contexts *contexts, bt_codec codec, batten_bytes packed,
                    uint8_t *out, size_t size) {
    switch (codec) {
    case BT_CODEC_SNAPPY: return bt_snappy_decode(packed, out, size, true);
    case BT_CODEC_GZIP: return inflate_gzip(contexts->gzip_decompressor, packed, out, size);
    case BT_CODEC_BROTLI: return inflate_brotli(packed, out, size);
    case BT_CODEC_ZSTD:
        return ZSTD_decompressDCtx(contexts->zstd_decompressor, out, size, packed.data,
                                   packed.size) == size;
    case BT_CODEC_LZ4_RAW: return inflate_lz4_block(packed, out, size);
    case BT_CODEC_LZ4_FRAME:
        return inflate_lz4_frames(contexts->lz4_decompressor, packed, out, size);
    case BT_CODEC_LZ4_HADOOP:
        return inflate_lz4_hadoop(packed, out, size) || inflate_lz4_block(packed, out, size);
    default:
        if (packed.size == size) memcpy(out, packed.data, size);
        return packed.size == size;
    }
}

batten_status bt_decompress(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size,
                            batten_error *err) {
    if (packed.size == 0 && size == 0) return BATTEN_OK;
    bt_codec_contexts *contexts;
    uint8_t nowhere;
    bool is_prepared = prepare(codec, &contexts);
    bool is_whole = is_prepared && packed.size > 0 &&
                    inflate(contexts, codec, packed, size > 0 ? out : &nowhere, size);
    if (!bt_contexts_return(contexts) || !is_prepared) return bt_no_memory(err);
    if (is_whole) return BATTEN_OK;
    return bt_corrupt(err, "%zu bytes of %s data do not decompress to the stated %zu", packed.size,
                      bt_codec_name(codec), size);
}

static bool start_zstd(batten_bytes packed, uint8_t *out, size_t size) {
    bt_codec_contexts *contexts;
    ZSTD_inBuffer from = {packed.data, packed.size, 0};
    ZSTD_outBuffer to = {out, size, 0};
    bool ok = prepare(BT_CODEC_ZSTD, &contexts);
    if (ok) {
        ZSTD_DCtx_reset(contexts->zstd_decompressor, ZSTD_reset_session_only);
        ok = !ZSTD_isError(ZSTD_decompressStream(contexts->zstd_decompressor, &to, &from));
    }
    return bt_contexts_return(contexts) && ok && to.pos == size;
}

bool bt_decompress_start(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size) {
    if (codec == BT_CODEC_SNAPPY) return bt_snappy_decode(packed, out, size, false);
    if (codec == BT_CODEC_ZSTD) return start_zstd(packed, out, size);
    return codec == BT_CODEC_LZ4_RAW && packed.size <= INT_MAX && size <= INT_MAX &&
           LZ4_decompress_safe_partial((const char *)packed.data, (char *)out, (int)packed.size,
                                       (int)size, (int)size) == (int)size;
}
