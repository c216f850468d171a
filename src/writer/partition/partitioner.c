#include "writer/partition/partitioner.h"

#include <stdlib.h>

#include "array/take.h"
#include "cast/widen.h"

#define MAX_WAITING_BYTES (256 * BT_MIB)
/* About what an array of one field takes beside its values. */
enum { ARRAY_OVERHEAD = 512 };

typedef struct partition {
    const char *folder;
    bt_array_list waiting;
    uint64_t waiting_bytes;
} partition;

static partition *partitions_of(const bt_partitioner *partitioner) {
    return BT_VEC_ITEMS(&partitioner->partitions, partition);
}

static size_t count_of(const bt_partitioner *partitioner) {
    return BT_VEC_COUNT(&partitioner->partitions, partition);
}

static int by_folder(const void *a, const void *b) {
    return strcmp(((const partition *)a)->folder, ((const partition *)b)->folder);
}

static uint64_t count_fields(const batten_schema *schema) {
    uint64_t count = 1;
    for (size_t i = 0; i < schema->child_count; i++) count += count_fields(schema->children[i]);
    return count;
}

static batten_status take_group(void *context, const char *folder, const batten_array *rows,
                                batten_error *err) {
    bt_partitioner *partitioner = context;
    partition *found = partitioner->sorted_count == 0
                           ? NULL
                           : bsearch(&(partition){folder}, partitions_of(partitioner),
                                     partitioner->sorted_count, sizeof *found, by_folder);
    if (!found) {
        if (count_of(partitioner) == BT_MAX_PARTITIONS)
            return bt_too_many_partitions(BT_MAX_PARTITIONS, err);
        partition added = {bt_arena_text(&partitioner->folders, bt_text(folder))};
        if (added.folder) bt_vec_append(&partitioner->partitions, &added, sizeof added);
        if (!added.folder || partitioner->partitions.failed) return bt_no_memory(err);
        found = partitions_of(partitioner) + count_of(partitioner) - 1;
    }
    uint64_t size = batten_array_size(rows) + count_fields(rows->schema) * ARRAY_OVERHEAD;
    found->waiting_bytes += size;
    partitioner->waiting_bytes += size;
    return bt_array_list_push(&found->waiting, bt_retain(rows), err);
}

batten_status bt_partitioner_feed(const bt_array_list *rows, const batten_schema *schema,
                                  bt_batcher *batcher, batten_error *err) {
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < rows->count && status == BATTEN_OK; i++) {
        batten_array *converted = NULL;
        status = bt_array_cast(rows->items[i], schema, BT_EXACT, &converted, err);
        if (status == BATTEN_OK) status = bt_batcher_add(batcher, converted, err);
        bt_release(converted);
    }
    if (status == BATTEN_OK) status = bt_batcher_flush(batcher, err);
    bt_batcher_clear(batcher);
    return status;
}

/* Writes the partitions in which at least `least` bytes wait. */
static batten_status write_files(bt_partitioner *partitioner, uint64_t least, batten_error *err) {
    for (size_t i = 0; i < count_of(partitioner); i++) {
        partition *source = partitions_of(partitioner) + i;
        if (source->waiting_bytes < least) continue;
        BT_TRY(partitioner->write(partitioner->context, source->folder, partitioner->split.stored,
                                  &source->waiting, err));
        bt_array_list_free(&source->waiting);
        partitioner->waiting_bytes -= source->waiting_bytes;
        source->waiting_bytes = 0;
    }
    return BATTEN_OK;
}

batten_status bt_partitioner_flush(bt_partitioner *partitioner, batten_error *err) {
    return write_files(partitioner, 1, err);
}

/* Whether a copy of a few rows may keep the values of a whole batch alive. */
static bool shares_values(const batten_schema *schema) {
    return bt_schema_contains(schema, BATTEN_TYPE_DICTIONARY) ||
           bt_schema_contains(schema, BATTEN_TYPE_STRING_VIEW) ||
           bt_schema_contains(schema, BATTEN_TYPE_BINARY_VIEW);
}

static batten_status make_room(bt_partitioner *partitioner, batten_error *err) {
    if (partitioner->waiting_bytes > MAX_WAITING_BYTES && shares_values(partitioner->split.stored))
        return write_files(partitioner, 1, err);
    for (uint64_t least = MAX_WAITING_BYTES / 2; partitioner->waiting_bytes > MAX_WAITING_BYTES;
         least = least / 2 + 1) {
        BT_TRY(write_files(partitioner, least, err));
    }
    return BATTEN_OK;
}

static batten_status adopt_schema(bt_partitioner *partitioner, const batten_schema *schema,
                                  batten_error *err) {
    batten_schema *before = partitioner->schema;
    if (schema == before && partitioner->split.keys) return BATTEN_OK;
    if (before) BT_TRY(bt_check_keys_keep_types(partitioner->partition_by, before, schema, err));
    partitioner->schema = bt_retain(schema);
    bt_release(before);
    bt_split_free(&partitioner->split);
    return bt_split_new(partitioner->partition_by, schema, &partitioner->split, err);
}

batten_status bt_partitioner_add(bt_partitioner *partitioner, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    if (count == 0 && schema->child_count == 0) {
        /* No records at all: there is no schema to look for the keys in. */
        if (!partitioner->schema) partitioner->schema = bt_retain(schema);
        return BATTEN_OK;
    }
    BT_TRY(adopt_schema(partitioner, schema, err));
    if (count == 0) return BATTEN_OK;
    batten_array *rows;
    BT_TRY(bt_array_concat(schema, chunks, count, &rows, err));
    partitioner->rows += rows->length;
    batten_status status =
        bt_split_rows(&partitioner->split, rows, BT_MAX_PARTITIONS, take_group, partitioner, err);
    bt_release(rows);
    BT_TRY(status);
    if (partitioner->sorted_count < count_of(partitioner))
        qsort(partitions_of(partitioner), count_of(partitioner), sizeof(partition), by_folder);
    partitioner->sorted_count = count_of(partitioner);
    return make_room(partitioner, err);
}

/* The folders that a path shares with others, it shares with its neighbour. */
size_t bt_partitioner_count_folders(const bt_partitioner *partitioner) {
    size_t count = 0;
    const char *previous = "";
    for (size_t i = 0; i < count_of(partitioner); i++) {
        const char *folder = partitions_of(partitioner)[i].folder;
        size_t at = 0;
        while (folder[at] && folder[at] == previous[at]) at++;
        for (; folder[at]; at++) count += folder[at] == '/';
        previous = folder;
    }
    return count;
}

void bt_partitioner_free(bt_partitioner *partitioner) {
    for (size_t i = 0; i < count_of(partitioner); i++)
        bt_array_list_free(&partitions_of(partitioner)[i].waiting);
    bt_vec_free(&partitioner->partitions);
    bt_arena_free(&partitioner->folders);
    bt_split_free(&partitioner->split);
    bt_release(partitioner->schema);
    *partitioner = (bt_partitioner){0};
}
