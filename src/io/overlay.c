#include "io/overlay.h"

#include <errno.h>

typedef struct overlay {
    const bt_file *base;
    uint64_t size;
    size_t count;
    bt_patch patches[]; /* Their bytes follow. */
} overlay;

static void end_overlay(void *object) {
    bt_release(((overlay *)object)->base);
}

static void retain_overlay(void *context) {
    bt_retain(context);
}

static void release_overlay(void *context) {
    bt_release(context);
}

static int overlay_open(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)path, (void)mode;
    *file = context;
    return 0;
}

static int overlay_info(void *context, void *file, batten_file_info *out) {
    (void)file;
    *out = (batten_file_info){.size = ((overlay *)context)->size};
    return 0;
}

static int overlay_read(void *context, void *file, uint64_t offset, void *into, size_t size,
                        size_t *done) {
    (void)file;
    const overlay *view = context;
    *done = size = offset < view->size ? BT_MIN(size, view->size - offset) : 0;
    size_t filled;
    batten_error failure;
    if (bt_file_read_some(view->base, offset, into, size, &filled, &failure) != BATTEN_OK) {
        return failure.system_errno ? failure.system_errno : EIO;
    }
    memset((uint8_t *)into + filled, 0, size - filled);
    for (const bt_patch *patch = view->patches; patch < view->patches + view->count; patch++) {
        uint64_t start = BT_MAX(offset, patch->offset),
                 end = BT_MIN(offset + size, patch->offset + patch->bytes.size);
        if (start < end)
            memcpy((uint8_t *)into + (start - offset), patch->bytes.data + (start - patch->offset),
                   end - start);
    }
    return 0;
}

batten_status bt_file_overlay(const bt_file *base, const bt_patch *patches, size_t count,
                              uint64_t size, bt_file **out, batten_error *err) {
    *out = NULL;
    size_t room = sizeof(overlay) + count * sizeof *patches;
    for (size_t i = 0; i < count; i++) room += patches[i].bytes.size;
    overlay *view = bt_shared_new(room, end_overlay);
    if (!view) return bt_no_memory(err);
    *view = (overlay){bt_retain(base), size, count};
    uint8_t *bytes = (uint8_t *)(view->patches + count);
    for (size_t i = 0; i < count; bytes += patches[i++].bytes.size) {
        bt_copy(bytes, patches[i].bytes.data, patches[i].bytes.size);
        view->patches[i] = (bt_patch){patches[i].offset, {bytes, patches[i].bytes.size}};
    }
    batten_filesystem table = {
        .struct_size = sizeof table,
        .context = view,
        .retain = retain_overlay,
        .release = release_overlay,
        .open = overlay_open,
        .file_info = overlay_info,
        .read = overlay_read,
    };
    batten_status status = bt_file_open(&table, base->path, BATTEN_OPEN_READ, out, err);
    bt_release(view);
    return status;
}
