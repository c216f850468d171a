/* A folder's manifest: an append-only log, one JSON object a line, that says which parts make up
 * the folder. docs/on-disk.md gives the format. */
#ifndef BT_COMMIT_FOLDER_MANIFEST_H
#define BT_COMMIT_FOLDER_MANIFEST_H

#include "codec/sha256.h"
#include "io/file.h"
#include "type/schema.h"

#define BT_MANIFEST_NAME "_MANIFEST.jsonl"
/* What folders made by hand call it. They are read, but never written. */
#define BT_PLAIN_MANIFEST_NAME "MANIFEST.jsonl"

typedef struct bt_part {
    const char *file; /* Relative, and within the folder. */
    int64_t first_row;
    int64_t rows;
    int64_t bytes; /* -1 if not stated. */
    bool has_sha256;
    uint8_t sha256[BT_SHA256_SIZE];
} bt_part;

/* The state after the lines read so far. Ends with bt_release(). */
typedef struct bt_manifest {
    char *path;
    bt_part *parts; /* In row order. */
    size_t part_count;
    int64_t rows;
    batten_schema *schema; /* The widest so far. NULL if no line states one. */
    int64_t next_commit;
    uint64_t size;  /* The bytes read so far. */
    bool is_torn;   /* A line that was never committed follows those. */
    bool ends_line; /* Those bytes are none, or end in a newline. */
    /* How many leading rows the latest advance left as they were. Compaction changes none. */
    int64_t intact_rows;

    int64_t line_count;
    uint32_t last_line_crc;
    size_t last_line_size;
    size_t part_capacity;
    size_t gap_count;
    size_t *gap_tree; /* While lines are read: a Fenwick tree that counts the gaps in `parts`. */
    bt_arena names;
} bt_manifest;

/* Reads the folder's manifest, under either name. `*out` stays NULL if it has none. */
batten_status bt_manifest_open(const batten_filesystem *filesystem, const char *folder,
                               bt_manifest **out, batten_error *err);
/* The later state, reading only new lines; `previous` itself, retained, if there are none. */
batten_status bt_manifest_refresh(const batten_filesystem *filesystem, const bt_manifest *previous,
                                  bt_manifest **out, batten_error *err);

/* The state before any line of the manifest at `path`. */
batten_status bt_manifest_new(const char *path, bt_manifest **out, batten_error *err);
batten_status bt_manifest_copy(const bt_manifest *model, bt_manifest **out, batten_error *err);
/* Applies the file's new lines to a manifest that nobody shares, starting over if the file was
 * replaced. On BATTEN_CORRUPT the manifest is the state before the damaged line. */
batten_status bt_manifest_advance(bt_manifest *manifest, const bt_file *file, batten_error *err);

/* Reads all of `file`, and fails with BATTEN_CORRUPT unless it has the part's size and SHA-256. */
batten_status bt_part_check(const bt_part *part, const bt_file *file, batten_error *err);

/* For a part that is missing: BATTEN_STALE if it was dropped since `manifest` was read. */
batten_status bt_part_check_listed(const batten_filesystem *filesystem, const bt_manifest *manifest,
                                   const bt_part *part, batten_error *err);

/* The part that holds `row`, which is in range. */
size_t bt_manifest_part_of(const bt_manifest *manifest, int64_t row);

/* One line: replaces `drop` parts after the first `keep` with `added`. */
typedef struct bt_manifest_change {
    int64_t commit;
    size_t keep, drop;
    const bt_part *added;        /* Or NULL. */
    const batten_schema *schema; /* NULL if it stays. */
    bool is_replacement;         /* Unlike truncation and compaction, it keeps no row as it was. */
} bt_manifest_change;

/* Appends the line that makes this change to `manifest`. */
batten_status bt_manifest_encode_line(const bt_manifest *manifest, const bt_manifest_change *change,
                                      bt_vec *line, batten_error *err);

#endif
