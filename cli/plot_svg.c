/* Drawing a chart as SVG. The picture has its own background, which follows the viewer's theme. */
#include <math.h>
#include <stdlib.h>

#include "plot_chart.h"

/* In pixels. */
enum {
    WIDTH = 880,
    MARGIN = 16,
    PANEL_GAP = 24,
    TITLE_HEIGHT = 30,
    X_AXIS_HEIGHT = 50,
    LINE_HEIGHT = 20,
    CHARACTER_WIDTH = 7, /* A generous mean, for the font's 12 pixels. */
    SAMPLE_WIDTH = 26,
    STRIP_WIDTH = 2,
    MARK_SPACING = 10
};
enum { MOST_DOTTED_POINTS = 30 };

static const char *const colors[COLOR_COUNT] = {"#2f7ed8", "#f08019", "#2ea44f", "#e0403f",
                                                "#9a63dc", "#14aab4", "#e462b0", "#b39210",
                                                "#858c95", "#a4643c"};
/* After all colors have been used, they come again with the next of these. */
static const char *const dashes[] = {"", "7 3", "2 3", "9 3 2 3"};

const char svg_start[] = "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"batten-plot\"";

static const char style_sheet[] =
    "<style>\n"
    "text{font:12px system-ui,Helvetica,Arial,sans-serif;fill:#59636e}\n"
    ".page{fill:#fff}.name{fill:#1f2328}.title{font-size:14px;font-weight:600}\n"
    ".grid{stroke:#e6e9ed}.axis{stroke:#8c959f}\n"
    ".curve{fill:none;stroke-width:1.6;stroke-linejoin:round;stroke-linecap:round}\n"
    ".spread{fill-opacity:.16;stroke-opacity:.4;stroke-width:.7;stroke-linejoin:round}\n"
    "@media (prefers-color-scheme:dark){text{fill:#9198a1}.page{fill:#0d1117}.name{fill:#e6edf3}"
    ".grid{stroke:#242a32}.axis{stroke:#656c76}}\n"
    "</style>\n";

typedef struct box {
    int left, top, width, height;
} box;

static double x_in(box area, double place) {
    return area.left + place * area.width;
}

static double y_in(box area, double place) {
    return area.top + (1 - place) * area.height;
}

/* Adds text that is escaped for a terminal, shortened to about `pixels`. Apart from markup, what
 * is left for XML to refuse is U+FFFE and U+FFFF. */
static void add_words(text *to, const char *words, int pixels) {
    text kept = {0};
    text_add(&kept, words);
    text_clip(&kept, pixels / CHARACTER_WIDTH);
    for (const char *next = string_of(&kept); *next; next++) {
        if (strchr("<>&\"'", *next)) {
            text_add(to, *next == '<'   ? "&lt;"
                         : *next == '>' ? "&gt;"
                         : *next == '&' ? "&amp;"
                         : *next == '"' ? "&quot;"
                                        : "&apos;");
        } else if (!strncmp(next, "\xEF\xBF\xBE", 3) || !strncmp(next, "\xEF\xBF\xBF", 3)) {
            next += 2;
            text_add(to, *next == '\xBE' ? "\\ufffe" : "\\uffff");
        } else {
            text_add_bytes(to, next, 1);
        }
    }
    text_free(&kept);
}

static void add_label(text *to, double x, double y, const char *anchor, const char *words,
                      int pixels) {
    text_format(to, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\">", x, y, anchor);
    add_words(to, words, pixels);
    text_add(to, "</text>\n");
}

static void add_rule(text *to, const char *class, double x1, double y1, double x2, double y2) {
    text_format(to, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", class,
                x1, y1, x2, y2);
}

/* Curves. */

static void add_stroke(text *to, size_t run) {
    const char *dash = dashes[run / COLOR_COUNT % COUNT_OF(dashes)];
    text_format(to, " stroke=\"%s\"", colors[run % COLOR_COUNT]);
    if (*dash) text_format(to, " stroke-dasharray=\"%s\"", dash);
}

static void add_point(text *to, box area, batten_trend_point place) {
    text_format(to, "%s%.1f,%.1f", to->data[to->size - 1] == '"' ? "" : " ", x_in(area, place.x),
                y_in(area, place.y));
}

/* These three take strips that follow each other with no gap. */

