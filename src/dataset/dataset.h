/* The inside of a dataset: a schema, and the rows of a run of fragments, one for each file.
 *
 * 1. A dataset never changes, but for which of its files happen to be open.
 * 2. A file that is opened after its dataset was is first checked to hold the same rows.
 * 3. A file may have grown since. Nothing beyond its fragment's rows is read. */
#ifndef BT_DATASET_DATASET_H
#define BT_DATASET_DATASET_H

#include <stdatomic.h>

#include "batten/dataset.h"
#include "commit/file/snapshot.h"
#include "commit/folder/manifest.h"

enum { BT_MAX_OPEN_FILES = 64 };

/* How to reach and read files. */
typedef struct bt_access {
    const batten_filesystem *filesystem; /* From bt_filesystem_copy(). */
    bt_read_options options;
} bt_access;

batten_status bt_access_new(const batten_dataset_options *given, bt_access *out, batten_error *err);

/* An absolute path. Only folder names from byte `keys_from` on may be partitions. */
typedef struct bt_location {
    const char *path;
    size_t keys_from;
} bt_location;

#define BT_NO_KEYS SIZE_MAX

/* A manifest, and what its file looked like just after it was read. Ends with bt_release(). */
typedef struct bt_listing {
    bt_manifest *manifest;
    batten_file_info info;
} bt_listing;

typedef struct bt_fragment {
    bt_location location;
    int64_t first_row, rows;
    int64_t batches, bytes;               /* -1 if unknown. */
    atomic_int_least64_t counted_batches; /* One more than their number, once that was needed. */
    bool has_digest;
    uint64_t digest; /* What bt_digest_rows() gave for `digested`. */
    bt_span digested;
    bool lacks_its_keys;       /* The file is known to have no column that its path has too. */
    const bt_listing *listing; /* Retained; NULL unless a manifest lists the file as `part`. */
    const bt_part *part;

    /* What a refresh needs to skip a file that has not changed. */
    batten_schema *schema; /* NULL unless the file was opened to unify schemas. */
    uint64_t schema_digest;
    batten_file_info info;
    batten_format format;
    bool is_live, is_cut;

    /* Guarded by bt_cache_lock(), unless the dataset is pinned. */
    bt_snapshot *snapshot;
    bool is_alike;
} bt_fragment;

/* Serialized handles store these numbers. */
typedef enum bt_dataset_kind {
    BT_DATASET_FILE,
    BT_DATASET_LISTED, /* A folder whose manifest has the schema and every part's SHA-256. */
    BT_DATASET_FOUND,  /* Any other folder, or a glob. */
    BT_DATASET_PATHS,
    BT_DATASET_BYTES,
    BT_DATASET_TABLE
} bt_dataset_kind;

/* The fragments whose files are open, oldest first from `next` on; SIZE_MAX for none. */
typedef struct bt_open_ring {
    size_t fragments[BT_MAX_OPEN_FILES];
    size_t next;
} bt_open_ring;

struct batten_dataset {
    bt_dataset_kind kind;
    bt_access access;
    bt_location *origins; /* What was asked for; at least one. */
    size_t origin_count;
    batten_schema *schema;
    int64_t rows;
    bt_fragment *fragments;
    size_t fragment_count;
    batten_format format;
    bool is_live, is_cut;

    bool is_pinned;        /* Its one fragment stays open. */
    bool shares_snapshots; /* It came from a handle, and opens files through the process's cache. */
    bt_open_ring *open;
    const bt_listing *listing; /* Of a BT_DATASET_LISTED. */
    batten_table *table;       /* Of a BT_DATASET_TABLE. */
    batten_error *failure;     /* If set, why a handle's rows cannot be read. */
    bt_arena arena;
};

static inline bool bt_dataset_is_in_memory(const batten_dataset *dataset) {
    return dataset->kind == BT_DATASET_BYTES || dataset->kind == BT_DATASET_TABLE;
}

/* dataset.c */

/* A dataset with copies of the origins, and as yet no schema or fragments. */
batten_status bt_dataset_new(bt_dataset_kind kind, const bt_access *access,
                             const bt_location *origins, size_t count, batten_dataset **out,
                             batten_error *err);
/* Gives it `count` zeroed fragments. */
batten_status bt_dataset_reserve(batten_dataset *dataset, size_t count, batten_error *err);
/* Numbers the fragments' rows, once their counts are set. */
batten_status bt_dataset_count_rows(batten_dataset *dataset, batten_error *err);
/* Hands `dataset` over on success and releases it on failure. Returns `status`. */
batten_status bt_dataset_finish(batten_status status, batten_dataset *dataset,
                                batten_dataset **out);
/* Fills in what the snapshot says of its file. */
void bt_fragment_describe(bt_fragment *fragment, const bt_snapshot *snapshot);

