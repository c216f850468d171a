/* Growing text, measured in terminal columns. Running out of memory ends the program. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdarg.h>
#include <string.h>

#include "batten/base.h"

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* Zeroed items. End them with free(). */
void *allocate(size_t count, size_t size);
/* The list `items`, which only this function has grown, with a zeroed item after its `count`. */
void *with_one_more(void *items, size_t count, size_t size);

/* Starts as {0}. */
typedef struct text {
    char *data; /* With a NUL after it. */
    size_t size, capacity;
} text;

static inline batten_bytes bytes_of(const char *string) {
    return (batten_bytes){(const uint8_t *)string, strlen(string)};
}

static inline const char *string_of(const text *from) {
    return from->size > 0 ? from->data : "";
}

void text_add_bytes(text *to, const void *bytes, size_t size);
void text_add(text *to, const char *string);
void text_format(text *to, const char *format, ...) PRINTF_LIKE(2);
void text_format_list(text *to, const char *format, va_list values)
    __attribute__((format(printf, 2, 0)));
void text_repeat(text *to, const char *string, int count);
void text_cut(text *to, size_t size);
void text_free(text *to);

/* Adds any bytes such that a terminal shows them and obeys none: control characters, marks that
 * reorder text, and what is not UTF-8 become escapes. */
void text_add_escaped(text *to, batten_bytes bytes);
/* Adds a JSON string. A byte that is not UTF-8 becomes a lone surrogate, as in Python's paths. */
void text_add_json(text *to, batten_bytes bytes);

/* As in "1,024 rows", "1 row" and "3 batches". */
void text_add_count(text *to, int64_t count, const char *noun);
/* As in "1.5 MB". */
void text_add_size(text *to, int64_t bytes);

/* These two take text that is escaped already, and has no styles. */
int width_of(const char *string);
/* Shortens `to` to at most `width` columns, the last of them an ellipsis. */
void text_clip(text *to, int width);

#endif
