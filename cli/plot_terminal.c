/* Drawing a chart in Braille patterns, which give each character two by four dots. */
#include <math.h>
#include <stdlib.h>

#include "console.h"
#include "plot_chart.h"

enum {
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    LEAST_PANEL_WIDTH = 38,
    PANEL_GAP = 2,
    FRAME_LINES = 3, /* A panel's title, its x axis, and that axis's labels. */
    LEAST_ROWS = 5,
    MOST_ROWS = 25,
    TAG_SPACING = 24,
    LEGEND_GAP = 3
};

/* Of the 256 that terminals have. */
static const int colors[COLOR_COUNT] = {32, 208, 34, 196, 135, 37, 205, 136, 244, 63};

/* Where things overlap, the later of these shows. */
typedef enum layer { NOTHING, SPREAD, LINE, TAG, NOT_FINITE } layer;

typedef struct cell {
    layer layer;
    uint8_t dots;
    size_t run;
} cell;

typedef struct canvas {
    cell *cells;
    int columns, rows;
} canvas;

typedef struct dot {
    int x, y;
} dot;

/* If color cannot tell the runs apart, each curve carries its run's tag. */
static bool needs_tags(const chart *drawn) {
    return drawn->run_count > (output_has_color() ? COLOR_COUNT : 1);
}

