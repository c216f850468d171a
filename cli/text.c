#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

static void *or_exit(void *memory) {
    if (memory) return memory;
    (void)fputs("batten: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size) {
    return or_exit(calloc(LARGER(count, 1), size));
}

void *with_one_more(void *items, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0;
    if (is_full) items = or_exit(realloc(items, LARGER(2 * count, 1) * size));
    memset((char *)items + count * size, 0, size);
    return items;
}

static char *make_room(text *to, size_t more) {
    if (to->size + more >= to->capacity) {
        to->capacity = 2 * (to->size + more) + 16;
        to->data = or_exit(realloc(to->data, to->capacity));
    }
    return to->data + to->size;
}

void text_cut(text *to, size_t size) {
    to->size = size;
    if (to->data) to->data[size] = '\0';
}

void text_add_bytes(text *to, const void *bytes, size_t size) {
    if (size == 0) return;
    memcpy(make_room(to, size), bytes, size);
    text_cut(to, to->size + size);
}

void text_add(text *to, const char *string) {
    text_add_bytes(to, string, strlen(string));
}

void text_format_list(text *to, const char *format, va_list values) {
    va_list again;
    va_copy(again, values);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (size <= 0) return;
    (void)vsnprintf(make_room(to, (size_t)size), (size_t)size + 1, format, values);
    to->size += (size_t)size;
}

void text_format(text *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    text_format_list(to, format, values);
    va_end(values);
}

void text_repeat(text *to, const char *string, int count) {
    while (count-- > 0) text_add(to, string);
}

void text_free(text *to) {
    free(to->data);
    *to = (text){0};
}

/* The size of the character that `bytes` start with, or 0 if they start with none. */
static size_t decode(batten_bytes bytes, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = bytes.data[0];
    *code = lead;
    if (lead < 0x80) return 1;
    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || size > bytes.size) return 0;
    *code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes.data[i] & 0xC0) != 0x80) return 0;
        *code = *code << 6 | (bytes.data[i] & 0x3FU);
    }
    bool is_surrogate = *code >= 0xD800 && *code < 0xE000;
    return *code >= least[size] && *code <= 0x10FFFF && !is_surrogate ? size : 0;
}

static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code < 0xA0) || code == 0x061C || code == 0x200E ||
           code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_with_escapes(text *to, batten_bytes bytes, bool as_json) {
    while (bytes.size > 0) {
        uint32_t code;
        size_t size = decode(bytes, &code);
        if (size == 0) {
            text_format(to, as_json ? "\\udc%02x" : "\\x%02x", bytes.data[0]);
            size = 1;
        } else if (code == '\n' || code == '\r' || code == '\t') {
            text_add(to, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
        } else if (is_control(code)) {
            text_format(to, as_json || code >= 0x80 ? "\\u%04x" : "\\x%02x", code);
        } else {
            if (as_json && (code == '"' || code == '\\')) text_add(to, "\\");
            text_add_bytes(to, bytes.data, size);
        }
        bytes = (batten_bytes){bytes.data + size, bytes.size - size};
    }
}

void text_add_escaped(text *to, batten_bytes bytes) {
    add_with_escapes(to, bytes, false);
}

void text_add_json(text *to, batten_bytes bytes) {
    text_add(to, "\"");
    add_with_escapes(to, bytes, true);
    text_add(to, "\"");
}

static void add_grouped(text *to, int64_t count) {
    if (count >= 1000) add_grouped(to, count / 1000);
    text_format(to, count >= 1000 ? ",%03lld" : "%lld", (long long)(count % 1000));
}

void text_add_count(text *to, int64_t count, const char *noun) {
    add_grouped(to, count);
    if (!*noun) return;
    text_format(to, " %s%s", noun, count == 1 ? "" : noun[strlen(noun) - 1] == 'h' ? "es" : "s");
}

void text_add_size(text *to, int64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.5; unit++) size /= 1000;
    text_format(to, "%.*f %s", unit > 0 && size < 99.95, size, units[unit]);
}

/* How many bytes of `string` fit in `*width` columns, which becomes the columns they take. */
static size_t fitting(const char *string, int *width) {
    batten_bytes rest = bytes_of(string);
    int used = 0;
    while (rest.size > 0) {
        uint32_t code;
        size_t size = decode(rest, &code);
        int columns = code < 0x300 ? 1 : wcwidth((wchar_t)code);
        if (columns < 0) columns = 1;
        if (size == 0 || columns > *width - used) break;
        used += columns;
        rest = (batten_bytes){rest.data + size, rest.size - size};
    }
    *width = used;
    return (size_t)((const char *)rest.data - string);
}

int width_of(const char *string) {
    int width = INT32_MAX;
    (void)fitting(string, &width);
    return width;
}

void text_clip(text *to, int width) {
    if (width_of(string_of(to)) <= width) return;
    int kept = LARGER(width - 1, 0);
    text_cut(to, fitting(string_of(to), &kept));
    text_add(to, "…");
}
