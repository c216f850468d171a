#include "io/path.h"

#include "base/vec.h"

static char *finish_text(bt_vec *text) {
    char *finished;
    (void)bt_vec_to_text(text, &finished, NULL);
    return finished;
}

char *bt_path_join(const char *folder, const char *name) {
    size_t size = strlen(folder);
    bt_vec path = {0};
    bt_vec_printf(&path, "%s%s%s", folder, size == 0 || folder[size - 1] == '/' ? "" : "/", name);
    return finish_text(&path);
}

const char *bt_path_below(const char *folder, const char *path) {
    const char *rest = path + strlen(folder);
    return rest + strspn(rest, "/");
}

char *bt_path_folder(const char *path) {
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/') end--;
    while (end > 0 && path[end - 1] != '/') end--;
    while (end > 1 && path[end - 1] == '/') end--;
    bt_vec folder = {0};
    bt_vec_append(&folder, end > 0 ? path : ".", BT_MAX(end, 1));
    return finish_text(&folder);
}

const char *bt_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
