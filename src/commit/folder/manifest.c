#include "commit/folder/manifest.h"

const bt_item_kind bt_term_list_kind = {sizeof(bt_term_run)};

static void end_manifest(void *object) {
    bt_manifest *manifest = object;
    bt_free(manifest->path);
    bt_free(manifest->warning);
    bt_release(manifest->schema);
    bt_release(manifest->partition_by);
    bt_shared_vec_release(&manifest->segment_list);
    bt_shared_vec_release(&manifest->term_list);
    bt_release(manifest->newest);
    bt_buffer_release(&manifest->column_terms);
    bt_vec_free(&manifest->removals);
}

batten_status bt_manifest_new(const char *path, bt_manifest **out, batten_error *err) {
    *out = bt_shared_new(sizeof **out, end_manifest);
    if (*out) **out = (bt_manifest){bt_strdup(path), .version = -1, .last = {-1, -1, -1, -1, -1}};
    if (*out && (*out)->path) return BATTEN_OK;
    bt_release(*out);
    *out = NULL;
    return bt_in_file(bt_no_memory(err), path, err);
}

batten_status bt_manifest_copy(const bt_manifest *model, bt_manifest **out, batten_error *err) {
    BT_TRY(bt_manifest_new(model->path, out, err));
    bt_manifest *copy = *out;
    char *path = copy->path;
    *copy = *model;
    copy->path = path;
    copy->warning = NULL;
    copy->is_refreshed = false;
    copy->removals = (bt_vec){0};
    bt_retain(copy->schema);
    bt_retain(copy->partition_by);
    bt_retain(copy->newest);
    copy->column_terms = bt_buffer_retain(&model->column_terms);
    bt_shared_vec_share(&copy->segment_list);
    bt_shared_vec_share(&copy->term_list);
    return BATTEN_OK;
}

const bt_segment *bt_manifest_segment_of(const bt_manifest *manifest, int64_t row) {
    BT_ASSERT(row >= 0 && row < manifest->rows);
    const bt_segment *found = manifest->segments;
    for (size_t count = manifest->segment_count; count > 1; count -= count / 2) {
        if (found[count / 2].first_row <= row) found += count / 2;
    }
    return found;
}

uint64_t bt_manifest_term_of(const bt_manifest *manifest, int64_t row) {
    BT_ASSERT(row >= 0 && row < manifest->rows && manifest->term_count > 0);
    const bt_term_run *found = manifest->terms;
    for (size_t count = manifest->term_count; count > 1; count -= count / 2) {
        if (found[count / 2].start <= row) found += count / 2;
    }
    return found->term;
}

uint64_t bt_manifest_columns_term(const bt_manifest *manifest) {
    const bt_buffer *terms = &manifest->column_terms;
    return terms->size > 0 ? bt_load_u64(terms->data + terms->size - sizeof(uint64_t)) : 0;
}

bool bt_manifest_keeps_columns(const bt_manifest *manifest, uint64_t columns_term) {
    const bt_buffer *terms = &manifest->column_terms;
    for (size_t at = 0; at < terms->size; at += sizeof columns_term) {
        if (bt_load_u64(terms->data + at) == columns_term) return true;
    }
    return columns_term == 0;
}

bool bt_manifest_keeps_rows(const bt_manifest *earlier, const bt_manifest *later) {
    int64_t last = earlier->rows - 1;
    return last < 0 || (last < later->rows &&
                        bt_manifest_keeps_columns(later, bt_manifest_columns_term(earlier)) &&
                        bt_manifest_term_of(earlier, last) == bt_manifest_term_of(later, last));
}

bool bt_manifest_starts_with(const bt_manifest *manifest, const bt_manifest *prefix) {
    for (size_t i = 0; i < prefix->segment_count; i++) {
        if (i == manifest->segment_count ||
            strcmp(manifest->segments[i].part->file, prefix->segments[i].part->file) != 0) {
            return false;
        }
    }
    return true;
}

bool bt_manifest_map_row(const bt_manifest *earlier, const bt_manifest *later, int64_t *row) {
    if (later->position.digest == earlier->position.digest) return true;
    if (!later->is_refreshed || later->refreshed_from.digest != earlier->position.digest) {
        return earlier->rows == 0 ||
               (later->last.edit <= earlier->version && bt_manifest_keeps_rows(earlier, later));
    }
    const bt_span *removed = BT_VEC_ITEMS(&later->removals, bt_span);
    for (size_t i = 0; i < BT_VEC_COUNT(&later->removals, bt_span); i++) {
        if (*row > removed[i].start) *row -= BT_MIN(*row - removed[i].start, removed[i].count);
    }
    return true;
}
