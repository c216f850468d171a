/* A commit: one entry of a folder's log, and its form as a line of JSON. */
#ifndef BT_COMMIT_FOLDER_COMMIT_H
#define BT_COMMIT_FOLDER_COMMIT_H

#include "codec/json_value.h"
#include "commit/folder/manifest.h"

typedef enum bt_commit_kind {
    BT_COMMIT_APPEND,
    BT_COMMIT_WRITE,
    BT_COMMIT_TRUNCATE,
    BT_COMMIT_COMPACT,
    BT_COMMIT_MERGE,
    BT_COMMIT_DELETE,
    BT_COMMIT_KEEP_LAST,
    BT_COMMIT_ADD_COLUMNS,
    BT_COMMIT_DROP_COLUMNS,
    BT_COMMIT_UPDATE_METADATA,
    BT_COMMIT_RESTORE, /* Goes back to the last state that an unfinished copy has whole. */
    BT_COMMIT_SWEEP,   /* Changes nothing, but lets unlisted parts be removed (uploads.h). */
    BT_COMMIT_KIND_COUNT
} bt_commit_kind;

const char *bt_commit_kind_name(bt_commit_kind kind);

/* Two numbers, whose meaning the list that holds them gives. */
typedef struct bt_pair {
    int64_t first, second;
} bt_pair;

/* Starts as {0}, and ends with bt_commit_free(). It changes the segments in one of two ways.
 *
 * A splice puts its parts in place of `drop` segments after the first `keep`. That is all that
 * Batten 0.1 knows, so it is used wherever it is enough.
 *
 * A rewrite removes rows from anywhere, and moves what is left of each replaced part's segments to
 * its successor. Every segment keeps its place, which is how commit order survives compaction. */
typedef struct bt_commit {
    int64_t version;
    bt_commit_kind kind;
    int64_t time;                /* In microseconds since 1970; 0 if it is not recorded. */
    uint64_t term;               /* Of the rows that it adds or renumbers; 0 if not recorded. */
    batten_bytes key;            /* Borrowed. Its data is NULL if there is none. */
    batten_schema *schema;       /* Retained; NULL if it stays. */
    batten_schema *partition_by; /* Retained; stated with each schema of a partitioned folder. */
    bt_vec parts;                /* Each `const bt_part *` that it adds, retained. */

    size_t keep, drop;
    bt_vec segments; /* bt_pair: a part's index and some rows. Empty for one segment a part. */

    bool is_rewrite;
    bt_vec replaced; /* bt_pair: an old part's first segment, and its successor's index. */
    bt_vec removed;  /* bt_span: rows of the folder, ascending and apart. */

    bool is_sealed; /* Its line has a checksum, so Batten wrote it and not a person. */
} bt_commit;

void bt_commit_free(bt_commit *commit);

static inline size_t bt_commit_part_count(const bt_commit *commit) {
    return BT_VEC_COUNT(&commit->parts, const bt_part *);
}

static inline const bt_part *bt_commit_part(const bt_commit *commit, size_t index) {
    return BT_VEC_ITEMS(&commit->parts, const bt_part *)[index];
}

/* Takes `part` over, on failure too. */
batten_status bt_commit_add_part(bt_commit *commit, const bt_part *part, batten_error *err);
void bt_commit_clear_parts(bt_commit *commit);
/* Adds all the parts of `manifest`, in its segments, with its schema and partition keys. */
batten_status bt_commit_add_all(bt_commit *commit, const bt_manifest *manifest, batten_error *err);

/* Reads the commit that follows `base`. Its key lies in `line`. Free `*out` after a failure too. */
batten_status bt_commit_parse(const bt_json *line, bool is_sealed, const bt_manifest *base,
                              bt_commit *out, batten_error *err);
/* Appends the commit as a JSON object that is still open, for bt_line_seal() to close. */
batten_status bt_commit_print(const bt_commit *commit, bt_vec *out, batten_error *err);

#endif