static void add_spread(text *to, box area, const strip *strips, size_t count, size_t run) {
    bool is_thinned = false;
    for (size_t i = 0; i < count; i++) is_thinned |= strips[i].has_several;
    if (!is_thinned) return;
    const char *color = colors[run % COLOR_COUNT];
    text_format(to, "<polygon class=\"spread\" fill=\"%s\" stroke=\"%s\" points=\"", color, color);
    for (size_t i = 0; i < count; i++) add_point(to, area, strips[i].highest);
    for (size_t i = count; i-- > 0;) add_point(to, area, strips[i].lowest);
    text_add(to, "\"/>\n");
}

static void add_line(text *to, box area, const strip *strips, size_t count, size_t run) {
    text_add(to, "<polyline class=\"curve\" fill=\"none\"");
    add_stroke(to, run);
    text_add(to, " points=\"");
    for (const strip *each = strips; each < strips + count; each++)
        for (size_t i = 0; i < each->line_count; i++) add_point(to, area, each->line[i]);
    text_add(to, "\"/>\n");
}

static void add_dots(text *to, box area, const strip *strips, size_t count, size_t run) {
    for (size_t i = 0; i < count; i++)
        text_format(to, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.4\" fill=\"%s\"/>\n",
                    x_in(area, strips[i].x), y_in(area, strips[i].mean), colors[run % COLOR_COUNT]);
}

static void add_crosses(text *to, box area, const strip *strips, size_t count, size_t run) {
    double next = 0;
    for (size_t i = 0; i < count; i++) {
        double x = x_in(area, strips[i].x);
        if (!strips[i].has_not_finite || x < next) continue;
        text_format(to, "<path class=\"curve\" stroke=\"%s\" d=\"M%.1f %dl5 5m0-5l-5 5\"/>\n",
                    colors[run % COLOR_COUNT], x - 2.5, area.top - 3);
        next = x + MARK_SPACING;
    }
}

/* Spreads go to `below`, so that none covers another run's line. */
static void add_curve(text *below, text *above, box area, const curve *which, const axis *x,
                      const axis *y) {
    size_t count;
    strip *strips = curve_strips(which, x, y, area.width / STRIP_WIDTH, &count);
    for (size_t start = 0, stop = 0; start < count; start = ++stop) {
        while (stop < count && strips[stop].has_points) stop++;
        size_t length = stop - start;
        add_spread(below, area, strips + start, length, which->run);
        if (length > 0) add_line(above, area, strips + start, length, which->run);
        if (length == 1 || count <= MOST_DOTTED_POINTS)
            add_dots(above, area, strips + start, length, which->run);
    }
    add_crosses(above, area, strips, count, which->run);
    free(strips);
}

/* Panels. */

static void add_title(text *to, const chart *drawn, const panel *which, box frame) {
    text summary = {0};
    text_add_panel_summary(&summary, drawn, which);
    text_format(to, "<text class=\"name title\" x=\"%d\" y=\"%d\">", frame.left, frame.top + 14);
    add_words(to, string_of(&which->title), frame.width * 5 / 6);
    text_add(to, "</text>\n");
    int columns = width_of(string_of(&which->title)) * 6 / 5 + (int)summary.size;
    if (columns * CHARACTER_WIDTH <= frame.width) {
        text_format(
            to, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\" xml:space=\"preserve\">%s</text>\n",
            frame.left + frame.width, frame.top + 14, string_of(&summary));
    }
    text_free(&summary);
}

static void add_axes(text *to, const chart *drawn, box area, const axis *x, const axis *y) {
    int right = area.left + area.width, bottom = area.top + area.height;
    for (const tick *each = y->ticks; each < y->ticks + y->tick_count; each++) {
        double at = floor(y_in(area, each->place)) + 0.5;
        add_rule(to, "grid", area.left, at, right, at);
        add_label(to, area.left - 8, at + 4, "end", each->label, WIDTH);
    }
    for (const tick *each = x->ticks; each < x->ticks + x->tick_count; each++) {
        double at = floor(x_in(area, each->place)) + 0.5;
        double last = right + MARGIN - (double)strlen(each->label) * CHARACTER_WIDTH / 2;
        add_rule(to, "grid", at, area.top, at, bottom);
        add_rule(to, "axis", at, bottom, at, bottom + 5);
        add_label(to, fmin(at, last), bottom + 19, "middle", each->label, WIDTH);
    }
    add_rule(to, "axis", area.left, bottom + 0.5, right, bottom + 0.5);
    text title = {0};
    text_add(&title, string_of(&drawn->x_title));
    text_add_axis_date(&title, x, drawn->x_kind);
    add_label(to, x_in(area, 0.5), bottom + 37, "middle", string_of(&title), area.width);
    text_free(&title);
}

