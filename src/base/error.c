#include "base/error.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

enum { LARGEST_OPTIONS = 4096, CONTEXT_ROOM = sizeof((batten_error *)0)->message / 2 };

const char *batten_version(void) {
    return BATTEN_VERSION;
}

/* Copies `text` into `room` bytes. If it is too long, a name in it is, so the cut falls inside: the
 * start says where, and the end says why. */
static void copy_to_fit(char *out, size_t room, const char *text) {
    static const char gap[] = "...";
    size_t size = strlen(text);
    if (size < room) {
        memcpy(out, text, size + 1);
        return;
    }
    size_t head = room / 4, tail = size - (room - sizeof gap - head);
    for (int i = 0; i < 3; i++) {
        head -= bt_utf8_is_continuation((uint8_t)text[head]);
        tail += bt_utf8_is_continuation((uint8_t)text[tail]);
    }
    (void)snprintf(out, room, "%.*s%s%s", (int)head, text, gap, text + tail);
}

BT_PRINTF(3, 0)
static void format_to_fit(char *out, size_t room, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(out, room, format, arguments);
    /* Without memory for the whole text, its start will do. */
    char *whole = size >= (int)room ? bt_alloc((size_t)size + 1) : NULL;
    if (whole) {
        (void)vsnprintf(whole, (size_t)size + 1, format, again);
        copy_to_fit(out, room, whole);
        bt_free(whole);
    }
    va_end(again);
}

void bt_error_vset(batten_error *err, batten_status status, const char *format, va_list arguments) {
    if (!err) return;
    err->status = status;
    err->system_errno = 0;
    format_to_fit(err->message, sizeof err->message, format, arguments);
}

void bt_error_set(batten_error *err, batten_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bt_error_vset(err, status, format, arguments);
    va_end(arguments);
}

void bt_error_prefix(batten_error *err, const char *format, ...) {
    if (!err) return;
    char joined[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    format_to_fit(joined, CONTEXT_ROOM, format, arguments);
    va_end(arguments);

    size_t size = strlen(joined);
    joined[size++] = ':';
    joined[size++] = ' ';
    copy_to_fit(joined + size, sizeof joined - size, err->message);
    memcpy(err->message, joined, strlen(joined) + 1);
}

static bool starts_with_path(const char *message, const char *path) {
    size_t size = strlen(path);
    return strncmp(message, path, size) == 0 && (message[size] == ':' || message[size] == '/');
}

void bt_error_name_file(batten_error *err, const char *path) {
    if (!err || starts_with_path(err->message, path)) return;
    char shown[CONTEXT_ROOM];
    copy_to_fit(shown, sizeof shown, path);
    if (!starts_with_path(err->message, shown)) bt_error_prefix(err, "%s", shown);
}

batten_status bt_options_copy(void *known, size_t known_size, const void *given,
                              batten_error *err) {
    memset(known, 0, known_size);
    if (!given) return BATTEN_OK;
    size_t given_size = *(const size_t *)given;
    /* Catch the usual mistakes: 0, the size of a pointer to the struct, and an uninitialized
     * member. */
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
