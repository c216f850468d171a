/* Reporting failures. Inner layers state the cause; outer ones put the column and file in front. */
#ifndef BT_BASE_ERROR_H
#define BT_BASE_ERROR_H

#include <assert.h>
#include <stdarg.h>

#include "batten/base.h"

#define BT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* States what Batten's own code guarantees, and is checked in debug, test and fuzz builds. It never
 * judges a file's bytes or a caller's arguments: those get an error. */
#define BT_ASSERT(condition) assert(condition)

/* Returns a failed status from the calling function. */
#define BT_TRY(call)                                                                               \
    do {                                                                                           \
        batten_status bt_tried = (call);                                                           \
        if (bt_tried != BATTEN_OK) return bt_tried;                                                \
    } while (0)

/* Stores the result in the caller's `status`, and on failure jumps to its `done` label. */
#define BT_TRY_OR_DONE(call)                                                                       \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != BATTEN_OK) goto done;                                                        \
    } while (0)

void bt_error_set(batten_error *err, batten_status status, const char *format, ...) BT_PRINTF(3, 4);
void bt_error_vset(batten_error *err, batten_status status, const char *format, va_list arguments)
    BT_PRINTF(3, 0);
/* Puts "<context>: " before the message. */
void bt_error_prefix(batten_error *err, const char *format, ...) BT_PRINTF(2, 3);

/* Fills `err`, which may be NULL, and yields `status`. A macro, so that analysers see the value. */
#define bt_fail(err, status, ...)                                                                  \
    (bt_error_set((err), (status), __VA_ARGS__), (batten_status)(status))
#define bt_corrupt(err, ...) bt_fail((err), BATTEN_CORRUPT, __VA_ARGS__)
#define bt_no_memory(err) bt_fail((err), BATTEN_NO_MEMORY, "out of memory")

/* Puts "<path>: " before the message, unless it is there already. */
void bt_error_name_file(batten_error *err, const char *path);

/* Passes `status` on, naming the file in a failure's message. */
static inline batten_status bt_in_file(batten_status status, const char *path, batten_error *err) {
    if (status != BATTEN_OK) bt_error_name_file(err, path);
    return status;
}

/* Copies a caller's options over the zeroed `known`. Fails if the caller, built against a later
 * header, set a member that this library lacks. */
batten_status bt_options_copy(void *known, size_t known_size, const void *given, batten_error *err);

#endif
