#include "plot_chart.h"

#include <math.h>
#include <stdlib.h>

#include "preview.h"
#include "select.h"

static const range no_values = {INFINITY, -INFINITY};

static void widen(range *values, double low, double high) {
    *values = (range){fmin(values->low, low), fmax(values->high, high)};
}

/* Where a bin lies along x. One that has only NaNs and infinities does not record that. */
static double x_of_bin(const batten_trend *trend, size_t index) {
    const batten_trend_bin *bin = &trend->bins[index];
    if (bin->count > 0) return bin->first.x / 2 + bin->last.x / 2;
    double share = (double)index / (double)trend->bin_count;
    return trend->x_start * (1 - share) + trend->x_stop * share;
}

/* NaN if the trend ends with a value that is not finite, or has none. */
static double last_value(const batten_trend *trend) {
    for (size_t i = trend->bin_count; i-- > 0;) {
        if (trend->bins[i].count > 0) return trend->bins[i].last.y;
        if (trend->bins[i].not_finite > 0) break;
    }
    return NAN;
}

void chart_add_run(chart *to, text name) {
    if (to->run_count == 0) to->x = no_values;
    to->runs = with_one_more(to->runs, to->run_count, sizeof name);
    to->runs[to->run_count++] = name;
}

static panel *panel_of(chart *drawn, batten_field_path column) {
    text title = {0};
    text_add_path(&title, column);
    for (size_t i = 0; i < drawn->panel_count; i++) {
        if (strcmp(string_of(&drawn->panels[i].title), string_of(&title)) != 0) continue;
        text_free(&title);
        return &drawn->panels[i];
    }
    drawn->panels = with_one_more(drawn->panels, drawn->panel_count, sizeof(panel));
    drawn->panels[drawn->panel_count] = (panel){title, .y = no_values};
    return &drawn->panels[drawn->panel_count++];
}

void chart_add_curve(chart *to, const batten_trend *trend) {
    panel *own = panel_of(to, trend->path);
    own->curves = with_one_more(own->curves, own->curve_count, sizeof(curve));
    own->curves[own->curve_count++] = (curve){to->run_count - 1, trend};
    to->curve_count++;
    for (size_t i = 0; i < trend->bin_count; i++) {
        const batten_trend_bin *bin = &trend->bins[i];
        if (bin->not_finite > 0) {
            to->has_not_finite = true;
            widen(&to->x, x_of_bin(trend, i), x_of_bin(trend, i));
        }
        if (bin->count == 0) continue;
        widen(&to->x, bin->first.x, bin->last.x);
        widen(&own->y, bin->lowest.y, bin->highest.y);
    }
}

void chart_free(chart *drawn) {
    for (size_t i = 0; i < drawn->run_count; i++) text_free(&drawn->runs[i]);
    for (size_t i = 0; i < drawn->panel_count; i++) {
        text_free(&drawn->panels[i].title);
        free(drawn->panels[i].curves);
    }
    free(drawn->runs);
    free(drawn->panels);
    text_free(&drawn->x_title);
}

static void add_figure(text *to, const char *before, double value) {
    if (isnan(value)) return;
    text_add(to, before);
    text_add_rounded(to, value);
}

void text_add_panel_summary(text *to, const chart *drawn, const panel *which) {
    if (which->y.low > which->y.high) {
        text_add(to, which->curves->trend->text);
        return;
    }
    add_figure(to, "min ", which->y.low);
    add_figure(to, "  max ", which->y.high);
    if (drawn->run_count == 1) add_figure(to, "  last ", last_value(which->curves->trend));
}

void text_add_run_summary(text *to, const chart *drawn, size_t run) {
    if (drawn->panel_count != 1 || drawn->run_count == 1) return;
    for (size_t i = 0; i < drawn->panels->curve_count; i++) {
        const curve *each = &drawn->panels->curves[i];
        if (each->run == run) add_figure(to, " ", last_value(each->trend));
    }
}

/* Strips. */

static void merge_bin(batten_trend_bin *into, const batten_trend_bin *next) {
    int64_t not_finite = into->not_finite + next->not_finite;
    if (into->count == 0) {
        *into = *next;
    } else if (next->count > 0) {
        into->count += next->count;
        double weight = (double)next->count / (double)into->count;
        into->mean += next->mean * weight - into->mean * weight;
        into->last = next->last;
        if (next->lowest.y < into->lowest.y) into->lowest = next->lowest;
        if (next->highest.y > into->highest.y) into->highest = next->highest;
    }
    into->not_finite = not_finite;
}

static batten_trend_point place_of(batten_trend_point point, const axis *x, const axis *y) {
    return (batten_trend_point){axis_place(x, point.x), axis_place(y, point.y)};
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* An extreme is a spike if it is this far from its strip's mean: well beyond the curve's usual
 * noise, and far enough to see. */
static double spike_height(const strip *strips, size_t count) {
    double *spreads = allocate(count, sizeof *spreads);
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (strips[i].has_several) spreads[found++] = strips[i].highest.y - strips[i].lowest.y;
    qsort(spreads, found, sizeof *spreads, compare_doubles);
    double usual = found >= 8 ? spreads[found * 3 / 4] : 0;
    free(spreads);
    return fmax(2 * usual, 0.04);
}

static void add_to_line(strip *to, batten_trend_point point) {
    size_t at = to->line_count++;
    for (; at > 0 && to->line[at - 1].x > point.x; at--) to->line[at] = to->line[at - 1];
    to->line[at] = point;
}

static void trace_line(strip *strips, size_t count) {
    double height = spike_height(strips, count);
    for (strip *each = strips; each < strips + count; each++) {
        if (!each->has_points) continue;
        add_to_line(each, (batten_trend_point){each->x, each->mean});
        if (each->highest.y - each->mean > height) add_to_line(each, each->highest);
        if (each->mean - each->lowest.y > height) add_to_line(each, each->lowest);
    }
}

strip *curve_strips(const curve *which, const axis *x, const axis *y, int count, size_t *found) {
    const batten_trend *trend = which->trend;
    strip *strips = allocate(trend->bin_count, sizeof *strips);
    batten_trend_bin merged = {0};
    long current = -1;
    *found = 0;
    for (size_t i = 0; i < trend->bin_count; i++) {
        if (trend->bins[i].count == 0 && trend->bins[i].not_finite == 0) continue;
        double place = axis_place(x, x_of_bin(trend, i));
        if (lround(place * (count - 1)) != current) {
            current = lround(place * (count - 1));
            merged = (batten_trend_bin){0};
            ++*found;
        }
        merge_bin(&merged, &trend->bins[i]);
        strip *latest = &strips[*found - 1];
        *latest = (strip){merged.count > 0, merged.count > 1, merged.not_finite > 0, place};
        if (merged.count == 0) continue;
        latest->x = axis_place(x, merged.first.x / 2 + merged.last.x / 2);
        latest->mean = axis_place(y, merged.mean);
        latest->lowest = place_of(merged.lowest, x, y);
        latest->highest = place_of(merged.highest, x, y);
    }
    trace_line(strips, *found);
    return strips;
}
