/* A folder's manifest, as a dataset saw it. */
#ifndef BT_DATASET_LISTING_H
#define BT_DATASET_LISTING_H

#include "commit/folder/manifest.h"
#include "dataset/access.h"

/* A manifest, and what its file looked like just after it was read. Ends with bt_release(). */
typedef struct bt_listing {
    bt_manifest *manifest;
    batten_file_info info;
    bool trusts_parts; /* Its log never gives two parts one name, so it needs no `info`. */
} bt_listing;

/* `*out` stays NULL if the folder has no manifest. `previous` may be NULL. */
batten_status bt_listing_open(const bt_access *access, const char *folder,
                              const bt_listing *previous, bt_listing **out, batten_error *err);

/* The folder as it was after that commit. */
batten_status bt_listing_open_at(const bt_access *access, const char *folder, int64_t version,
                                 bt_listing **out, batten_error *err);

#endif
