/* Checking a part against its line in the manifest. */
#include <inttypes.h>

#include "codec/file_hash.h"
#include "commit/folder/manifest.h"

static batten_status hash_file(const bt_file *file, uint64_t size, uint8_t digest[BT_SHA256_SIZE],
                               batten_error *err) {
    bt_sha256 hash = {0};
    batten_status status = bt_sha256_update_from_file(&hash, file, size, err);
    if (status == BATTEN_OK) status = bt_sha256_finish(&hash, digest, err);
    bt_sha256_free(&hash);
    return status;
}

batten_status bt_part_check(const bt_part *part, const bt_file *file, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_file_info(file, &info, err));
    if (part->bytes >= 0 && info.size != (uint64_t)part->bytes) {
        return bt_corrupt(err, "%s: it has %" PRIu64 " bytes, and the manifest says %" PRId64,
                          file->path, info.size, part->bytes);
    }
    if (!part->has_sha256) return BATTEN_OK;
    uint8_t digest[BT_SHA256_SIZE];
    BT_TRY(bt_in_file(hash_file(file, info.size, digest, err), file->path, err));
    if (memcmp(digest, part->sha256, sizeof digest) == 0) return BATTEN_OK;
    return bt_corrupt(err, "%s: its SHA-256 is not the one in the manifest", file->path);
}

batten_status bt_part_check_listed(const batten_filesystem *filesystem, const bt_manifest *manifest,
                                   const bt_part *part, batten_error *err) {
    bt_manifest *now;
    BT_TRY(bt_manifest_refresh(filesystem, manifest, &now, err));
    bool is_listed = false;
    for (size_t i = 0; i < now->part_count && !is_listed; i++)
        is_listed = strcmp(now->parts[i].file, part->file) == 0;
    bt_release(now);
    if (is_listed) return BATTEN_OK;
    return bt_fail(err, BATTEN_STALE, "%s: a writer merged or dropped '%s' meanwhile; try again",
                   manifest->path, part->file);
}
