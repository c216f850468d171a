#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_OPTIONS = 4096 };

const char *batten_version(void) {
    return BATTEN_VERSION;
}

void bt_error_set(batten_error *err, batten_status status, const char *format, ...) {
    if (!err) return;
    err->status = status;
    err->system_errno = 0;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
}

void bt_error_prefix(batten_error *err, const char *format, ...) {
    if (!err) return;
    char context[sizeof err->message / 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    /* The cause matters most, so a context that would push it out is cut instead. */
    size_t cause = strlen(err->message) + 1;
    if (cause + 2 >= sizeof err->message) return;
    size_t size = strnlen(context, sizeof err->message - cause - 2);
    memmove(err->message + size + 2, err->message, cause);
    memcpy(err->message, context, size);
    err->message[size] = ':';
    err->message[size + 1] = ' ';
}

void bt_error_name_file(batten_error *err, const char *path) {
    if (!err) return;
    size_t size = strlen(path);
    bool is_named = strncmp(err->message, path, size) == 0 &&
                    (err->message[size] == ':' || err->message[size] == '/');
    if (!is_named) bt_error_prefix(err, "%s", path);
}

batten_status bt_options_copy(void *known, size_t known_size, const void *given,
                              batten_error *err) {
    memset(known, 0, known_size);
    if (!given) return BATTEN_OK;
    size_t given_size = *(const size_t *)given;
    /* Besides 0, the usual mistakes are a pointer's size and a member left uninitialized. */
    if (given_size <= sizeof(void *) || given_size % sizeof(void *) != 0 ||
        given_size > LARGEST_OPTIONS) {
        return bt_fail(err, BATTEN_INVALID, "set `struct_size` to the size of the struct");
    }
    for (size_t i = known_size; i < given_size; i++) {
        if (((const uint8_t *)given)[i] != 0) {
            return bt_fail(err, BATTEN_UNSUPPORTED, "an option needs a later Batten than %s",
                           BATTEN_VERSION);
        }
    }
    memcpy(known, given, given_size < known_size ? given_size : known_size);
    return BATTEN_OK;
}
