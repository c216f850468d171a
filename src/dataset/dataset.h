/* The inside of a dataset: a schema, and the rows of a run of fragments, one for each file.
 *
 * 1. A dataset never changes, but for which of its files happen to be open.
 * 2. A file that is opened after its dataset was is first checked to hold the same rows.
 * 3. A file may have grown since. Nothing beyond its fragment's rows is read. */
#ifndef BT_DATASET_DATASET_H
#define BT_DATASET_DATASET_H

#include <stdatomic.h>

#include "dataset/listing.h"

enum { BT_MAX_OPEN_FILES = 64 };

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
    bt_vec warnings;           /* Pointers to messages in the arena. */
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

#endif
