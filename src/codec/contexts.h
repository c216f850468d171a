/* The codec libraries' contexts, which are costly to make, and so wait in the cache between uses.
 */
#ifndef BT_CODEC_CONTEXTS_H
#define BT_CODEC_CONTEXTS_H

#include <libdeflate.h>
#include <lz4frame.h>
#include <stdbool.h>
#include <zstd.h>

/* A member is NULL until its first user makes it. */
typedef struct bt_codec_contexts {
    ZSTD_CCtx *zstd_compressor;
    ZSTD_DCtx *zstd_decompressor;
    struct libdeflate_compressor *gzip_compressor;
    int gzip_level;
    struct libdeflate_decompressor *gzip_decompressor;
    LZ4F_dctx *lz4_decompressor;
} bt_codec_contexts;

/* For this thread alone, until it returns them. NULL without memory. */
bt_codec_contexts *bt_contexts_borrow(void);
/* Accepts NULL. False without the memory to keep them, and they are then freed. */
bool bt_contexts_return(bt_codec_contexts *contexts);

#endif
