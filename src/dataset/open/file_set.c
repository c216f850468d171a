#include "dataset/open/file_set.h"

#include "dataset/fragment.h"

void bt_file_set_close(bt_file_set *set) {
    bt_value_finder_free(&set->finder);
    bt_release(set->snapshot);
    set->snapshot = NULL;
    set->last_searched = NULL;
}

/* `key` stands for the file, and outlives the set. */
static batten_status search_file(bt_file_set *set, const bt_fragment *file, const void *key,
                                 const bt_path *path, bool *found, batten_error *err) {
    if (set->last_searched != key) {
        bt_file_set_close(set);
        set->snapshot = bt_retain(file->snapshot);
        if (!set->snapshot) BT_TRY(bt_fragment_load(set->dataset, file, &set->snapshot, err));
        set->last_searched = key;
    }
    return bt_in_file(bt_find_value(&set->finder, set->snapshot->reader, path, found, err),
                      file->location.path, err);
}

static batten_status search_folder(bt_file_set *set, const bt_fragment *folder, const bt_path *path,
                                   bool *found, batten_error *err) {
    const bt_listing *listing = folder->listing;
    for (size_t i = listing->manifest->segment_count; i > 0 && !*found; i--) {
        const bt_part *part = listing->manifest->segments[i - 1].part;
        char *name = bt_path_join(folder->location.path, part->file);
        if (!name) return bt_no_memory(err);
        bt_fragment file = {.location = {name}, .listing = listing, .part = part};
        batten_status status = search_file(set, &file, part, path, found, err);
        bt_free(name);
        BT_TRY(status);
        *found |=
            listing->manifest->partition_by && bt_may_be_partition_key(set->snapshot->reader, path);
    }
    return BATTEN_OK;
}

batten_status bt_file_set_search(void *context, const bt_path *path, bool *found,
                                 batten_error *err) {
    bt_file_set *set = context;
    *found = false;
    for (size_t i = 0; i < set->count && !*found; i++) {
        for (size_t k = 0; k < set->dataset->fragment_count && !*found; k++) {
            const bt_fragment *fragment = &set->dataset->fragments[k];
            if (fragment->schema != set->firsts[i]->schema || fragment->rows == 0) continue;
            BT_TRY(bt_fragment_is_folder(fragment)
                       ? search_folder(set, fragment, path, found, err)
                       : search_file(set, fragment, fragment, path, found, err));
        }
    }
    return BATTEN_OK;
}
