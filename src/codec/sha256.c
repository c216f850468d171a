#include "codec/sha256.h"

/* OpenSSL 3 prefers its EVP calls, but those take locks of the whole process, which a forked child
 * may inherit while another thread holds them. These run the same code, and take none. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include "base/memory.h"

void bt_sha256_update(bt_sha256 *hash, const void *bytes, size_t size) {
    if (!hash->context && !hash->failed) {
        hash->context = bt_alloc(sizeof *hash->context);
        hash->failed = !hash->context || !SHA256_Init(hash->context);
    }
    if (!hash->failed && size > 0) hash->failed = !SHA256_Update(hash->context, bytes, size);
}

batten_status bt_sha256_finish(bt_sha256 *hash, uint8_t out[BT_SHA256_SIZE], batten_error *err) {
    bt_sha256_update(hash, NULL, 0);
    bool failed = hash->failed || !SHA256_Final(out, hash->context);
    bt_sha256_free(hash);
    return failed ? bt_no_memory(err) : BATTEN_OK;
}

void bt_sha256_free(bt_sha256 *hash) {
    bt_free(hash->context);
    *hash = (bt_sha256){0};
}
