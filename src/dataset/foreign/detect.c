#include "dataset/foreign/detect.h"

#include "dataset/foreign/delta.h"
#include "dataset/foreign/hudi.h"
#include "dataset/foreign/hugging_face.h"
#include "dataset/foreign/iceberg.h"
#include "dataset/names.h"

enum {
    DELTA_LOG = 1 << 0,
    HOODIE = 1 << 1,
    METADATA = 1 << 2,
    ICEBERG_METADATA = 1 << 3, /* Known only once `metadata/` is listed. */
    SNAPSHOT = 1 << 4,
    MANIFEST = 1 << 5,
    SCHEMA = 1 << 6,
    DATASET_INFO = 1 << 7,
    STATE = 1 << 8,
    CACHE = 1 << 9
};

static const struct {
    const char *name;
    bool is_folder;
    unsigned mark;
} marked_names[] = {
    {"_delta_log", true, DELTA_LOG}, {".hoodie", true, HOODIE},
    {"metadata", true, METADATA},    {"snapshot", true, SNAPSHOT},
    {"manifest", true, MANIFEST},    {"schema", true, SCHEMA},
    {"state.json", false, STATE},    {"dataset_info.json", false, DATASET_INFO},
};

static batten_status refuse_paimon(bt_foreign_table *table, batten_error *err) {
    return bt_foreign_refuse(table, "its rows are merged as they are read", err);
}

/* A folder is of the first format whose marks it has. */
static const struct {
    unsigned marks;
    const char *format;
    batten_status (*find_files)(bt_foreign_table *table, batten_error *err);
} formats[] = {
    {DELTA_LOG, "a Delta table", bt_delta_find_files},
    {HOODIE, "a Hudi table", bt_hudi_find_files},
    {ICEBERG_METADATA, "an Iceberg table", bt_iceberg_find_files},
    {SNAPSHOT | MANIFEST | SCHEMA, "a Paimon table", refuse_paimon},
    {DATASET_INFO | STATE, "a saved Hugging Face dataset", bt_hugging_face_find_saved},
    {DATASET_INFO | CACHE, "a cached Hugging Face dataset", bt_hugging_face_find_uncached},
};

unsigned bt_foreign_marks_of(const char *name, bool is_folder) {
    for (size_t i = 0; i < BT_COUNT_OF(marked_names); i++) {
        if (marked_names[i].is_folder == is_folder && strcmp(marked_names[i].name, name) == 0)
            return marked_names[i].mark;
    }
    return !is_folder && bt_hugging_face_is_cache(name) ? CACHE : 0;
}

static batten_status mark_iceberg(void *marks, const char *name, bool is_folder,
                                  batten_error *err) {
    (void)err;
    if (!is_folder && strstr(name, ".metadata.json")) *(unsigned *)marks |= ICEBERG_METADATA;
    return BATTEN_OK;
}

batten_status bt_foreign_table_at(const bt_access *access, const char *folder, unsigned marks,
                                  bt_foreign_table **out, batten_error *err) {
    *out = NULL;
    if (marks & METADATA) {
        char *path = bt_path_join(folder, "metadata");
        if (!path) return bt_no_memory(err);
        batten_status status = bt_folder_list(access->filesystem, path, mark_iceberg, &marks, err);
        bt_free(path);
        BT_TRY(status);
    }
    size_t i = 0;
    while (i < BT_COUNT_OF(formats) && (marks & formats[i].marks) != formats[i].marks) i++;
    if (i == BT_COUNT_OF(formats)) return BATTEN_OK;
    bt_foreign_table *table = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_foreign_table_new(access, folder, formats[i].format, &table, err));
    table->has_other_tables = formats[i].marks & DATASET_INFO;
    BT_TRY_OR_DONE(formats[i].find_files(table, err));
    bt_sort_paths(&table->files);
    *out = bt_retain(table);
done:
    bt_release(table);
    return status;
}

/* Asks for single names, since a table may have very many partitions to list. The user may have no
 * right to look above the folder that was opened, and then nothing is found. */
static batten_status probe_marks(const bt_access *access, const char *folder, unsigned wanted,
                                 unsigned *marks, batten_error *err) {
    for (size_t i = 0; i < BT_COUNT_OF(marked_names); i++) {
        if (!(marked_names[i].mark & wanted)) continue;
        char *path = bt_path_join(folder, marked_names[i].name);
        if (!path) return bt_no_memory(err);
        batten_file_info info;
        bool exists;
        batten_status status = bt_path_info(access->filesystem, path, &info, &exists, err);
        bt_free(path);
        if (status != BATTEN_IO) BT_TRY(status);
        if (status == BATTEN_OK && exists && info.is_folder) *marks |= marked_names[i].mark;
    }
    return BATTEN_OK;
}

batten_status bt_foreign_table_above(const bt_access *access, const char *folder,
                                     bt_foreign_table **out, batten_error *err) {
    *out = NULL;
    char *path = bt_strdup(folder);
    if (!path) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--) path[size - 1] = 0;
    for (char *slash;
         status == BATTEN_OK && !*out && (slash = strrchr(path, '/')) && slash > path;) {
        bool is_data_folder = strcmp(slash + 1, "data") == 0;
        if (!is_data_folder && !strchr(slash, '=')) break;
        *slash = '\0';
        unsigned marks = 0;
        status =
            probe_marks(access, path, is_data_folder ? METADATA : DELTA_LOG | HOODIE, &marks, err);
        if (status == BATTEN_OK) status = bt_foreign_table_at(access, path, marks, out, err);
    }
    bt_free(path);
    return status;
}

bool bt_foreign_table_has(const bt_foreign_table *table, const char *path) {
    return bt_sorted_paths_have(&table->files, bt_path_below(table->root, path));
}
