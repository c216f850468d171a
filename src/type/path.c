#include "type/path.h"

static void append_path(const bt_path *path, bt_vec *text) {
    if (!path) return;
    append_path(path->parent, text);
    if (path->name) bt_vec_printf(text, "%s%s", text->size ? "." : "", path->name);
}

batten_status bt_at_path(batten_status status, const bt_path *path, batten_error *err) {
    if (status == BATTEN_OK || !err) return status;
    while (path && !path->name) path = path->parent;
    if (!path) return status;
    bt_vec text = {0};
    append_path(path, &text);
    bt_vec_append_byte(&text, 0);
    bt_error_prefix(err, "field '%s'", text.failed ? path->name : (const char *)text.data);
    bt_vec_free(&text);
    return status;
}
