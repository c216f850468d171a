/* A dataset is a schema and an unchanging run of rows. This comment describes the whole subsystem.
 *
 * Opening (open/) turns paths into fragments, and reads only metadata. A fragment is a source of
 * consecutive rows: one file, or a whole folder whose manifest lists its parts. A folder's manifest
 * has its schema. Other files are each opened once, and their schemas are widened into one. Columns
 * named by `key=value` folders are added to that (partition.h). In the folder of a Delta table
 * or the like, foreign/ says which files count.
 *
 * Reading (read/) goes from row numbers to arrays:
 *
 *   selection.h  binds the wanted columns and the filter to the schema, which makes a query
 *   prune.h      rules rows out by a file's path, the manifest's bounds and the file's statistics
 *   query.h      cuts the other rows into morsels of bounded size, and filters those exactly
 *   read.h       divides row numbers among files, and reads the files in parallel
 *   fragment.h   opens the file that holds a row, and keeps a few files open
 *   fields.h     calls the format's reader, and casts its arrays to the dataset's schema
 *
 * Following (follow/) opens the same paths again and again, and carries a position from each
 * snapshot to the next.
 *
 * 1. A dataset's rows, their numbers and its schema never change.
 * 2. A dataset of one file keeps it open. Writers leave the bytes that it needs alone.
 * 3. Any other file is opened when it is needed, and is first checked to hold the same rows
 *    (identity.h). It may have more rows by then, other batches or a wider schema.
 * 4. When a folder's part is gone, its rows are looked for in the folder's latest state.
 * 5. Rows that cannot be shown to be the same are BATTEN_STALE. Other rows are never read. */
#ifndef BT_DATASET_DATASET_H
#define BT_DATASET_DATASET_H

#include "dataset/identity.h"

enum { BT_MAX_OPEN_FILES = 64 };

typedef struct bt_fragment {
    bt_location location;
    int64_t first_row, rows;
    bool lacks_its_keys; /* It is known to have no column that its path has too. */
    bool has_identity;
    bt_identity identity;
    batten_error *failure; /* If set, why the rows of a handle cannot be read. */

    /* Retained. With no `part`, the fragment is the first `rows` rows of this folder. With one, it
     * is a file of a manifest that was made by hand, and does not say enough to spare opening it.
     */
    const bt_listing *listing;
    const bt_part *part;

    /* Of a folder, and guarded by bt_lock(dataset): the latest state in which rows were looked for
     * (invariant 4), and how many of its leading rows are the fragment's. */
    const bt_listing *latest;
    int64_t rows_in_latest;
    int64_t *batch_counts; /* Also guarded. For each segment; 0 until they are counted. */

    /* Of a file. A refresh uses these to skip one that has not changed. */
    int64_t batches, bytes;
    batten_schema *schema; /* NULL unless it was needed to unify schemas. */
    uint64_t schema_digest;
    batten_file_info info;
    batten_format format;
    bool is_live, is_cut;
    bt_snapshot *snapshot; /* Only if the dataset is pinned. */
} bt_fragment;

static inline bool bt_fragment_is_folder(const bt_fragment *fragment) {
    return fragment->listing && !fragment->part;
}

/* Serialized handles store these numbers. */
typedef enum bt_dataset_kind {
    BT_DATASET_FILE,
    BT_DATASET_LISTED, /* A folder whose manifest has the schema and every part's SHA-256. */
    BT_DATASET_FOUND,  /* Any other folder, or a glob. */
    BT_DATASET_PATHS,
    BT_DATASET_BYTES,
    BT_DATASET_TABLE
} bt_dataset_kind;

typedef struct bt_kept_file {
    const char *key;           /* The fragment's path or the part's name, compared as a pointer. */
    const bt_listing *listing; /* Retained, for the sake of a part's name. */
    bt_snapshot *snapshot;
    bool has_dataset_schema;
} bt_kept_file;

/* What a dataset works out only when it is asked. Guarded by bt_lock(dataset). */
typedef struct bt_dataset_memo {
    bt_kept_file open[BT_MAX_OPEN_FILES]; /* A ring, which is oldest at `next_open`. */
    size_t next_open;
    struct bt_file_list *files; /* Shared. */
} bt_dataset_memo;

struct batten_dataset {
    bt_dataset_kind kind;
    bt_access access;
    bt_location *origins; /* What was asked for; at least one. */
    size_t origin_count;
    batten_schema *schema;
    int64_t rows;
    bool has_version;
    int64_t version; /* Of a BT_DATASET_LISTED: its folder's last commit when it was opened. */
    bt_fragment *fragments;
    size_t fragment_count;
    bool is_live, is_cut;

    bool is_pinned;        /* Its one fragment stays open. */
    bool shares_snapshots; /* It came from a handle, and opens files through the process's cache. */
    bt_dataset_memo *memo;
    batten_table *table; /* Of a BT_DATASET_TABLE. */
    bt_vec declared;     /* Retained: the schemas that other libraries' tables in it declare. */
    bt_vec sources;      /* Of bt_row_source, if there is a source column. */
    bt_vec warnings;     /* Pointers to messages in the arena. */
    bt_arena arena;
};

static inline bool bt_dataset_is_in_memory(const batten_dataset *dataset) {
    return dataset->kind == BT_DATASET_BYTES || dataset->kind == BT_DATASET_TABLE;
}

/* A dataset with copies of the origins, and as yet no schema or fragments. */
batten_status bt_dataset_new(bt_dataset_kind kind, const bt_access *access,
                             const bt_location *origins, size_t count, batten_dataset **out,
                             batten_error *err);
/* Gives it `count` zeroed fragments. */
batten_status bt_dataset_reserve(batten_dataset *dataset, size_t count, batten_error *err);
/* Numbers the fragments' rows, once their counts are set. */
batten_status bt_dataset_count_rows(batten_dataset *dataset, batten_error *err);
/* Adds a warning to a dataset that is still being opened. */
batten_status bt_dataset_warn(batten_dataset *dataset, batten_error *err, const char *format, ...)
    BT_PRINTF(3, 4);
/* Hands `dataset` over on success and releases it on failure. Returns `status`. */
batten_status bt_dataset_finish(batten_status status, batten_dataset *dataset,
                                batten_dataset **out);
/* Fills in what the snapshot says of its file. */
void bt_fragment_describe(bt_fragment *fragment, const bt_snapshot *snapshot);

/* Makes the fragment stand for the folder's first `rows` rows. */
void bt_fragment_set_folder(bt_fragment *fragment, const bt_listing *listing, int64_t rows);
/* How many of its folder's segments belong to the fragment. */
size_t bt_fragment_segment_count(const bt_fragment *fragment);

/* The fragment that holds `row`, which is in range. */
size_t bt_fragment_of(const batten_dataset *dataset, int64_t row);

void bt_name_dataset(const batten_dataset *dataset, batten_error *err);

/* Passes `status` on, with the dataset's path before a message that names no file yet. */
static inline batten_status bt_in_dataset(batten_status status, const batten_dataset *dataset,
                                          batten_error *err) {
    if (status != BATTEN_OK && err) bt_name_dataset(dataset, err);
    return status;
}

#endif
