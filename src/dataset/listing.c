#include "dataset/listing.h"

#include "commit/folder/folder.h"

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
        /* Listing a folder costs what its manifest saves, so only an empty one is doubted. */
        if (status == BATTEN_OK && listing->manifest->next_commit == 0)
            status = bt_folder_check_end(filesystem, folder, listing->manifest, err);
        if (status == BATTEN_OK) *out = bt_retain(listing);
    }
    bt_release(listing);
    return status;
}

size_t bt_listing_segment_count(const bt_listing *listing) {
    return listing->manifest->part_count;
}

bt_segment bt_listing_segment(const bt_listing *listing, size_t index) {
    const bt_part *part = &listing->manifest->parts[index];
    return (bt_segment){part, part->first_row, part->rows, 0};
}

size_t bt_listing_segment_of(const bt_listing *listing, int64_t row) {
    return bt_manifest_part_of(listing->manifest, row);
}

uint64_t bt_listing_term_of(const bt_listing *listing, int64_t row) {
    (void)listing, (void)row;
    return 0;
}

bool bt_listing_is_partitioned(const bt_listing *listing) {
    (void)listing;
    return false;
}

bool bt_listing_is_complete(const bt_listing *listing) {
    for (size_t i = 0; i < listing->manifest->part_count; i++) {
        if (!listing->manifest->parts[i].has_sha256) return false;
    }
    return listing->manifest->schema != NULL;
}

bool bt_listing_map_row(const bt_listing *earlier, const bt_listing *later, int64_t *row) {
    if (earlier->manifest == later->manifest) return true;
    if (later->manifest->intact_rows == 0) return false;
    *row = BT_MIN(*row, later->manifest->intact_rows);
    return true;
}
