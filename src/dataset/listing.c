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

size_t bt_listing_segment_count(const bt_listing *listing) {
    return listing->manifest->segment_count;
}

bt_segment bt_listing_segment(const bt_listing *listing, size_t index) {
    return listing->manifest->segments[index];
}

size_t bt_listing_segment_of(const bt_listing *listing, int64_t row) {
    return (size_t)(bt_manifest_segment_of(listing->manifest, row) - listing->manifest->segments);
}

uint64_t bt_listing_term_of(const bt_listing *listing, int64_t row) {
    return bt_manifest_term_of(listing->manifest, row);
}

bool bt_listing_is_partitioned(const bt_listing *listing) {
    return listing->manifest->partition_by != NULL;
}

bool bt_listing_is_complete(const bt_listing *listing) {
    return listing->manifest->is_complete;
}

bool bt_listing_map_row(const bt_listing *earlier, const bt_listing *later, int64_t *row) {
    return bt_manifest_map_row(earlier->manifest, later->manifest, row);
}
