/* The `plot` command. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "console.h"
#include "files.h"
#include "output.h"
#include "plot_runs.h"
#include "urls.h"

enum { LEAST_WIDTH = 20, MOST_WIDTH = 400, WIDTH_IN_PIPE = 100 };

static int plot_width(void) {
    int width = output_is_terminal() || getenv("COLUMNS") ? output_width() : WIDTH_IN_PIPE;
    return LARGER(SMALLER(width, MOST_WIDTH), LEAST_WIDTH);
}

/* Lends the first line of `*lines` through `line`, and moves past it. False if there is none. */
static bool take_line(const char **lines, text *line) {
    size_t size = strcspn(*lines, "\n");
    text_cut(line, 0);
    text_add_bytes(line, *lines, size);
    bool has_line = **lines != '\0';
    *lines += size + has_line;
    return has_line;
}

static void say_notes(const text *notes) {
    text line = {0};
    for (const char *rest = string_of(notes); take_line(&rest, &line);)
        note("%s", string_of(&line));
    text_free(&line);
}

/* SVG files. */

static bool is_earlier_plot(const char *path) {
    char start[128] = {0};
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    bool is_ours = fread(start, 1, sizeof start - 1, file) > 0 &&
                   strncmp(start, svg_start, strlen(svg_start)) == 0;
    (void)fclose(file);
    return is_ours;
}

static void check_target(const arguments *given, const char *path) {
    if (is_standard_stream(path)) {
        if (has_flag(given, FLAG_FOLLOW)) usage_error("with --follow, --output takes a file");
        return;
    }
    const char *ending = strrchr(path, '.');
    if (!ending || strcasecmp(ending, ".svg") != 0 || strstr(path, "://"))
        usage_error("--output takes a local file that ends in .svg, or -; not '%s'", path);
    if (access(path, F_OK) == 0 && !has_flag(given, FLAG_FORCE) && !is_earlier_plot(path))
        fail("%s exists, and is not a plot of Batten's; --force replaces it", path);
}

static void write_picture(const char *path, const text *picture) {
    bool is_file = path && !is_standard_stream(path);
    if (is_file) divert_output(path);
    print(string_of(picture));
    if (is_file) publish_output(true, false);
}

/* Following. */

/* Draws over the previous picture, so that the screen does not flicker. It changes no mode of the
 * terminal, so a signal can end the program at any time, and leaves the last picture in view. */
static void redraw_screen(const text *picture, bool is_first) {
    text screen = {0}, line = {0};
    int room = output_height() - 1;
    if (is_first) text_repeat(&screen, "\n", room); /* Scrolls away what the screen held. */
    text_add(&screen, "\033[H");
    for (const char *rest = string_of(picture); room-- > 0 && take_line(&rest, &line);) {
        if (room == 0 && *rest) {
            text_cut(&line, 0);
            text_add(&line, "… the window is too low for the rest");
            text_clip(&line, plot_width());
        }
        /* Erasing after a full line would take its last character, so it comes first. */
        text_format(&screen, "\033[K%s\n", string_of(&line));
    }
    text_add(&screen, "\033[J");
    print(string_of(&screen));
    text_free(&screen);
    text_free(&line);
}

/* Notes go below the chart, since a message on standard error would be drawn over. */
static void draw_screen(text *to, const chart *drawn, const text *notes) {
    enum { MOST_NOTES = 3 };
    text below = {0}, line = {0};
    int count = 0;
    for (const char *rest = string_of(notes); count < MOST_NOTES && take_line(&rest, &line);
         count++) {
        text_clip(&line, plot_width());
        text_add_styled(&below, YELLOW, string_of(&line));
        text_add(&below, "\n");
    }
    if (drawn->panel_count > 0)
        draw_for_terminal(to, drawn, plot_width(), output_height() - 1 - count);
    text_add(to, string_of(&below));
    text_free(&below);
    text_free(&line);
}

static void draw(text *to, const chart *drawn, const char *target) {
    if (drawn->panel_count == 0) return;
    if (target) {
        draw_svg(to, drawn);
    } else {
        draw_for_terminal(to, drawn, plot_width(), output_height() - 1);
    }
}

/* Replaces `*shown` with `*latest`, which it takes over. Returns whether they differed. */
static bool has_changed(text *shown, text *latest) {
    bool differs = strcmp(string_of(shown), string_of(latest)) != 0;
    text_free(shown);
    *shown = *latest;
    return differs;
}

/* Each look at a store is a request. Long runs are slow to read, and must not fill a core. */
static void pause_after(const arguments *given, int64_t milliseconds_spent) {
    enum { LOCAL_PAUSE_MS = 250, REMOTE_PAUSE_MS = 2000, LONGEST_PAUSE_MS = 60000 };
    int64_t pause = LARGER(LOCAL_PAUSE_MS, SMALLER(5 * milliseconds_spent, LONGEST_PAUSE_MS));
    for (size_t i = 0; i < given->operand_count; i++)
        if (filesystem_of(given->operands[i])) pause = LARGER(pause, REMOTE_PAUSE_MS);
    (void)poll(NULL, 0, (int)pause);
}

static _Noreturn void follow(run_list *runs, const char *target) {
    bool is_on_screen = !target && output_obeys_escapes();
    text picture = {0}, notes = {0};
    if (target) stop_at_signals(); /* A signal must not leave a temporary file behind. */
    while (!was_interrupted()) {
        int64_t start = now_milliseconds();
        runs_update(runs);
        chart drawn = runs_chart(runs);
        text new_picture = {0}, new_notes = {0};
        text_add_run_notes(&new_notes, runs);
        if (is_on_screen) draw_screen(&new_picture, &drawn, &new_notes);
        if (!is_on_screen) draw(&new_picture, &drawn, target);
        chart_free(&drawn);
        bool is_first = picture.size == 0;
        if (has_changed(&notes, &new_notes) && !is_on_screen) say_notes(&notes);
        if (has_changed(&picture, &new_picture) && picture.size > 0) {
            if (is_on_screen) redraw_screen(&picture, is_first);
            if (!is_on_screen) write_picture(target, &picture);
        }
        flush_output();
        finish_if_unread();
        pause_after(runs->given, now_milliseconds() - start);
    }
    finish(EXIT_SUCCESS);
}

int run_plot(const arguments *given) {
    const char *target = flag_text(given, FLAG_OUTPUT);
    if (!has_flag(given, FLAG_COLUMNS)) usage_error("name the columns to draw, as in -c loss");
    if (target) check_target(given, target);
    run_list runs = {given};
    if (has_flag(given, FLAG_FOLLOW)) {
        for (size_t i = 0; i < given->operand_count; i++)
            if (is_standard_stream(given->operands[i])) usage_error("--follow takes no pipe");
        follow(&runs, target);
    }
    runs_update(&runs);
    chart drawn = runs_chart(&runs);
    text notes = {0}, picture = {0};
    text_add_run_notes(&notes, &runs);
    bool is_drawn = drawn.panel_count > 0 && !runs_lack_column(&runs);
    if (is_drawn) {
        draw(&picture, &drawn, target);
        write_picture(target, &picture);
    }
    say_notes(&notes);
    text_free(&notes);
    text_free(&picture);
    chart_free(&drawn);
    runs_free(&runs);
    return is_drawn ? EXIT_SUCCESS : EXIT_FAILURE;
}
