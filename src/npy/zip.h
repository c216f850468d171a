/* Zip archives, through libzip, on a bt_file. */
#ifndef BT_NPY_ZIP_H
#define BT_NPY_ZIP_H

#include <zip.h>

#include "io/file.h"

/* Starts as {0}, and must not move while it is open. */
typedef struct bt_zip {
    zip_t *archive;
    bt_file *file;
    uint64_t size, read_at, write_at;
    bool defers_forks; /* During the calls in which libzip converts times. */
    zip_error_t code;
    /* The error of a failed callback, which says more than libzip's code does. */
    batten_error failure;
} bt_zip;

/* Borrows `file`, which is empty if `for_writing`. */
batten_status bt_zip_open(bt_zip *zip, bt_file *file, bool for_writing, batten_error *err);
/* Reads the members that were added, and writes the archive. */
batten_status bt_zip_finish(bt_zip *zip, batten_error *err);
void bt_zip_end(bt_zip *zip);

/* libzip takes the time zone's lock, so forks wait for it (base/lock.h). A callback leaves libzip
 * before it reads or writes anything, and then enters it again. */
void bt_zip_leave(const bt_zip *zip);
void bt_zip_enter(const bt_zip *zip);

/* Words a failure of libzip. */
batten_status bt_zip_failure(const bt_zip *zip, zip_error_t *code, batten_error *err);
/* For a callback: passes `result` on if `status` is BATTEN_OK, and else tells libzip to stop. */
zip_int64_t bt_zip_result(bt_zip *zip, batten_status status, zip_int64_t result);

#endif
