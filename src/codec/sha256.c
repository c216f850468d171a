#include "codec/sha256.h"

#include <openssl/evp.h>

void bt_sha256_update(bt_sha256 *hash, const void *bytes, size_t size) {
    if (!hash->context && !hash->failed) {
        hash->context = EVP_MD_CTX_new();
        hash->failed = !hash->context || !EVP_DigestInit_ex(hash->context, EVP_sha256(), NULL);
    }
    if (!hash->failed && size > 0) hash->failed = !EVP_DigestUpdate(hash->context, bytes, size);
}

batten_status bt_sha256_finish(bt_sha256 *hash, uint8_t out[BT_SHA256_SIZE], batten_error *err) {
    bt_sha256_update(hash, NULL, 0);
    bool failed = hash->failed || !EVP_DigestFinal_ex(hash->context, out, NULL);
    bt_sha256_free(hash);
    return failed ? bt_no_memory(err) : BATTEN_OK;
}

void bt_sha256_free(bt_sha256 *hash) {
    EVP_MD_CTX_free(hash->context);
    *hash = (bt_sha256){0};
}
