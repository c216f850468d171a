/* Calling an operation of a filesystem, and wording its failure. */
#ifndef BT_IO_OPERATION_H
#define BT_IO_OPERATION_H

#include <errno.h>

#include "base/error.h"
#include "batten/filesystem.h"

/* Sets `code` to the operation's result, retrying EINTR for as long as nobody asks to stop. */
#define BT_OPERATE(code, filesystem, operation, ...)                                               \
    do {                                                                                           \
        (code) = (filesystem)->operation                                                           \
                     ? (filesystem)->operation((filesystem)->context, __VA_ARGS__)                 \
                     : ENOTSUP;                                                                    \
    } while ((code) == EINTR && bt_may_retry())

bool bt_may_retry(void);

/* BATTEN_OK for a `code` of 0, and else "<path>: cannot <action>: <cause>". */
batten_status bt_operation_status(const batten_filesystem *filesystem, int code, const char *path,
                                  const char *action, batten_error *err);

#endif
