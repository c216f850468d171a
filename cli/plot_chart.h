/* What `plot` draws: one panel for each column, with one curve in it for each run.
 *
 * plot_runs.c reads the runs into a chart, and plot_terminal.c and plot_svg.c draw it. All text in
 * a chart has been escaped for a terminal. */
#ifndef CLI_PLOT_CHART_H
#define CLI_PLOT_CHART_H

#include "batten/trend.h"
#include "plot_axis.h"

typedef struct curve {
    size_t run;
    const batten_trend *trend;
} curve;

typedef struct panel {
    text title;
    curve *curves;
    size_t curve_count;
    range y;
} panel;

/* Starts as {0}, or with `x_title`, `x_kind` and `is_log` set. It borrows the trends. */
typedef struct chart {
    text *runs; /* Their names. */
    size_t run_count;
    panel *panels;
    size_t panel_count, curve_count;
    range x;
    text x_title;
    x_kind x_kind;
    bool is_log;
    bool has_not_finite;
} chart;

/* Takes `name` over. */
void chart_add_run(chart *to, text name);
/* Adds a curve for the latest run, in the panel of the trend's column. */
void chart_add_curve(chart *to, const batten_trend *trend);
void chart_free(chart *drawn);

/* Adds a few figures about a panel, as in "min 0.1  max 2.5", or why it is empty. */
void text_add_panel_summary(text *to, const chart *drawn, const panel *which);
/* Adds a run's latest value, if the chart has one panel for it to belong to, and several runs. */
void text_add_run_summary(text *to, const chart *drawn, size_t run);

/* A curve's points within one narrow strip of a panel. All are places along the axes. */
typedef struct strip {
    bool has_points, has_several, has_not_finite;
    double x, mean;
    batten_trend_point lowest, highest;
    /* What the curve's line passes through: the mean, and an extreme that is a spike. */
    batten_trend_point line[3];
    size_t line_count;
} strip;

/* Cuts the x axis into `count` strips, and gives those that are not empty, in order. `*found` is
 * their number. End them with free(). */
strip *curve_strips(const curve *which, const axis *x, const axis *y, int count, size_t *found);

/* Runs take the colors in turn. Each is legible on both white and black. */
enum { COLOR_COUNT = 10 };

/* Adds lines of at most `width` columns. There are at most `height` of them, unless the panels
 * would then be too low to read. */
void draw_for_terminal(text *to, const chart *drawn, int width, int height);
void draw_svg(text *to, const chart *drawn);
/* What every picture of draw_svg() starts with. */
extern const char svg_start[];

#endif
