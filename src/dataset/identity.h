/* Telling whether a file still holds the rows that it held. Digests are stored in serialized
 * handles, so what goes into them is part of that format. */
#ifndef BT_DATASET_IDENTITY_H
#define BT_DATASET_IDENTITY_H

#include "dataset/dataset.h"

/* Of the types and names, but not of the file's own metadata. */
batten_status bt_digest_schema(const batten_schema *schema, uint64_t *out, batten_error *err);
/* Identifies these rows of a file, whatever is appended after them. */
batten_status bt_digest_rows(const bt_snapshot *snapshot, bt_span rows, uint64_t *out,
                             batten_error *err);
/* The same for rows of a folder, from its manifest. */
uint64_t bt_digest_parts(const bt_manifest *manifest, bt_span rows);
/* Checks that the file is the part that its manifest lists. */
batten_status bt_fragment_check_part(const bt_fragment *fragment, const bt_snapshot *snapshot,
                                     batten_error *err);
#define bt_stale(path, reason, err)                                                                \
    bt_fail((err), BATTEN_STALE, "%s: %s; open it again to read what is there now", (path),        \
            (reason))

#endif
