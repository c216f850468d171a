#include "io/operation.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/lock.h"

bool bt_may_retry(void) {
    return bt_check_interrupt(NULL) == BATTEN_OK;
}

static batten_status status_of(int code) {
    switch (code) {
    case ENOMEM: return BATTEN_NO_MEMORY;
    case ESTALE: return BATTEN_STALE;
    case EINTR: return BATTEN_INTERRUPTED;
    default: return BATTEN_IO;
    }
}

batten_status bt_operation_status(const batten_filesystem *filesystem, int code, const char *path,
                                  const char *action, batten_error *err) {
    if (code == 0) return BATTEN_OK;
    batten_status status = status_of(code);
    const char *cause =
        filesystem->last_message ? filesystem->last_message(filesystem->context) : NULL;
    bt_defer_forks(); /* strerror() locks the locale. */
    bt_error_set(err, status, "cannot %s: %s", action, cause ? cause : strerror(code));
    bt_allow_forks();
    bt_error_prefix(err, "%s", path);
    if (err && status == BATTEN_IO) err->system_errno = code;
    return status;
}
