#include "codec/contexts.h"

#include <pthread.h>

#include "base/memory.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void free_contexts(void *object) {
    bt_codec_contexts *contexts = object;
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    libdeflate_free_compressor(contexts->gzip_compressor);
    libdeflate_free_decompressor(contexts->gzip_decompressor);
    LZ4F_freeDecompressionContext(contexts->lz4_decompressor);
    bt_free(contexts);
}

static void make_key(void) {
    has_key = pthread_key_create(&key, free_contexts) == 0;
}

bt_codec_contexts *bt_thread_contexts(void) {
    pthread_once(&once, make_key);
    if (!has_key) return NULL;
    bt_codec_contexts *contexts = pthread_getspecific(key);
    if (contexts) return contexts;
    contexts = bt_alloc_zeroed(1, sizeof *contexts);
    if (contexts && pthread_setspecific(key, contexts) == 0) return contexts;
    bt_free(contexts);
    return NULL;
}
