/* Standard output, messages, the progress bar, signals, and ending the program. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "text.h"

enum { EXIT_USAGE = 2 };

void console_start(void);
/* Flushes the output and exits; by the signal, if one asked the program to stop. */
_Noreturn void finish(int status);

/* From now on SIGINT, SIGTERM and SIGHUP only ask the program to stop, so that it can tidy up. A
 * second one ends it at once. */
void catch_signals(void);
bool was_interrupted(void);

/* Output. A reader that has gone ends the program quietly; any other failure is reported. */

/* The exit status of that quiet end. */
extern int status_if_unread;

bool output_is_terminal(void);
/* Whether it is a terminal that can move its cursor; and whether that may show colors too. */
bool output_obeys_escapes(void);
bool output_has_color(void);
/* Says that the output now goes to a file of this name. */
void name_output(const char *name);
/* The columns to fit, which have no useful limit in a pipe unless COLUMNS sets one. */
int output_width(void);
/* The lines of the terminal, or else LINES, or else 24. */
int output_height(void);
void print_bytes(const void *bytes, size_t size);
void print(const char *string);
/* Prints the text and a newline, with no spaces before that, and empties it. */
void print_line(text *line);
void flush_output(void);
/* Ends the program quietly if nothing reads its output any more. */
void finish_if_unread(void);

typedef enum style { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN } style;

/* Adds `string` in a style, unless the output is no terminal or NO_COLOR is set. */
void text_add_styled(text *to, style look, const char *string);

/* Messages. They go to standard error, escaped. */

void note(const char *format, ...) PRINTF_LIKE(1);
/* Says what was done, if standard error is a terminal. */
void note_success(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);

/* Pass `&last_error` to the library. */
extern batten_error last_error;
/* Says what `last_error` holds, and what the user can do about it. */
void report_error(void);
_Noreturn void fail_with_error(void);

static inline void check(batten_status status) {
    if (status != BATTEN_OK) fail_with_error();
}

/* Has messages call the temporary file at `path` by the name of what it holds. Both are kept. */
void call_by_name(const char *path, const char *name);
/* Adds text, with such paths replaced. */
void text_add_named(text *to, const char *message);
/* The same, escaped, and without the working directory before the path that starts it. */
void text_add_message(text *to, const char *message);

/* The library's progress callback; `label` is a string. The bar shows on standard error, if that
 * is a terminal, once the work has taken a moment. With a `total` of 0, `done` counts bytes. */
void show_progress(void *label, uint64_t done, uint64_t total);
void hide_progress(void);

int64_t now_milliseconds(void);

#endif
