#include "dataset/listing.h"

#include "commit/folder/load.h"

static void end_listing(void *object) {
    bt_release(((bt_listing *)object)->manifest);
}

/* Takes over `manifest`, which may be NULL. */
static batten_status listing_of(const bt_access *access, bt_manifest *manifest, bt_listing **out,
                                batten_error *err) {
    if (!manifest) return BATTEN_OK;
    bt_listing *listing = bt_shared_new(sizeof *listing, end_listing);
    if (!listing) {
        bt_release(manifest);
        return bt_no_memory(err);
    }
    listing->manifest = manifest;
    listing->trusts_parts = bt_manifest_is_of_objects(manifest) && bt_is_remote(access->filesystem);
    batten_status status = BATTEN_OK;
    if (!listing->trusts_parts)
        status = bt_path_info(access->filesystem, manifest->path, &listing->info, NULL, err);
    if (status == BATTEN_OK) *out = bt_retain(listing);
    bt_release(listing);
    return status;
}

batten_status bt_listing_open(const bt_access *access, const char *folder,
                              const bt_listing *previous, bt_listing **out, batten_error *err) {
    *out = NULL;
    bt_manifest *manifest;
    BT_TRY(previous ? bt_manifest_refresh(access->filesystem, previous->manifest, &manifest, err)
                    : bt_manifest_open(access->filesystem, folder, &manifest, err));
    return listing_of(access, manifest, out, err);
}

batten_status bt_listing_open_at(const bt_access *access, const char *folder, int64_t version,
                                 bt_listing **out, batten_error *err) {
    *out = NULL;
    bt_manifest *manifest;
    BT_TRY(bt_manifest_open_at(access->filesystem, folder, version, &manifest, err));
    return listing_of(access, manifest, out, err);
}
