#include "commit/barrier.h"

batten_status bt_barrier(bt_durability *durability, bt_file *file, batten_error *err) {
    batten_status status = durability->syncs ? bt_file_sync(file, err) : BATTEN_OK;
    durability->is_broken |= status != BATTEN_OK;
    return status;
}

batten_status bt_name_barrier(bt_durability *durability, const batten_filesystem *filesystem,
                              const char *path, batten_error *err) {
    if (!durability->syncs) return BATTEN_OK;
    char *folder = bt_path_folder(path);
    batten_status status = folder ? bt_folder_sync(filesystem, folder, err) : bt_no_memory(err);
    bt_free(folder);
    durability->is_broken |= status != BATTEN_OK;
    return status;
}

batten_status bt_switch(bt_durability *durability, bt_file *file, uint64_t offset,
                        const void *bytes, size_t size, batten_error *err) {
    batten_status status = bt_file_write(file, offset, bytes, size, err);
    durability->is_broken |= status != BATTEN_OK;
    BT_TRY(status);
    status = bt_barrier(durability, file, err);
    /* A failed sync marks its pages clean. Dirty this one again, or the next writer would build on
     * a switch that it can see but the disk will never get. */
    if (status != BATTEN_OK) (void)bt_file_write(file, offset, bytes, size, NULL);
    return status;
}
