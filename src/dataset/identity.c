#include "dataset/identity.h"

#include <errno.h>

#include "base/interrupt.h"
#include "codec/checksum.h"
#include "wire/schema.h"

/* Hashing a part this small costs about as much as opening it. */
#define SMALL_PART (64 * BT_KIB)
#define SAMPLE_SIZE (8 * BT_KIB)

static uint64_t mix(uint64_t digest, uint64_t first, uint64_t second) {
    return bt_hash((uint64_t[]){first, second}, 2 * sizeof first, digest);
}

batten_status bt_digest_schema(const batten_schema *schema, uint64_t *out, batten_error *err) {
    bt_vec bytes = {0};
    for (size_t i = 0; i < schema->child_count; i++)
        bt_put_schema(&bytes, schema->children[i], NULL);
    batten_status status = bt_vec_check(&bytes, err);
    *out = bt_hash(bytes.data, bytes.size, 0);
    bt_vec_free(&bytes);
    return status;
}

/* For rows with no checksums. A clock ticks too slowly to tell two quick writes of a small file
 * apart, so its first and last bytes count too; an object store's version number needs no help. */
static batten_status digest_file_state(const bt_snapshot *snapshot, uint64_t *digest,
                                       batten_error *err) {
    const bt_reader *reader = snapshot->reader;
    *digest = mix(*digest, snapshot->info.size, (uint64_t)snapshot->info.modified_ns);
    *digest = bt_hash(reader->footer.data, reader->footer.size, *digest);
    if (bt_file_is_remote(reader->source->file)) return BATTEN_OK;
    uint8_t sample[SAMPLE_SIZE];
    uint64_t size = reader->source->size;
    for (uint64_t offset = 0; offset < size;
         offset = BT_MAX(offset + SAMPLE_SIZE, size - BT_MIN(size, SAMPLE_SIZE))) {
        size_t done;
        BT_TRY(bt_file_read_some(reader->source->file, offset, sample,
                                 BT_MIN(size - offset, SAMPLE_SIZE), &done, err));
        *digest = bt_hash(sample, done, *digest);
    }
    return BATTEN_OK;
}

batten_status bt_digest_rows(const bt_snapshot *snapshot, bt_span rows, uint64_t *out,
                             batten_error *err) {
    const bt_reader *reader = snapshot->reader;
    BT_TRY(bt_digest_schema(reader->schema, out, err));
    if (rows.count == 0) return BATTEN_OK;
    int64_t last = bt_reader_batch_of(reader, rows.start + rows.count - 1);
    for (int64_t batch = bt_reader_batch_of(reader, rows.start); batch <= last; batch++) {
        if (bt_reader_batch_rows(reader, batch) == 0) continue;
        BT_TRY(bt_check_interrupt(err));
        uint64_t fingerprint = 0;
        bool has_one = false;
        BT_TRY(reader->ops->fingerprint(reader, batch, &fingerprint, &has_one, err));
        if (!has_one) return digest_file_state(snapshot, out, err);
        *out = mix(*out, (uint64_t)reader->row_starts[batch], fingerprint);
    }
    return BATTEN_OK;
}

uint64_t bt_digest_parts(const bt_manifest *manifest, bt_span rows) {
    uint64_t digest = 0;
    if (rows.count == 0) return digest;
    size_t last = bt_manifest_part_of(manifest, rows.start + rows.count - 1);
    for (size_t i = bt_manifest_part_of(manifest, rows.start); i <= last; i++) {
        const bt_part *part = &manifest->parts[i];
        digest = mix(digest, (uint64_t)part->first_row, (uint64_t)part->rows);
        digest = bt_hash(part->sha256, sizeof part->sha256, digest);
    }
    return digest;
}

/* The parts that this process lately hashed, each as a digest of its SHA-256 and its file's state.
 */
static atomic_uint_least64_t hashed_parts[1024];

static uint64_t proof_of(const bt_part *part, const batten_file_info *info) {
    uint64_t digest = bt_hash(part->sha256, sizeof part->sha256, 0);
    return mix(mix(digest, info->device, info->inode), info->size, (uint64_t)info->modified_ns);
}

/* Hashing a large part would cost its whole size for one row. It is taken on trust if it is no
 * newer than the manifest that listed it, and that manifest is still the folder's. */
static batten_status needs_hashing(const bt_fragment *fragment, const bt_snapshot *snapshot,
                                   bool *out, batten_error *err) {
    batten_checksums checksums = snapshot->reader->options.checksums;
    *out = checksums == BATTEN_CHECKSUMS_ALWAYS ||
           (checksums == BATTEN_CHECKSUMS_AUTO && snapshot->info.size <= SMALL_PART);
    uint64_t proof = proof_of(fragment->part, &snapshot->info);
    bool is_proven = snapshot->info.inode != 0 &&
                     atomic_load(&hashed_parts[proof % BT_COUNT_OF(hashed_parts)]) == proof;
    if (*out || is_proven) return BATTEN_OK;
    const bt_listing *listing = fragment->listing;
    const batten_filesystem *filesystem = snapshot->reader->source->file->filesystem;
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

/* A file that differs from its manifest was damaged if its own checksums fail, and else replaced.
 */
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

batten_status bt_fragment_check_part(const bt_fragment *fragment, const bt_snapshot *snapshot,
                                     batten_error *err) {
    const bt_part *part = fragment->part;
    const char *path = fragment->location.path;
    if (bt_reader_rows(snapshot->reader) != part->rows ||
        (part->bytes >= 0 && snapshot->info.size != (uint64_t)part->bytes)) {
        return bt_stale(path, "its rows or size differ from its manifest's", err);
    }
    bool must_hash = false;
    if (part->has_sha256) BT_TRY(needs_hashing(fragment, snapshot, &must_hash, err));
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
