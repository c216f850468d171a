/* A dataset's files by number. A folder may have very many parts, so they are listed only on
 * demand.
 */
#include "base/lock.h"
#include "dataset/dataset.h"
#include "dataset/names.h"

typedef struct data_file {
    const char *path;
    int64_t bytes;
} data_file;

typedef struct bt_file_list {
    bt_vec files;
    bt_arena paths;
} bt_file_list;

/* `part` is NULL for a fragment that is a file. */
typedef void (*file_visitor)(void *context, const bt_fragment *fragment, const bt_part *part);

static void visit_files(const batten_dataset *dataset, file_visitor visit, void *context) {
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        const bt_fragment *fragment = &dataset->fragments[i];
        if (fragment->failure) continue;
        if (!bt_fragment_is_folder(fragment)) {
            visit(context, fragment, NULL);
            continue;
        }
        for (size_t k = 0, count = bt_fragment_segment_count(fragment); k < count; k++) {
            bt_segment segment = fragment->listing->manifest->segments[k];
            if (segment.part_row == 0) visit(context, fragment, segment.part);
        }
    }
}

static void add_file(void *context, const bt_fragment *fragment, const bt_part *part) {
    bt_file_list *list = context;
    data_file file = {fragment->location.path, fragment->bytes};
    if (part) file = (data_file){bt_path_join_in(&list->paths, file.path, part->file), part->bytes};
    bt_vec_append(&list->files, &file, sizeof file);
    list->files.failed |= !file.path;
}

static void end_list(void *object) {
    bt_file_list *list = object;
    bt_vec_free(&list->files);
    bt_arena_free(&list->paths);
}

/* NULL without memory. */
static const bt_file_list *list_of(const batten_dataset *dataset) {
    bt_lock(dataset);
    const bt_file_list *known = dataset->memo->files;
    bt_unlock(dataset);
    if (known) return known;
    bt_file_list *list = bt_shared_new(sizeof *list, end_list);
    if (!list) return NULL;
    if (!bt_dataset_is_in_memory(dataset)) visit_files(dataset, add_file, list);
    bt_lock(dataset);
    if (!dataset->memo->files && !list->files.failed) dataset->memo->files = bt_retain(list);
    known = dataset->memo->files;
    bt_unlock(dataset);
    bt_release(list);
    return known;
}

static void count_file(void *count, const bt_fragment *fragment, const bt_part *part) {
    (void)fragment, (void)part;
    ++*(size_t *)count;
}

size_t batten_dataset_num_files(const batten_dataset *dataset) {
    if (bt_dataset_is_in_memory(dataset)) return 0;
    const bt_file_list *list = list_of(dataset);
    size_t count = list ? BT_VEC_COUNT(&list->files, data_file) : 0;
    if (!list) visit_files(dataset, count_file, &count);
    return count;
}

static data_file file_at(const batten_dataset *dataset, size_t index) {
    const bt_file_list *list = list_of(dataset);
    if (!list || index >= BT_VEC_COUNT(&list->files, data_file)) return (data_file){NULL, -1};
    return BT_VEC_ITEMS(&list->files, data_file)[index];
}

const char *batten_dataset_file(const batten_dataset *dataset, size_t index) {
    return file_at(dataset, index).path;
}

int64_t batten_dataset_file_size(const batten_dataset *dataset, size_t index) {
    return file_at(dataset, index).bytes;
}

/* Sets the bit of the file's format. */
static void note_format(void *formats, const bt_fragment *fragment, const bt_part *part) {
    *(unsigned *)formats |= 1U << (part ? bt_format_from_path(part->file) : fragment->format);
}

batten_format batten_dataset_format(const batten_dataset *dataset) {
    unsigned formats = 0;
    visit_files(dataset, note_format, &formats);
    for (int format = BATTEN_FORMAT_PARQUET; format <= BATTEN_FORMAT_ARROW_STREAM; format++) {
        if (formats == 1U << format) return (batten_format)format;
    }
    return BATTEN_FORMAT_AUTO;
}
