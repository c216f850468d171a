#include "dataset/open/side_files.h"

#include "base/interrupt.h"
#include "dataset/names.h"
#include "format/detect.h"

/* A folder may hold a million images beside its table, so only a few of a kind are opened. */
enum { SAMPLES_PER_ENDING = 8, SAMPLE_SIZE = 512 };

/* The name's last dot and what follows it; empty if it has no dot. */
static const char *ending_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot : "";
}

/* Engines call their output `part-0` or `000000_0`. A table's file in a format that Batten does not
 * read, or one that was compressed as a whole, also holds rows that the user expects. */
static bool promises_data(const char *name) {
    static const char *const endings[] = {".parq",       ".ipc",         ".orc",      ".avro",
                                          ".parquet.gz", ".parquet.zst", ".arrow.gz", ".arrow.zst"};
    if (bt_format_from_path(name) != BATTEN_FORMAT_AUTO) return true;
    for (size_t i = 0; i < BT_COUNT_OF(endings); i++) {
        if (bt_ends_with(name, endings[i])) return true;
    }
    if (!strchr(name, '.') && name[0] >= '0' && name[0] <= '9') return true;
    /* `part-0.parquet.dvc` and the like describe a part. */
    return strncmp(name, "part-", strlen("part-")) == 0 && !strstr(name, ".parquet");
}

/* The files that share one ending. If any is data, all are taken to be, damaged ones included. */
typedef struct file_kind {
    const char *ending;
    int samples;
    bool is_data;
} file_kind;

static file_kind *kind_of(bt_vec *kinds, const char *name) {
    file_kind added = {.ending = ending_of(name)};
    size_t count = BT_VEC_COUNT(kinds, file_kind);
    for (size_t i = 0; i < count; i++) {
        file_kind *kind = BT_VEC_ITEMS(kinds, file_kind) + i;
        if (strcmp(kind->ending, added.ending) == 0) return kind;
    }
    bt_vec_append(kinds, &added, sizeof added);
    return kinds->failed ? NULL : BT_VEC_ITEMS(kinds, file_kind) + count;
}

/* Whatever is in doubt counts as data, and fails with its cause when it is opened as that. Zeros
 * are what a crash leaves of a file. */
static batten_status may_be_data(const bt_access *access, const char *path, bool *out,
                                 batten_error *err) {
    static const uint8_t zeros[SAMPLE_SIZE];
    uint8_t start[SAMPLE_SIZE];
    size_t size = 0;
    bt_file *file = NULL;
    BT_TRY(bt_check_interrupt(err));
    batten_status status = bt_file_open(access->filesystem, path, BATTEN_OPEN_READ, &file, err);
    if (status == BATTEN_OK) status = bt_file_read_some(file, 0, start, sizeof start, &size, err);
    bt_release(file);
    *out = status != BATTEN_OK || bt_format_is_claimed((batten_bytes){start, size}) ||
           (size > 0 && memcmp(start, zeros, size) == 0);
    return status == BATTEN_IO ? BATTEN_OK : status;
}

/* The only file of a `key=value` folder is that partition's data, whatever its format. */
static bool is_whole_partition(const bt_fragment *files, size_t count, size_t index) {
    bt_location location = files[index].location;
    if (location.keys_from == BT_NO_KEYS) return false;
    const char *end = bt_path_name(location.path);
    if (end == location.path) return false;
    const char *folder = end - 1;
    while (folder > location.path && folder[-1] != '/') folder--;
    if (!memchr(folder, '=', (size_t)(end - folder))) return false;
    size_t size = (size_t)(end - location.path);
    return (index == 0 || strncmp(files[index - 1].location.path, location.path, size) != 0) &&
           (index + 1 == count ||
            strncmp(files[index + 1].location.path, location.path, size) != 0);
}

static batten_status judge_kinds(const bt_access *access, const bt_fragment *files, size_t count,
                                 bt_vec *kinds, batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        const char *name = bt_path_name(files[i].location.path);
        if (files[i].listing || promises_data(name)) continue;
        file_kind *kind = kind_of(kinds, name);
        if (!kind) return bt_no_memory(err);
        kind->is_data |= is_whole_partition(files, count, i);
        if (kind->is_data || kind->samples++ >= SAMPLES_PER_ENDING) continue;
        BT_TRY(may_be_data(access, files[i].location.path, &kind->is_data, err));
    }
    return BATTEN_OK;
}

static bool is_data(const bt_fragment *file, bt_vec *kinds) {
    const char *name = bt_path_name(file->location.path);
    return file->listing || promises_data(name) || kind_of(kinds, name)->is_data;
}

batten_status bt_drop_side_files(const bt_access *access, bt_vec *fragments, size_t first,
                                 batten_error *err) {
    bt_fragment *files = BT_VEC_ITEMS(fragments, bt_fragment) + first;
    size_t count = BT_VEC_COUNT(fragments, bt_fragment) - first, kept = 0;
    bt_vec kinds = {0};
    batten_status status = judge_kinds(access, files, count, &kinds, err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        if (is_data(&files[i], &kinds)) files[kept++] = files[i];
    }
    if (kept > 0) fragments->size = (first + kept) * sizeof *files;
    bt_vec_free(&kinds);
    return status;
}
