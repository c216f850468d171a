#include "dataset/listing.h"

#include "commit/folder/load.h"

static void end_listing(void *object) {
    bt_release(((bt_listing *)object)->manifest);
}

batten_status bt_listing_open(const bt_access *access, const char *folder,
                              const bt_listing *previous, bt_listing **out, batten_error *err) {
    *out = NULL;
    bt_listing *listing = bt_shared_new(sizeof *listing, end_listing);
    if (!listing) return bt_no_memory(err);
    const batten_filesystem *filesystem = access->filesystem;
    batten_status status =
        previous ? bt_manifest_refresh(filesystem, previous->manifest, &listing->manifest, err)
                 : bt_manifest_open(filesystem, folder, &listing->manifest, err);
    if (status == BATTEN_OK && listing->manifest) {
        status = bt_path_info(filesystem, listing->manifest->path, &listing->info, NULL, err);
        if (status == BATTEN_OK) *out = bt_retain(listing);
    }
    bt_release(listing);
    return status;
}
