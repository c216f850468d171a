#include "dataset/access.h"

#include "base/utf8.h"

static batten_status name_source_column(bt_access *access, const char *name, batten_error *err) {
    size_t size = strlen(name), most = sizeof access->source_column - 1;
    if (size == 0 || size > most || !bt_utf8_is_valid((const uint8_t *)name, size)) {
        return bt_fail(err, BATTEN_INVALID, "`source_column` must be 1 to %zu bytes of UTF-8",
                       most);
    }
    memcpy(access->source_column, name, size + 1);
    return BATTEN_OK;
}

batten_status bt_access_new(const batten_dataset_options *given, bt_access *out,
                            batten_error *err) {
    *out = (bt_access){.options = bt_read_defaults()};
    batten_dataset_options options;
    BT_TRY(bt_options_copy(&options, sizeof options, given, err));
    if ((unsigned)options.checksums > BATTEN_CHECKSUMS_NEVER || options.threads < 0 ||
        (unsigned)options.int96_unit > BATTEN_INT96_SECONDS) {
        return bt_fail(err, BATTEN_INVALID,
                       "`checksums`, `threads` or `int96_unit` is out of range");
    }
    out->options.checksums = options.checksums;
    out->options.threads = options.threads;
    out->options.int96_unit = (batten_time_unit)(BATTEN_NANOSECONDS - (int)options.int96_unit);
    if (options.max_footer_bytes) out->options.max_footer_bytes = options.max_footer_bytes;
    if (options.max_decoded_bytes) out->options.max_decoded_bytes = options.max_decoded_bytes;
    if (options.source_column) BT_TRY(name_source_column(out, options.source_column, err));
    out->no_mmap = options.no_mmap;
    const batten_filesystem *given_table =
        options.filesystem ? options.filesystem : batten_local_filesystem();
    batten_filesystem table;
    BT_TRY(bt_options_copy(&table, sizeof table, given_table, err));
    table.struct_size = sizeof table;
    if (options.no_mmap) table.map = NULL;
    return bt_filesystem_copy(&table, &out->filesystem, err);
}

/* Applies a path's leading `.` and `..` to the working folder, which has no links and may be gone
 * by the time that a handle is read. Returns the rest of the path. */
static const char *leave_folder(char *folder, const char *path) {
    for (;;) {
        size_t dots = strspn(path, ".");
        if (dots == 0 || dots > 2 || (path[dots] != '/' && path[dots] != '\0')) return path;
        char *last = strrchr(folder, '/');
        if (dots == 2 && last) last[last == folder] = '\0';
        path += dots + strspn(path + dots, "/");
    }
}

batten_status bt_location_of(const bt_access *access, const char *path, bt_location *out,
                             batten_error *err) {
    *out = (bt_location){0};
    char *folder = NULL;
    if (path[0] != '/' && path[0] != '\0' && access->filesystem->resolve) {
        BT_TRY(bt_path_resolve(access->filesystem, ".", &folder, err));
        path = leave_folder(folder, path);
    }
    out->path = bt_path_join(folder ? folder : "", path);
    bt_free(folder);
    if (!out->path) return bt_no_memory(err);
    out->keys_from = strlen(out->path) - strlen(path);
    return BATTEN_OK;
}

bool bt_same_state(const batten_file_info *a, const batten_file_info *b) {
    return bt_same_file(a, b) && a->size == b->size && a->modified_ns == b->modified_ns;
}
