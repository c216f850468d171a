/* A part: one file of a folder, as its manifest describes it. */
#ifndef BT_COMMIT_FOLDER_PART_H
#define BT_COMMIT_FOLDER_PART_H

#include "base/vec.h"
#include "codec/sha256.h"
#include "io/file.h"

/* Shared and immutable. To make one, fill a plain struct and call bt_part_new(). */
typedef struct bt_part {
    const char *file; /* Relative, and within the folder. Its folders name its partition. */
    int64_t rows;
    int64_t bytes;      /* -1 if not stated. */
    int64_t version;    /* Of the commit that added it. */
    const char *bounds; /* In the form that bounds.h describes; "" if there are none. */
    /* How many commits were merged into it. It is 0 for a part that Batten 0.1 wrote, which is
     * merged only when the user asks, since handles of that release name parts by checksum. */
    int64_t commits;
    bool has_sha256;
    uint8_t sha256[BT_SHA256_SIZE];
} bt_part;

/* Copies the plan and its text. End `*out` with bt_release(). */
batten_status bt_part_new(const bt_part *plan, const bt_part **out, batten_error *err);

/* The folders of its partition, as in "a=1/b=x/". Empty in a folder that has no partitions. */
static inline batten_bytes bt_part_partition(const bt_part *part) {
    return (batten_bytes){(const uint8_t *)part->file,
                          (size_t)(bt_path_name(part->file) - part->file)};
}

/* Whether a store's part is so small that reading its footer would fetch all of it anyway. */
static inline bool bt_part_is_fetched_whole(const bt_part *part,
                                            const batten_filesystem *filesystem) {
    return filesystem->get_object && (uint64_t)part->bytes <= 256 * BT_KIB;
}

/* Opens the part's file at `path` for reading; as a copy in memory, if it is fetched whole. */
batten_status bt_part_open(const bt_part *part, const batten_filesystem *filesystem,
                           const char *path, bt_file **out, batten_error *err);

/* Reads all of `file`, and sets the part's size and SHA-256 from it. */
batten_status bt_part_measure(bt_part *part, const bt_file *file, batten_error *err);
/* Reads all of `file`, and fails with BATTEN_CORRUPT unless it has the part's size and SHA-256. */
batten_status bt_part_check(const bt_part *part, const bt_file *file, batten_error *err);

/* Names sort in row order, for other libraries that list the folder:
 *
 *     part-000012.parquet          added by commit 12
 *     part-000012_000001.parquet   a further file of that commit in the same partition
 *     part-000012-000020.parquet   put in place of part-000012 by commit 20
 *
 * A part is uploaded to an object log before its commit's number is certain. Its name has the
 * number that its writer tried first, and a random token: part-000012-u0123456789abcdef.parquet. */
typedef struct bt_part_name {
    int64_t first_version; /* The commit whose rows come first in it. */
    int64_t index;         /* Among that commit's files in the partition. */
    int64_t version;       /* The commit that added it. */
    uint64_t token;        /* 0 if it has none. */
} bt_part_name;

/* Looks at the last name of `file`. False if Batten gives no part such a name. */
bool bt_part_name_parse(const char *file, bt_part_name *out);
void bt_part_name_print(bt_part_name name, batten_format format, bt_vec *out);

#endif
