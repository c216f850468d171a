#include "codec/contexts.h"

#include "base/bytes.h"
#include "base/cache.h"
#include "base/memory.h"

/* At most one set for each thread that has worked at the same time. */
static bt_cache_slot idle_contexts;
enum { MAX_IDLE = 256 };

/* Only zstd tells the size of its contexts. The others take up to about this much. */
#define OTHER_CONTEXT_SIZE (512 * BT_KIB)

static void end_contexts(void *object) {
    bt_codec_contexts *contexts = object;
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    libdeflate_free_compressor(contexts->gzip_compressor);
    libdeflate_free_decompressor(contexts->gzip_decompressor);
    LZ4F_freeDecompressionContext(contexts->lz4_decompressor);
}

bt_codec_contexts *bt_contexts_borrow(void) {
    bt_codec_contexts *contexts = bt_cache_remove(&idle_contexts, NULL, NULL);
    return contexts ? contexts : bt_shared_new(sizeof *contexts, end_contexts);
}

bool bt_contexts_return(bt_codec_contexts *contexts) {
    if (!contexts) return true;
    size_t size =
        ZSTD_sizeof_CCtx(contexts->zstd_compressor) + ZSTD_sizeof_DCtx(contexts->zstd_decompressor);
    if (contexts->gzip_compressor) size += OTHER_CONTEXT_SIZE;
    if (contexts->lz4_decompressor) size += OTHER_CONTEXT_SIZE;
    bool is_kept = bt_cache_add(&idle_contexts, contexts, size, MAX_IDLE);
    bt_release(contexts);
    return is_kept;
}
