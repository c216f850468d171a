/* SHA-256, through OpenSSL, for the parts that a manifest lists. */
#ifndef BT_CODEC_SHA256_H
#define BT_CODEC_SHA256_H

#include "base/error.h"

enum { BT_SHA256_SIZE = 32 };

/* Starts as {0}. A failure shows at the end. */
typedef struct bt_sha256 {
    struct SHA256state_st *context;
    bool failed;
} bt_sha256;

void bt_sha256_update(bt_sha256 *hash, const void *bytes, size_t size);
/* Gives the digest and frees the state. */
batten_status bt_sha256_finish(bt_sha256 *hash, uint8_t out[BT_SHA256_SIZE], batten_error *err);
/* Frees a state that will not be finished. */
void bt_sha256_free(bt_sha256 *hash);

#endif
