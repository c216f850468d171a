/* Creating and freeing a dataset, and the calls that it can answer without reading. */
#include "dataset/dataset.h"

static void end_dataset(void *object) {
    batten_dataset *dataset = object;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        bt_fragment *fragment = &dataset->fragments[i];
        bt_release(fragment->snapshot);
        bt_release(fragment->listing);
        bt_release(fragment->latest);
        bt_free(fragment->batch_counts);
        batten_schema_release(fragment->schema);
    }
    for (size_t i = 0; dataset->memo && i < BT_MAX_OPEN_FILES; i++) {
        bt_release(dataset->memo->open[i].snapshot);
        bt_release(dataset->memo->open[i].listing);
    }
    if (dataset->memo) bt_release(dataset->memo->files);
    bt_free(dataset->fragments);
    batten_schema_release(dataset->schema);
    batten_table_release(dataset->table);
    bt_release(dataset->access.filesystem);
    for (size_t i = 0; i < BT_VEC_COUNT(&dataset->declared, batten_schema *); i++)
        bt_release(BT_VEC_ITEMS(&dataset->declared, batten_schema *)[i]);
    bt_vec_free(&dataset->declared);
    bt_vec_free(&dataset->sources);
    bt_vec_free(&dataset->warnings);
    bt_arena_free(&dataset->arena);
}

batten_status bt_dataset_warn(batten_dataset *dataset, batten_error *err, const char *format, ...) {
    batten_error warning;
    va_list arguments;
    va_start(arguments, format);
    bt_error_vset(&warning, BATTEN_OK, format, arguments);
    va_end(arguments);
    const char *message = bt_arena_text(&dataset->arena, bt_text(warning.message));
    if (!message) return bt_no_memory(err);
    bt_vec_append(&dataset->warnings, &message, sizeof message);
    return bt_vec_check(&dataset->warnings, err);
}

batten_status bt_dataset_finish(batten_status status, batten_dataset *dataset,
                                batten_dataset **out) {
    if (status != BATTEN_OK) bt_release(dataset);
    *out = status == BATTEN_OK ? dataset : NULL;
    return status;
}

static bool copy_origins(batten_dataset *dataset, const bt_location *origins, size_t count) {
    dataset->origins = bt_arena_alloc(&dataset->arena, count, sizeof *origins);
    dataset->origin_count = count;
    for (size_t i = 0; dataset->origins && i < count; i++) {
        const char *path = bt_arena_text(&dataset->arena, bt_text(origins[i].path));
        if (!path) return false;
        dataset->origins[i] = (bt_location){path, origins[i].keys_from};
    }
    return dataset->origins != NULL;
}

batten_status bt_dataset_new(bt_dataset_kind kind, const bt_access *access,
                             const bt_location *origins, size_t count, batten_dataset **out,
                             batten_error *err) {
    *out = NULL;
    batten_dataset *dataset = bt_shared_new(sizeof *dataset, end_dataset);
    if (!dataset) return bt_no_memory(err);
    dataset->kind = kind;
    dataset->access = *access;
    (void)bt_retain(access->filesystem);
    dataset->memo = bt_arena_alloc(&dataset->arena, 1, sizeof *dataset->memo);
    if (!dataset->memo || !copy_origins(dataset, origins, count)) {
        bt_release(dataset);
        return bt_no_memory(err);
    }
    *out = dataset;
    return BATTEN_OK;
}

batten_status bt_dataset_reserve(batten_dataset *dataset, size_t count, batten_error *err) {
    dataset->fragments = bt_alloc_zeroed(count, sizeof *dataset->fragments);
    if (!dataset->fragments) return bt_no_memory(err);
    dataset->fragment_count = count;
    return BATTEN_OK;
}

batten_status bt_dataset_count_rows(batten_dataset *dataset, batten_error *err) {
    dataset->rows = 0;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        bt_fragment *fragment = &dataset->fragments[i];
        fragment->first_row = dataset->rows;
        if (!bt_add(dataset->rows, fragment->rows, &dataset->rows)) {
            return bt_fail(err, BATTEN_LIMIT, "%s: with this file there are 2^63 rows or more",
                           fragment->location.path);
        }
        dataset->is_live |= fragment->is_live;
        dataset->is_cut |= fragment->is_cut;
    }
    return BATTEN_OK;
}

void bt_fragment_describe(bt_fragment *fragment, const bt_snapshot *snapshot) {
    fragment->rows = bt_reader_rows(snapshot->reader);
    fragment->batches = snapshot->reader->batch_count;
    fragment->bytes = (int64_t)snapshot->info.size;
    fragment->info = snapshot->info;
    fragment->format = snapshot->reader->format;
    fragment->is_live = snapshot->is_live;
    fragment->is_cut = snapshot->reader->is_cut;
}

void bt_fragment_set_folder(bt_fragment *fragment, const bt_listing *listing, int64_t rows) {
    BT_ASSERT(!fragment->listing && rows <= listing->manifest->rows);
    fragment->listing = bt_retain(listing);
    fragment->rows = rows;
}

size_t bt_fragment_segment_count(const bt_fragment *fragment) {
    const bt_manifest *manifest = fragment->listing->manifest;
    if (fragment->rows == 0) return 0;
    return (size_t)(bt_manifest_segment_of(manifest, fragment->rows - 1) - manifest->segments) + 1;
}

size_t bt_fragment_of(const batten_dataset *dataset, int64_t row) {
    BT_ASSERT(row >= 0 && row < dataset->rows);
    size_t low = 0, high = dataset->fragment_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(dataset->fragments[middle].first_row <= row ? &low : &high) = middle;
    }
    return low;
}

void bt_name_dataset(const batten_dataset *dataset, batten_error *err) {
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        const char *path = dataset->fragments[i].location.path;
        if (path && bt_bytes_start_with(bt_text(err->message), bt_text(path))) return;
    }
    bt_in_file(err->status, dataset->origins->path, err);
}

batten_dataset *batten_dataset_retain(const batten_dataset *dataset) {
    return bt_retain(dataset);
}

void batten_dataset_release(const batten_dataset *dataset) {
    bt_release(dataset);
}

const batten_schema *batten_dataset_schema(const batten_dataset *dataset) {
    return dataset->schema;
}

int64_t batten_dataset_num_rows(const batten_dataset *dataset) {
    return dataset->rows;
}

const char *batten_dataset_path(const batten_dataset *dataset) {
    return dataset->origins->path;
}

int64_t batten_dataset_version(const batten_dataset *dataset) {
    return dataset->has_version ? dataset->version : -1;
}

bool batten_dataset_is_live(const batten_dataset *dataset) {
    return dataset->is_live;
}

bool batten_dataset_is_cut(const batten_dataset *dataset) {
    return dataset->is_cut;
}

size_t batten_dataset_num_warnings(const batten_dataset *dataset) {
    return BT_VEC_COUNT(&dataset->warnings, const char *);
}

const char *batten_dataset_warning(const batten_dataset *dataset, size_t index) {
    if (index >= batten_dataset_num_warnings(dataset)) return NULL;
    return BT_VEC_ITEMS(&dataset->warnings, const char *)[index];
}
