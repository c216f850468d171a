#include "console.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { PIPE_WIDTH = 1000, PROGRESS_DELAY_MS = 400, PROGRESS_STEP_MS = 100, BAR_WIDTH = 30 };

batten_error last_error;

int status_if_unread;

static bool is_terminal, is_colored;
static const char *output_name = "standard output";
static volatile sig_atomic_t stop_signal;
static int64_t next_progress_at;
static bool is_progress_shown;

int64_t now_milliseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_capable_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

/* Registered first, so that it runs after whatever else tidies up at exit. */
static void end_by_signal(void) {
    hide_progress();
    if (stop_signal) (void)raise(stop_signal);
}

void console_start(void) {
    (void)atexit(end_by_signal);
    /* Only wcwidth() depends on the locale, and the output is UTF-8 in all of them. */
    if (!setlocale(LC_CTYPE, "C.UTF-8") && !setlocale(LC_CTYPE, "UTF-8"))
        (void)setlocale(LC_CTYPE, "");
    (void)signal(SIGPIPE, SIG_IGN);
    const char *no_color = getenv("NO_COLOR");
    is_terminal = isatty(STDOUT_FILENO);
    is_colored = is_capable_terminal(STDOUT_FILENO) && !(no_color && *no_color);
    next_progress_at =
        is_capable_terminal(STDERR_FILENO) ? now_milliseconds() + PROGRESS_DELAY_MS : INT64_MAX;
}

static void on_signal(int number) {
    stop_signal = number;
}

void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN) continue;
        action = (struct sigaction){.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
        (void)sigaction(numbers[i], &action, NULL);
    }
}

bool was_interrupted(void) {
    return stop_signal != 0;
}

/* Output. */

bool output_is_terminal(void) {
    return is_terminal;
}

bool output_obeys_escapes(void) {
    return is_capable_terminal(STDOUT_FILENO);
}

bool output_has_color(void) {
    return is_colored;
}

void name_output(const char *name) {
    output_name = name;
    is_terminal = false;
}

static int size_in_environment(const char *name, int otherwise) {
    const char *setting = getenv(name);
    long size = setting ? strtol(setting, NULL, 10) : 0;
    return size > 0 ? (int)SMALLER(size, UINT16_MAX) : otherwise;
}

static int width_of_terminal(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
    return size_in_environment("COLUMNS", isatty(descriptor) ? 80 : PIPE_WIDTH);
}

int output_width(void) {
    return width_of_terminal(STDOUT_FILENO);
}

int output_height(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) return size.ws_row;
    return size_in_environment("LINES", 24);
}

static _Noreturn void output_failed(void) {
    if (errno == EPIPE || was_interrupted()) exit(status_if_unread);
    fail("%s: %s", output_name, strerror(errno));
}

void print_bytes(const void *bytes, size_t size) {
    if (is_terminal) hide_progress();
    if (was_interrupted()) exit(EXIT_FAILURE);
    if (size > 0 && fwrite(bytes, 1, size, stdout) != size) output_failed();
}

void print(const char *string) {
    print_bytes(string, strlen(string));
}

void print_line(text *line) {
    while (line->size > 0 && line->data[line->size - 1] == ' ') line->size--;
    text_add(line, "\n");
    print_bytes(line->data, line->size);
    text_cut(line, 0);
}

void flush_output(void) {
    if (fflush(stdout) != 0) output_failed();
}

void finish(int status) {
    if (status == EXIT_SUCCESS) flush_output();
    exit(status);
}

void finish_if_unread(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP))) exit(EXIT_SUCCESS);
}

void text_add_styled(text *to, style look, const char *string) {
    static const int codes[] = {0, 1, 2, 31, 32, 33, 36};
    if (is_colored && look != PLAIN && *string) {
        text_format(to, "\033[%dm%s\033[0m", codes[look], string);
    } else {
        text_add(to, string);
    }
}

/* Messages. */

static struct alias {
    const char *path, *name;
} *aliases;
static size_t alias_count;

void call_by_name(const char *path, const char *name) {
    aliases = with_one_more(aliases, alias_count, sizeof *aliases);
    aliases[alias_count++] = (struct alias){path, name};
}

void text_add_named(text *to, const char *message) {
    for (size_t i = 0; i < alias_count; i++) {
        const char *found = strstr(message, aliases[i].path);
        if (!found) continue;
        text_add_bytes(to, message, (size_t)(found - message));
        text_add(to, aliases[i].name);
        message = found + strlen(aliases[i].path);
    }
    text_add(to, message);
}

void text_add_message(text *to, const char *message) {
    text named = {0};
    text_add_named(&named, message);
    message = string_of(&named);
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof here) ? strlen(here) : 0;
    if (size > 1 && !strncmp(message, here, size) && message[size] == '/') message += size + 1;
    text_add_escaped(to, bytes_of(message));
    text_free(&named);
}

static __attribute__((format(printf, 1, 0))) void say(const char *format, va_list values) {
    text raw = {0}, line = {0};
    text_format_list(&raw, format, values);
    text_add_message(&line, string_of(&raw));
    hide_progress();
    (void)fflush(stdout);
    (void)fprintf(stderr, "batten: %s\n", string_of(&line));
    text_free(&raw);
    text_free(&line);
}

void note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
}

void note_success(const char *format, ...) {
    va_list values;
    va_start(values, format);
    if (isatty(STDERR_FILENO)) say(format, values);
    va_end(values);
}

void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    finish(EXIT_FAILURE);
}

void report_error(void) {
    if (last_error.status == BATTEN_INTERRUPTED) return;
    bool exists = last_error.status == BATTEN_IO && last_error.system_errno == EEXIST;
    bool needs_unit = strstr(last_error.message, "an INT96 timestamp") != NULL;
    note("%s%s", last_error.message,
         exists       ? "; --force replaces it"
         : needs_unit ? " (--int96)"
                      : "");
}

void fail_with_error(void) {
    report_error();
    finish(EXIT_FAILURE);
}

/* Progress. */

void show_progress(void *label, uint64_t done, uint64_t total) {
    if (now_milliseconds() < next_progress_at) return;
    next_progress_at = now_milliseconds() + PROGRESS_STEP_MS;
    text line = {0};
    text_format(&line, "%s ", (const char *)label);
    if (total > 0) {
        double share = (double)SMALLER(done, total) / (double)total;
        text_format(&line, "%3d%% ", (int)(100 * share));
        text_repeat(&line, "█", (int)(BAR_WIDTH * share));
        text_repeat(&line, "░", BAR_WIDTH - (int)(BAR_WIDTH * share));
    } else {
        text_add_size(&line, (int64_t)done);
    }
    text_clip(&line, width_of_terminal(STDERR_FILENO) - 1);
    (void)fprintf(stderr, "\r%s\033[K", line.data);
    is_progress_shown = true;
    text_free(&line);
}

void hide_progress(void) {
    if (is_progress_shown) (void)fputs("\r\033[K", stderr);
    is_progress_shown = false;
}