/* The fragment that holds `row`, which is in range. */
size_t bt_fragment_of(const batten_dataset *dataset, int64_t row);
/* The part of `rows` within `bounds`, which may be empty. */
bt_span bt_span_overlap(bt_span rows, bt_span bounds);

/* `count` positions from `start` on, `step` apart. */
typedef struct bt_stride {
    int64_t start, count, step;
} bt_stride;

/* Applies an index to `length` things, which the message for a missing one calls `noun`. */
batten_status bt_stride_of(batten_index index, int64_t length, const char *noun, bt_stride *out,
                           batten_error *err);
void bt_name_dataset(const batten_dataset *dataset, batten_error *err);

/* Passes `status` on, with the dataset's path before a message that names no file yet. */
static inline batten_status bt_in_dataset(batten_status status, const batten_dataset *dataset,
                                          batten_error *err) {
    if (status != BATTEN_OK && err) bt_name_dataset(dataset, err);
    return status;
}

/* fragment.c */

/* An open fragment. Starts as {0}. */
typedef struct bt_opened {
    const batten_dataset *dataset;
    const bt_fragment *fragment;
    bt_snapshot *snapshot;
    const bt_reader *reader;
    bool is_alike; /* The file's schema equals the dataset's. */
} bt_opened;

batten_status bt_fragment_open(const batten_dataset *dataset, size_t index, bt_opened *out,
                               batten_error *err);
void bt_opened_release(bt_opened *opened);
/* Opens a fragment's file afresh, and checks it against what the fragment knows of it. */
batten_status bt_fragment_load(const batten_dataset *dataset, const bt_fragment *fragment,
                               bt_snapshot **out, batten_error *err);
/* Keeps the snapshot, which it retains, in place of the one that has been open for longest. */
void bt_fragment_keep(const batten_dataset *dataset, size_t index, bt_snapshot *snapshot,
                      bool is_alike);

/* identity.c */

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
/* The same file, of the same size and time. */
bool bt_same_state(const batten_file_info *a, const batten_file_info *b);

/* cache.c */

/* As bt_snapshot_open(), but a file that the process lately opened this way is not parsed again. */
batten_status bt_snapshot_open_shared(const bt_file *file, const bt_read_options *options,
                                      bt_snapshot **out, batten_error *err);

/* table_reader.c */

/* A snapshot, with no file, whose batches are the table's chunks. */
batten_status bt_snapshot_of_table(const batten_table *table, bt_snapshot **out, batten_error *err);

/* open.c */

/* The absolute form of a path or glob, with no link followed. End it with bt_free(). */
batten_status bt_location_of(const bt_access *access, const char *path, bt_location *out,
                             batten_error *err);
batten_status bt_dataset_from_buffer(const bt_access *access, const bt_buffer *bytes,
                                     const char *name, batten_dataset **out, batten_error *err);
/* Wraps a caller's bytes, or copies them if there is no `release`. */
batten_status bt_buffer_from_caller(batten_bytes bytes, void (*release)(void *), void *context,
                                    bt_buffer *out, batten_error *err);

/* `*out` stays NULL if the folder has no manifest. `previous` may be NULL. */
batten_status bt_listing_open(const bt_access *access, const char *folder,
                              const bt_listing *previous, bt_listing **out, batten_error *err);
/* Makes fragments of the listed parts that hold `rows`, without opening them. */
batten_status bt_dataset_list_parts(batten_dataset *dataset, const bt_listing *listing,
                                    bt_span rows, batten_error *err);

/* changes.c */

/* How many leading rows `later`, a refresh of `earlier`, surely has as they were. */
batten_status bt_intact_rows(const batten_dataset *earlier, const batten_dataset *later,
                             int64_t *out, batten_error *err);

/* discover.c */

/* Appends a bt_fragment for each data file of a path, folder or glob, in natural order. Their
 * paths lie in the dataset's arena. The caller releases their listings, on failure too. */
batten_status bt_discover(batten_dataset *dataset, bt_location origin, bt_vec *fragments,
                          batten_error *err);
/* As strcmp(), but with runs of digits compared as numbers. */
int bt_natural_order(const char *a, const char *b);
bool bt_is_glob(const char *path);

/* unify.c */

/* Finds the files of the dataset's origins, and gives it their rows and one schema for them all. */
batten_status bt_dataset_unify(batten_dataset *dataset, const batten_dataset *previous,
                               batten_error *err);

/* partition.c */

/* Adds a column to the schema for each key of the fragments' paths that it lacks. */
batten_status bt_partition_add_columns(batten_dataset *dataset, batten_error *err);
/* The path's value for this column, as an array of length 1; NULL if it has no such key. */
batten_status bt_partition_value(bt_location location, const batten_schema *column,
                                 batten_array **out, batten_error *err);

#endif