static char tag_of(size_t run) {
    static const char tags[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwyz";
    return tags[run % (sizeof tags - 1)];
}

static void add_colored(text *to, size_t run, bool is_faint, const char *string) {
    if (output_has_color()) {
        text_format(to, "\033[%s38;5;%dm%s\033[0m", is_faint ? "2;" : "", colors[run % COLOR_COUNT],
                    string);
    } else {
        text_add(to, string);
    }
}

/* Dots. */

static dot dot_at(const canvas *on, double x, double y) {
    return (dot){(int)lround(x * (on->columns * DOTS_ACROSS - 1)),
                 (int)lround((1 - y) * (on->rows - 1) * DOTS_DOWN + 1.5)};
}

static cell *cell_at(const canvas *on, dot where) {
    return &on->cells[where.y / DOTS_DOWN * on->columns + where.x / DOTS_ACROSS];
}

static void put_dot(canvas *on, dot where, layer kind, size_t run) {
    static const uint8_t bits[DOTS_ACROSS][DOTS_DOWN] = {{1, 2, 4, 64}, {8, 16, 32, 128}};
    cell *own = cell_at(on, where);
    if (own->layer > kind) return;
    *own = (cell){kind, own->layer == kind ? own->dots : 0, run};
    own->dots |= bits[where.x % DOTS_ACROSS][where.y % DOTS_DOWN];
}

static void draw_line(canvas *on, dot from, dot to, size_t run) {
    int steps = LARGER(abs(to.x - from.x), abs(to.y - from.y));
    for (int i = 0; i <= steps; i++) {
        double share = steps > 0 ? (double)i / steps : 0;
        dot between = {from.x + (int)lround(share * (to.x - from.x)),
                       from.y + (int)lround(share * (to.y - from.y))};
        put_dot(on, between, LINE, run);
    }
}

/* It is dotted, so that the line of the means stands out from it. */
static void draw_spread(canvas *on, const strip *points, size_t run) {
    dot top = dot_at(on, points->x, points->highest.y);
    dot bottom = dot_at(on, points->x, points->lowest.y);
    for (dot each = top; each.y <= bottom.y; each.y++) {
        if ((each.x + each.y) % 2 == 0 || each.y == top.y || each.y == bottom.y)
            put_dot(on, each, SPREAD, run);
    }
}

static void draw_strips(canvas *on, const strip *strips, size_t count, size_t run) {
    dot previous = {0};
    for (size_t i = 0; i < count; i++) {
        const strip *each = &strips[i];
        if (each->has_not_finite) put_dot(on, dot_at(on, each->x, 1), NOT_FINITE, run);
        if (each->has_several) draw_spread(on, each, run);
        for (size_t k = 0; k < each->line_count; k++) {
            dot next = dot_at(on, each->line[k].x, each->line[k].y);
            bool is_joined = k > 0 || (i > 0 && strips[i - 1].has_points);
            draw_line(on, is_joined ? previous : next, next, run);
            previous = next;
        }
    }
}

/* Goes from the right, where curves differ most. Each run starts elsewhere, to keep tags apart. */
static void draw_tags(canvas *on, const strip *strips, size_t count, size_t run) {
    int next = on->columns;
    for (size_t i = count; i-- > 0;) {
        dot where = dot_at(on, strips[i].x, strips[i].mean);
        int column = where.x / DOTS_ACROSS;
        if (!strips[i].has_points || column > next || cell_at(on, where)->layer >= TAG) continue;
        put_dot(on, where, TAG, run);
        next = column - TAG_SPACING + (next == on->columns ? (int)(run * 2 % 20) : 0);
    }
}

static void add_cell(text *to, cell shown) {
    char braille[] = {'\xE2', (char)(0xA0 | shown.dots >> 6), (char)(0x80 | (shown.dots & 63)), 0};
    char tag[] = {tag_of(shown.run), 0};
    if (shown.layer == NOTHING) {
        text_add(to, " ");
    } else {
        add_colored(to, shown.run, shown.layer == SPREAD,
                    shown.layer == NOT_FINITE ? "×"
                    : shown.layer == TAG      ? tag
                                              : braille);
    }
}

/* Panels. Each adds the same number of columns to each of its lines. */

typedef struct layout {
    int across;      /* Panels side by side. */
    int width, rows; /* Of a panel, and of its canvas. */
    int label_width; /* Of the y axes. */
    int canvas_width;
    axis x;
} layout;

/* Adds as much of `words` as fits in `*room` columns, takes that from the room, and empties it. */
static void add_within(text *to, text *words, style look, int *room) {
    if (*room > 0) {
        text_clip(words, *room);
        text_add_styled(to, look, string_of(words));
        *room -= width_of(string_of(words));
    }
    text_free(words);
}

static void add_title(text *line, const chart *drawn, const panel *which, int room) {
    text words = {0};
    text_add(&words, string_of(&which->title));
    add_within(line, &words, BOLD, &room);
    text_add(&words, "  ");
    text_add_panel_summary(&words, drawn, which);
    if (room > 8) add_within(line, &words, DIM, &room);
    text_free(&words);
    text_repeat(line, " ", room);
}

static void add_y_label(text *line, const axis *y, const layout *sizes, int row) {
    const char *label = NULL;
    for (size_t i = 0; i < y->tick_count; i++)
        if (lround((1 - y->ticks[i].place) * (sizes->rows - 1)) == row) label = y->ticks[i].label;
    if (label && (int)strlen(label) > sizes->label_width) label = NULL;
    text_format(line, "%*s ", sizes->label_width, label ? label : "");
    text_add_styled(line, DIM, label ? "┤" : "│");
}

static void add_x_axis(text *rule_line, text *label_line, const layout *sizes) {
    int margin = sizes->label_width + 2, ruled = 0, labelled = 0;
    text rule = {0};
    text_repeat(&rule, " ", margin - 1);
    text_add(&rule, "└");
    for (size_t i = 0; i < sizes->x.tick_count; i++) {
        const tick *each = &sizes->x.ticks[i];
        int column = (int)lround(each->place * (sizes->canvas_width * DOTS_ACROSS - 1)) / 2;
        int size = (int)strlen(each->label);
        int start = SMALLER(margin + column - size / 2, sizes->width - size);
        if (column < ruled || start < labelled + (labelled > 0)) continue;
        text_repeat(&rule, "─", column - ruled);
        text_add(&rule, "┬");
        ruled = column + 1;
        text_format(label_line, "%*s", start + size - labelled, each->label);
        labelled = start + size;
    }
    text_repeat(&rule, "─", sizes->canvas_width - ruled);
    text_add_styled(rule_line, DIM, string_of(&rule));
    text_repeat(label_line, " ", sizes->width - labelled);
    text_free(&rule);
}

static void add_panel(text *lines, const chart *drawn, const panel *which, const layout *sizes) {
    axis y = vertical_axis(which->y, drawn->is_log, sizes->rows, true);
    canvas on = {allocate((size_t)sizes->canvas_width * (size_t)sizes->rows, sizeof(cell)),
                 sizes->canvas_width, sizes->rows};
    for (size_t i = 0, count; i < which->curve_count; i++) {
        const curve *each = &which->curves[i];
        strip *strips = curve_strips(each, &sizes->x, &y, on.columns * DOTS_ACROSS, &count);
        draw_strips(&on, strips, count, each->run);
        if (needs_tags(drawn)) draw_tags(&on, strips, count, each->run);
        free(strips);
    }
    add_title(&lines[0], drawn, which, sizes->width);
    for (int row = 0; row < on.rows; row++) {
        add_y_label(&lines[1 + row], &y, sizes, row);
        for (int column = 0; column < on.columns; column++)
            add_cell(&lines[1 + row], on.cells[row * on.columns + column]);
    }
    add_x_axis(&lines[1 + on.rows], &lines[2 + on.rows], sizes);
    free(on.cells);
}

/* The whole. */

/* Ends a line, with no spaces before that. */
static void end_line(text *to) {
    while (to->size > 0 && to->data[to->size - 1] == ' ') to->size--;
    text_add(to, "\n");
}

/* Starts an entry of `size` columns, on a new line if it does not fit in the `*room` of this one.
 */
static void start_entry(text *to, int size, int width, int *room) {
    if (*room == width) return;
    if (size + LEGEND_GAP > *room) {
        end_line(to);
        *room = width;
    } else {
        text_repeat(to, " ", LEGEND_GAP);
        *room -= LEGEND_GAP;
    }
}

static void add_legend(text *to, const chart *drawn, int width) {
    int room = width;
    text name = {0}, figure = {0};
    for (size_t run = 0; run < drawn->run_count; run++) {
        char sample[16] = "━━ ";
        if (needs_tags(drawn)) memcpy(sample, (char[]){tag_of(run), ':', ' ', 0}, 4);
        text_add(&name, string_of(&drawn->runs[run]));
        text_add_run_summary(&figure, drawn, run);
        start_entry(to, 3 + width_of(string_of(&name)) + (int)figure.size, width, &room);
        add_colored(to, run, false, sample);
        room -= 3;
        add_within(to, &name, PLAIN, &room);
        add_within(to, &figure, DIM, &room);
    }
    if (drawn->has_not_finite) {
        text_add(&name, "× NaN or infinite");
        start_entry(to, width_of(name.data), width, &room);
        add_within(to, &name, DIM, &room);
    }
    end_line(to);
}

static int count_lines(const text *lines) {
    int count = 0;
    for (size_t i = 0; i < lines->size; i++) count += lines->data[i] == '\n';
    return count;
}

/* Takes the fewest panels side by side that leave each about five columns for a line, or fewer. */
static layout lay_out(const chart *drawn, int width, int height) {
    layout sizes = {0};
    int count = (int)drawn->panel_count;
    do {
        sizes.across++;
        sizes.width = (width + PANEL_GAP) / sizes.across - PANEL_GAP;
        sizes.rows = height / ((count + sizes.across - 1) / sizes.across) - FRAME_LINES;
    } while (sizes.across < count && sizes.rows * 10 < sizes.width &&
             (width + PANEL_GAP) / (sizes.across + 1) - PANEL_GAP >= LEAST_PANEL_WIDTH);
    sizes.rows = LARGER(SMALLER(sizes.rows, SMALLER(MOST_ROWS, sizes.width / 3)), LEAST_ROWS);
    for (int i = 0; i < count; i++) {
        axis y = vertical_axis(drawn->panels[i].y, drawn->is_log, sizes.rows, true);
        for (size_t k = 0; k < y.tick_count; k++)
            sizes.label_width = LARGER(sizes.label_width, (int)strlen(y.ticks[k].label));
    }
    sizes.label_width = SMALLER(sizes.label_width, sizes.width / 2);
    sizes.canvas_width = sizes.width - sizes.label_width - 2;
    sizes.x = horizontal_axis(drawn->x, drawn->x_kind, sizes.canvas_width);
    return sizes;
}

static void add_x_title(text *to, const chart *drawn, const axis *x, int width) {
    text title = {0};
    text_add(&title, string_of(&drawn->x_title));
    text_add_axis_date(&title, x, drawn->x_kind);
    text_repeat(to, " ", (width - width_of(string_of(&title))) / 2);
    add_within(to, &title, DIM, &width);
    end_line(to);
}

void draw_for_terminal(text *to, const chart *drawn, int width, int height) {
    text legend = {0}, lines[MOST_ROWS + FRAME_LINES] = {0};
    add_legend(&legend, drawn, width);
    layout sizes = lay_out(drawn, width, height - count_lines(&legend) - 1);
    for (size_t i = 0; i < drawn->panel_count; i++) {
        add_panel(lines, drawn, &drawn->panels[i], &sizes);
        bool ends_lines = (i + 1) % (size_t)sizes.across == 0 || i + 1 == drawn->panel_count;
        for (int k = 0; k < sizes.rows + FRAME_LINES; k++) {
            text_repeat(&lines[k], " ", PANEL_GAP);
            if (!ends_lines) continue;
            text_add(to, string_of(&lines[k]));
            end_line(to);
            text_free(&lines[k]);
        }
    }
    add_x_title(to, drawn, &sizes.x, width);
    text_add(to, string_of(&legend));
    text_free(&legend);
}
