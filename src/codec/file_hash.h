/* Hashing a file that may be too large for memory. */
#ifndef BT_CODEC_FILE_HASH_H
#define BT_CODEC_FILE_HASH_H

#include "codec/sha256.h"
#include "io/file.h"

/* Adds the file's first `size` bytes to the hash. */
batten_status bt_sha256_update_from_file(bt_sha256 *hash, const bt_file *file, uint64_t size,
                                         batten_error *err);

#endif
