#include "io/operation.h"

#include "base/interrupt.h"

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
    bt_error_set(err, status, "cannot %s: %s", action, cause ? cause : strerror(code));
    bt_error_prefix(err, "%s", path);
    if (err && status == BATTEN_IO) err->system_errno = code;
    return status;
}

static void end_filesystem(void *object) {
    batten_filesystem *filesystem = object;
    if (filesystem->release) filesystem->release(filesystem->context);
}

static uint64_t infer_capabilities(const batten_filesystem *table) {
    uint64_t flags = BATTEN_STORAGE_STATED;
    if (!table->rename) flags |= BATTEN_STORAGE_OBJECTS;
    if (table->read_many) flags |= BATTEN_STORAGE_IMMUTABLE | BATTEN_STORAGE_HIGH_LATENCY;
    return flags;
}

batten_status bt_filesystem_copy(const batten_filesystem *given, const batten_filesystem **out,
                                 batten_error *err) {
    *out = NULL;
    batten_filesystem table;
    BT_TRY(bt_options_copy(&table, sizeof table, given ? given : batten_local_filesystem(), err));
    table.struct_size = sizeof table;
    if (table.capabilities == 0) table.capabilities = infer_capabilities(&table);
    batten_filesystem *copy = bt_shared_new(sizeof *copy, end_filesystem);
    if (!copy) return bt_no_memory(err);
    *copy = table;
    if (copy->retain) copy->retain(copy->context);
    *out = copy;
    return BATTEN_OK;
}