static void add_panel(text *to, const chart *drawn, const panel *which, box frame) {
    box area = {.top = frame.top + TITLE_HEIGHT,
                .height = frame.height - TITLE_HEIGHT - X_AXIS_HEIGHT};
    axis y = vertical_axis(which->y, drawn->is_log, area.height / 16, false);
    int label_width = 4;
    for (size_t i = 0; i < y.tick_count; i++)
        label_width = LARGER(label_width, (int)strlen(y.ticks[i].label));
    area.left = frame.left + label_width * CHARACTER_WIDTH + 10;
    area.width = frame.left + frame.width - area.left;
    axis x = horizontal_axis(drawn->x, drawn->x_kind, area.width / CHARACTER_WIDTH * 4 / 5);
    add_title(to, drawn, which, frame);
    add_axes(to, drawn, area, &x, &y);
    text lines = {0};
    for (size_t i = 0; i < which->curve_count; i++)
        add_curve(to, &lines, area, &which->curves[i], &x, &y);
    text_add(to, string_of(&lines));
    text_free(&lines);
}

/* The whole. */

/* Moves `*entry` on to the place of the next one, which is `width` wide. */
static void next_entry(box *entry, int width) {
    entry->left += entry->width;
    entry->width = width;
    if (entry->left == MARGIN || entry->left + width <= WIDTH) return;
    entry->left = MARGIN;
    entry->top += LINE_HEIGHT;
}

/* Returns where it ends. */
static int add_legend(text *to, const chart *drawn, int top) {
    box entry = {MARGIN, top};
    for (size_t run = 0; run < drawn->run_count; run++) {
        const char *name = string_of(&drawn->runs[run]);
        text figure = {0};
        text_add_run_summary(&figure, drawn, run);
        next_entry(&entry,
                   SAMPLE_WIDTH + (width_of(name) + (int)figure.size) * CHARACTER_WIDTH + MARGIN);
        text_format(to, "<line x1=\"%d\" y1=\"%d\" x2=\"%d\" y2=\"%d\" stroke-width=\"3\"",
                    entry.left, entry.top + 6, entry.left + SAMPLE_WIDTH - 6, entry.top + 6);
        add_stroke(to, run);
        text_format(to, "/><text x=\"%d\" y=\"%d\"><tspan class=\"name\">",
                    entry.left + SAMPLE_WIDTH, entry.top + 10);
        add_words(to, name, WIDTH - 2 * MARGIN - SAMPLE_WIDTH);
        text_format(to, "</tspan>%s</text>\n", string_of(&figure));
        text_free(&figure);
    }
    if (drawn->has_not_finite) {
        const char *words = "× NaN or infinite";
        next_entry(&entry, width_of(words) * CHARACTER_WIDTH + MARGIN);
        add_label(to, entry.left, entry.top + 10, "start", words, WIDTH);
    }
    return entry.top + LINE_HEIGHT;
}

void draw_svg(text *to, const chart *drawn) {
    int count = (int)drawn->panel_count, across = SMALLER(count, 2);
    box frame = {.width = (WIDTH - 2 * MARGIN + PANEL_GAP) / across - PANEL_GAP,
                 .height = across == 1 ? 400 : 290};
    text body = {0};
    for (int i = 0; i < count; i++) {
        frame.left = MARGIN + i % across * (frame.width + PANEL_GAP);
        frame.top = MARGIN + i / across * frame.height;
        add_panel(&body, drawn, &drawn->panels[i], frame);
    }
    int height = add_legend(&body, drawn, frame.top + frame.height) + MARGIN / 2;
    text_format(to, "%s width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n%s", svg_start, WIDTH,
                height, WIDTH, height, style_sheet);
    text_format(to, "<rect class=\"page\" width=\"%d\" height=\"%d\" rx=\"6\" fill=\"#fff\"/>\n",
                WIDTH, height);
    text_add(to, string_of(&body));
    text_add(to, "</svg>\n");
    text_free(&body);
}
