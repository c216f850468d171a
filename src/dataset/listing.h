/* A folder's manifest, as a dataset saw it. */
#ifndef BT_DATASET_LISTING_H
#define BT_DATASET_LISTING_H

#include "commit/folder/manifest.h"
#include "dataset/access.h"

/* A manifest, and what its file looked like just after it was read. Ends with bt_release(). */
typedef struct bt_listing {
    bt_manifest *manifest;
    batten_file_info info;
} bt_listing;

/* `*out` stays NULL if the folder has no manifest. `previous` may be NULL. */
batten_status bt_listing_open(const bt_access *access, const char *folder,
                              const bt_listing *previous, bt_listing **out, batten_error *err);

size_t bt_listing_segment_count(const bt_listing *listing);
bt_segment bt_listing_segment(const bt_listing *listing, size_t index);
/* The segment that holds `row`, which is in range. */
size_t bt_listing_segment_of(const bt_listing *listing, int64_t row);
uint64_t bt_listing_term_of(const bt_listing *listing, int64_t row);
bool bt_listing_is_partitioned(const bt_listing *listing);
/* Whether the manifest has the schema and every part's SHA-256, so that no part need be opened. */
bool bt_listing_is_complete(const bt_listing *listing);
/* Moves a position across the removals between a listing and its refresh. False if they are not
 * known. */
bool bt_listing_map_row(const bt_listing *earlier, const bt_listing *later, int64_t *row);

#endif
