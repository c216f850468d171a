#include "io/identify.h"

#include "io/local.h"

batten_status bt_file_identify(const bt_file *file, batten_file_info *out, batten_error *err) {
    bool is_local = file->filesystem->file_info == batten_local_filesystem()->file_info;
    if (is_local && bt_local_identify_file(file->handle, out)) return BATTEN_OK;
    return bt_file_info(file, out, err);
}

batten_status bt_path_identify(const batten_filesystem *filesystem, const char *path,
                               batten_file_info *out, batten_error *err) {
    bool is_local = !filesystem || filesystem->path_info == batten_local_filesystem()->path_info;
    if (is_local && bt_local_identify_path(path, out)) return BATTEN_OK;
    bool exists;
    return bt_path_info(filesystem, path, out, &exists, err);
}
