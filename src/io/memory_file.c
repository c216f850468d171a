/* The table of file operations for bytes in memory. A file's handle is its buffer. */
#include "io/file.h"

static int memory_info(void *context, void *file, batten_file_info *out) {
    (void)context;
    *out = (batten_file_info){.size = ((const bt_buffer *)file)->size};
    return 0;
}

static int memory_read(void *context, void *file, uint64_t offset, void *into, size_t size,
                       size_t *done) {
    (void)context;
    const bt_buffer *bytes = file;
    *done = offset < bytes->size ? BT_MIN(size, bytes->size - offset) : 0;
    if (*done > 0) memcpy(into, bytes->data + offset, *done);
    return 0;
}

static int memory_open(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)context, (void)path, (void)mode;
    *file = NULL;
    return 0;
}

batten_status bt_file_from_memory(const bt_buffer *bytes, const char *name, bt_file **out,
                                  batten_error *err) {
    static const batten_filesystem table = {
        .struct_size = sizeof table,
        .open = memory_open,
        .file_info = memory_info,
        .read = memory_read,
    };
    BT_TRY(bt_file_open(&table, name, BATTEN_OPEN_READ, out, err));
    (*out)->memory = bt_buffer_retain(bytes);
    (*out)->handle = &(*out)->memory;
    return BATTEN_OK;
}
