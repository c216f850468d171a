#include "dataset/part_check.h"

#include <stdatomic.h>

#include "codec/checksum.h"
#include "commit/file/digest.h"

/* Hashing a part this small costs about as much as opening it. */
#define SMALL_PART (64 * BT_KIB)

/* The parts that this process lately hashed, each as a digest of its SHA-256 and its file's state.
 */
static atomic_uint_least64_t hashed_parts[1024];

static uint64_t proof_of(const bt_part *part, const batten_file_info *info) {
    uint64_t digest = bt_hash(part->sha256, sizeof part->sha256, 0);
    return bt_digest_mix(bt_digest_mix(digest, info->device, info->inode), info->size,
                         (uint64_t)info->modified_ns);
}

/* Hashing a large part would mean reading all of it for one row. So it is trusted if it is no newer
 * than the manifest that listed it, and that manifest is still the folder's. */
static batten_status needs_hashing(const bt_listing *listing, const bt_part *part,
                                   const bt_snapshot *snapshot, bool *out, batten_error *err) {
    batten_checksums checksums = snapshot->reader->options.checksums;
    *out = checksums == BATTEN_CHECKSUMS_ALWAYS ||
           (checksums == BATTEN_CHECKSUMS_AUTO && snapshot->info.size <= SMALL_PART);
    uint64_t proof = proof_of(part, &snapshot->info);
    bool is_proven = snapshot->info.inode != 0 &&
                     atomic_load(&hashed_parts[proof % BT_COUNT_OF(hashed_parts)]) == proof;
    const bt_file *file = snapshot->reader->source->file;
    if (file->memory.data) *out = checksums != BATTEN_CHECKSUMS_NEVER; /* It was fetched whole. */
    if (*out || is_proven || listing->trusts_parts || file->memory.data) return BATTEN_OK;
    const batten_filesystem *filesystem = file->filesystem;
    batten_file_info now;
    bool exists;
    BT_TRY(bt_path_info(filesystem, listing->manifest->path, &now, &exists, err));
    bool is_trusted = now.inode == 0 ? bt_same_state(&now, &listing->info)
                                     : bt_same_file(&now, &listing->info) &&
                                           snapshot->info.modified_ns <= listing->info.modified_ns;
    *out = !exists || !is_trusted;
    return BATTEN_OK;
}

static batten_status ignore_rows(void *context, const batten_array *rows, bool ends_batch,
                                 batten_error *err) {
    (void)context, (void)rows, (void)ends_batch, (void)err;
    return BATTEN_OK;
}

/* A file differs from its manifest. If its own checksums fail too, it was damaged, and otherwise it
 * was replaced. */
static batten_status check_for_damage(const bt_snapshot *snapshot, batten_error *err) {
    bt_read_options options = snapshot->reader->options;
    options.checksums = BATTEN_CHECKSUMS_ALWAYS;
    bt_snapshot *strict = NULL;
    BT_TRY(bt_snapshot_open(snapshot->reader->source->file, &options, &strict, err));
    batten_status status =
        bt_reader_visit(strict->reader, bt_reader_rows(strict->reader), ignore_rows, NULL, err);
    bt_release(strict);
    return status;
}

batten_status bt_check_part(const bt_listing *listing, const bt_part *part,
                            const bt_snapshot *snapshot, batten_error *err) {
    const char *path = snapshot->reader->source->file->path;
    if (bt_reader_rows(snapshot->reader) != part->rows ||
        (part->bytes >= 0 && snapshot->info.size != (uint64_t)part->bytes)) {
        return bt_stale(path, "its rows or size differ from its manifest's", err);
    }
    bool must_hash = false;
    if (part->has_sha256) BT_TRY(needs_hashing(listing, part, snapshot, &must_hash, err));
    if (!must_hash) return BATTEN_OK;
    batten_status status = bt_part_check(part, snapshot->reader->source->file, err);
    uint64_t proof = proof_of(part, &snapshot->info);
    if (status == BATTEN_OK) atomic_store(&hashed_parts[proof % BT_COUNT_OF(hashed_parts)], proof);
    if (status != BATTEN_CORRUPT) return status;
    batten_status damage = check_for_damage(snapshot, err);
    if (damage == BATTEN_CORRUPT && snapshot->reader->options.checksums == BATTEN_CHECKSUMS_NEVER) {
        return BATTEN_OK;
    }
    return damage != BATTEN_OK ? damage
                               : bt_stale(path, "its SHA-256 differs from its manifest's", err);
}
