/* A manifest: the state of a folder after some commit, as replaying its log gives it. folder.h
 * explains the protocol and its words, and docs/on-disk.md gives the format. */
#ifndef BT_COMMIT_FOLDER_MANIFEST_H
#define BT_COMMIT_FOLDER_MANIFEST_H

#include "array/array.h"
#include "base/shared_vec.h"
#include "commit/folder/part.h"
#include "format_api/terms.h"

#define BT_MANIFEST_NAME "_MANIFEST.jsonl"
/* The manifest's name in folders that were made by hand. Those are read, but never written. */
#define BT_PLAIN_MANIFEST_NAME "MANIFEST.jsonl"
/* The folder of an object log, and the object in it that tests the store. */
#define BT_OBJECT_LOG_NAME "_COMMITS"
#define BT_PROBE_NAME "probe"

/* Consecutive rows of the folder that are also consecutive in one part. A part is one segment,
 * unless it was merged from commits between which other partitions got rows. */
typedef struct bt_segment {
    const bt_part *part;
    int64_t first_row; /* Within the folder. */
    int64_t rows;
    int64_t part_row; /* Where they start within the part. */
} bt_segment;

extern const bt_item_kind bt_term_list_kind;

/* How far a log has been read. */
typedef struct bt_log_position {
    uint64_t size;   /* Of the entries so far, in bytes. */
    uint64_t digest; /* A running hash of them. */
    /* The last entry is read again with the later ones, to notice a log that was replaced. */
    uint64_t last_size;
    uint32_t last_crc;
    int64_t line_count;
    bool is_within_line; /* The last entry lacks its line feed. */
} bt_log_position;

/* The versions of the latest commits that did certain things; -1 where none has. */
typedef struct bt_last_changes {
    int64_t content;     /* Changed rows, columns or metadata. Merging changes none of them. */
    int64_t rows;        /* Added or removed rows. */
    int64_t edit;        /* Removed rows, or added or dropped columns. */
    int64_t column_drop; /* Dropped columns. */
    int64_t sweep;       /* Gave up the parts that were uploaded but not listed. */
} bt_last_changes;

/* Ends with bt_release(). It never changes once a second holder has it. */
typedef struct bt_manifest {
    char *path;      /* Of its log. */
    int64_t version; /* The last commit's number; -1 if there is none. */
    int64_t rows;
    batten_schema *schema;       /* With the partition keys. NULL if no commit states one. */
    batten_schema *partition_by; /* A struct with a field named for each key; or NULL. */
    batten_format format;        /* Of the latest part; BATTEN_FORMAT_AUTO before the first. */
    const bt_segment *segments;  /* In row order. Those with a `part_row` of 0 are one a part. */
    size_t segment_count, part_count;
    const bt_term_run *terms;
    size_t term_count;
    /* The uint64_t term of each commit that added columns, since rows were last given new terms
     * for a change of columns. Adding columns leaves the rows' own terms alone. */
    bt_buffer column_terms;
    bt_last_changes last;
    bool is_complete; /* It has the schema and every SHA-256, so no part needs to be opened. */
    /* NULL, unless later commits were left out because the folder is an unfinished copy. */
    char *warning;

    /* The rest is for this folder of the source. */
    bt_log_position position;
    bool is_torn; /* An entry that was never committed follows that position. */
    /* The version of the latest torn entry that Batten 0.1 began, plus one; else 0. */
    int64_t after_old_crash;
    bt_shared_vec segment_list, term_list;
    size_t unhashed_count; /* Of the parts. */
    const bt_part *newest; /* Retained. The part added last; NULL if rows were removed since. */
    uint64_t load_cost;    /* About how many parts were parsed since the last checkpoint. */
    /* If it was refreshed from another: that one's position, and each bt_span of rows that was
     * removed since, numbered as they were just then. */
    bool is_refreshed;
    bt_log_position refreshed_from;
    bt_vec removals;
} bt_manifest;

/* The state before any commit of the log at `path`. */
batten_status bt_manifest_new(const char *path, bt_manifest **out, batten_error *err);
/* An equal one that can be advanced apart from `model`. It takes constant time. */
batten_status bt_manifest_copy(const bt_manifest *model, bt_manifest **out, batten_error *err);

static inline bool bt_manifest_is_plain(const bt_manifest *manifest) {
    return strcmp(bt_path_name(manifest->path), BT_PLAIN_MANIFEST_NAME) == 0;
}

static inline bool bt_manifest_is_of_objects(const bt_manifest *manifest) {
    return strcmp(bt_path_name(manifest->path), BT_OBJECT_LOG_NAME) == 0;
}

/* In these two `row` is in range. */
const bt_segment *bt_manifest_segment_of(const bt_manifest *manifest, int64_t row);
/* Never 0. If two manifests give a row one term, they agree on it and on all rows before it. */
uint64_t bt_manifest_term_of(const bt_manifest *manifest, int64_t row);

/* What names the columns that were added to its rows: 0 if none were. */
uint64_t bt_manifest_columns_term(const bt_manifest *manifest);
/* Whether it still has the added columns that such a term names, if it has their rows. */
bool bt_manifest_keeps_columns(const bt_manifest *manifest, uint64_t columns_term);
/* Whether `later` has all the rows and columns of `earlier`, under the same numbers. */
bool bt_manifest_keeps_rows(const bt_manifest *earlier, const bt_manifest *later);
/* Whether its first segments lie in the same files as all those of `prefix`. */
bool bt_manifest_starts_with(const bt_manifest *manifest, const bt_manifest *prefix);

/* Moves a place between two rows of `earlier` back by the rows before it that `later`, its refresh,
 * has lost. False, with `*row` unchanged, if the log was replaced in between. */
bool bt_manifest_map_row(const bt_manifest *earlier, const bt_manifest *later, int64_t *row);

#endif
