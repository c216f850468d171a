#include "plot_axis.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, LABEL_GAP = 4 };

/* Differences are taken of halves throughout, so that they stay finite. */
static double half_width(range values) {
    return values.high / 2 - values.low / 2;
}

static double place_in(range ends, double value) {
    return fmin(fmax((value / 2 - ends.low / 2) / half_width(ends), 0), 1);
}

double axis_place(const axis *along, double value) {
    return place_in(along->ends, along->is_log ? log10(value) : value);
}

static range finite_range(double low, double high) {
    return (range){fmax(low, -DBL_MAX), fmin(high, DBL_MAX)};
}

/* Widens a range that is empty, a single value, or too narrow for doubles to divide. A single value
 * gets `margin` on each side. */
static range with_room(range values, double margin) {
    if (values.low > values.high) return (range){0, 1};
    double least = fmax(fmax(fabs(values.low), fabs(values.high)) * 1e-13, 1e-300);
    if (half_width(values) >= least) return values;
    if (values.low == values.high) least = fmax(least, margin);
    return finite_range(values.low - least, values.high + least);
}

/* The first of 1, 2, 5, 10, 20 and so on, at any power of ten, that is above `size`. */
static double round_above(double size) {
    double power = pow(10, floor(log10(size)));
    size *= 1 + 1e-9;
    return power * (size < power ? 1 : size < 2 * power ? 2 : size < 5 * power ? 5 : 10);
}

static tick *add_tick(axis *to, double value) {
    tick *added = &to->ticks[to->tick_count++];
    added->place = axis_place(to, value);
    return added;
}

/* Labels. Each shows the digits that tell ticks `step` apart. */

typedef void labeller(tick *to, double value, double step, range ends);

static int decimals_of(double step) {
    return (int)fmax(-floor(log10(step) + 1e-9), 0);
}

static void label_number(tick *to, double value, double step, range ends) {
    double largest = fmax(fabs(ends.low), fabs(ends.high));
    if (value != 0 && (largest >= 1e7 || largest < 1e-4)) {
        int digits = (int)fmin(floor(log10(fabs(value)) + 1e-9) - floor(log10(step) + 1e-9), 16);
        (void)snprintf(to->label, sizeof to->label, "%.*e", LARGER(digits, 0), value);
    } else {
        (void)snprintf(to->label, sizeof to->label, "%.*f", value == 0 ? 0 : decimals_of(step),
                       value);
    }
}

/* As in 250k and 1.5M. */
static void label_count(tick *to, double value, double step, range ends) {
    double size = fabs(value), unit = size >= 1e9 ? 1e9 : size >= 1e6 ? 1e6 : 1e3;
    if (size >= 1e15) {
        label_number(to, value, step, ends);
    } else if (size < 1e3 || step < unit / 100 || ends.high < 1e4 || size >= 1e12) {
        (void)snprintf(to->label, sizeof to->label, "%.0f", value);
    } else {
        (void)snprintf(to->label, sizeof to->label, "%g%s", value / unit,
                       unit == 1e9   ? "G"
                       : unit == 1e6 ? "M"
                                     : "k");
    }
}

static size_t format_time(char *to, size_t size, const char *format, double seconds) {
    struct tm parts;
    return gmtime_r(&(time_t){(time_t)floor(seconds)}, &parts) ? strftime(to, size, format, &parts)
                                                               : 0;
}

static void label_clock(tick *to, double value, double step, range ends) {
    (void)ends;
    int decimals = SMALLER(decimals_of(step), 9);
    double second = floor(value + step / 1e3), fraction = fabs(value - second);
    size_t size = format_time(to->label, sizeof to->label, step < MINUTE ? "%T" : "%R", second);
    if (decimals > 0)
        (void)snprintf(to->label + size, sizeof to->label - size, ".%0*.0f", decimals,
                       fraction * pow(10, decimals));
}

static void label_timestamp(tick *to, double value, double step, range ends) {
    if (step >= DAY || (step >= MINUTE && fmod(value, DAY) == 0)) {
        (void)format_time(to->label, sizeof to->label, step >= DAY ? "%F" : "%b %d", value);
    } else {
        label_clock(to, value, step, ends);
    }
}

/* Beyond this, timestamps are shown as numbers of seconds. */
static bool has_calendar(range seconds) {
    return fabs(seconds.low) < 1e14 && fabs(seconds.high) < 1e14;
}

void text_add_axis_date(text *to, const axis *along, x_kind kind) {
    char date[32];
    if (kind == X_TIMESTAMP && has_calendar(along->ends) && along->tick_count > 0 &&
        !strchr(along->ticks->label, '-') && format_time(date, sizeof date, "%F", along->ends.low))
        text_format(to, ", from %s", date);
}

/* Puts a tick at each multiple of `step` within `values`. */
static void set_ticks(axis *to, range values, double step, labeller *label) {
    double first = ceil(values.low / step - 1e-9), last = floor(values.high / step + 1e-9);
    for (to->tick_count = 0; to->tick_count < MOST_TICKS;) {
        double multiple = first + (double)to->tick_count;
        if (multiple > last) return;
        label(add_tick(to, multiple * step), multiple * step, step, values);
    }
}

/* The horizontal axis. */

static double time_step_above(double seconds) {
    static const int steps[] = {1,           2,           5,          10,         15,
                                30,          MINUTE,      2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
                                15 * MINUTE, 30 * MINUTE, HOUR,       2 * HOUR,   3 * HOUR,
                                6 * HOUR,    12 * HOUR,   DAY};
    if (seconds < 0.5) return round_above(seconds);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] > seconds) return steps[i];
    return DAY * round_above(seconds / DAY);
}

static bool labels_fit(const axis *along, double step, int width) {
    double room = width * (step / 2 / half_width(along->ends));
    for (size_t i = 0; i < along->tick_count; i++)
        if ((double)strlen(along->ticks[i].label) + LABEL_GAP > room) return false;
    return true;
}

axis horizontal_axis(range values, x_kind kind, int width) {
    static labeller *const labellers[] = {label_number, label_count, label_timestamp,
                                          label_timestamp, label_clock};
    range span = with_room(values, 1);
    axis made = {span};
    if (kind >= X_TIMESTAMP && !has_calendar(made.ends)) kind = X_NUMBER;
    double step = fmax(half_width(made.ends) / 6, kind == X_DATE           ? DAY / 2.0
                                                  : kind == X_WHOLE_NUMBER ? 0.5
                                                                           : 0);
    for (;;) {
        step = kind >= X_TIMESTAMP ? time_step_above(step) : round_above(step);
        axis sparser = made;
        /* A run of 10,000 steps ends at step 9,999, and should still get its last tick. */
        double next_tick = ceil(span.high / step) * step;
        sparser.ends.high = next_tick - span.high < half_width(span) / 50 ? next_tick : span.high;
        if (isfinite(step)) set_ticks(&sparser, sparser.ends, step, labellers[kind]);
        if (sparser.tick_count == 0) return made;
        made = sparser;
        if (made.tick_count == 1 || !isfinite(step) || labels_fit(&made, step, width)) return made;
    }
}

/* The vertical axis. */

/* Both ends are ticks. */
static axis linear_axis(range values, int rows) {
    double step = round_above(half_width(values) / fmax(rows / 3.5, 1));
    axis made = {finite_range(floor(values.low / step + 1e-9) * step,
                              ceil(values.high / step - 1e-9) * step)};
    set_ticks(&made, made.ends, step, label_number);
    return made;
}

/* Tries round steps at up to six lines each, and takes the one that wastes the least room. */
static axis linear_text_axis(range values, int rows) {
    axis made = {values};
    double best_step = 0, best_unit = INFINITY;
    double step = half_width(values) / rows;
    int fewest_lines = rows < 8 ? 1 : LARGER(2, rows / 9);
    for (int tried = 0; tried < 6; tried++) {
        step = round_above(step);
        for (int lines = SMALLER(6, LARGER(rows / 2, 2)); lines >= fewest_lines; lines--) {
            double unit = step / lines, low = floor(values.low / unit + 1e-9) * unit;
            double high = low + (rows - 1) * unit;
            if (!isfinite(high) || high < values.high - unit * 1e-9 || unit >= best_unit) continue;
            bool has_three_ticks = floor(high / step + 1e-9) - ceil(low / step - 1e-9) >= 2;
            if (!has_three_ticks && lines > 2) continue;
            made.ends = (range){low, high};
            best_step = step;
            best_unit = unit;
        }
    }
    set_ticks(&made, made.ends, best_step > 0 ? best_step : round_above(half_width(values) / 3),
              label_number);
    return made;
}

/* Puts ticks at `digits` times every `stride`th power of ten. */
static void set_log_ticks(axis *to, const char *digits, int stride) {
    to->tick_count = 0;
    for (int power = (int)floor(to->ends.low); power <= to->ends.high; power++) {
        for (const char *digit = digits; *digit && power % stride == 0; digit++) {
            double value = (*digit - '0') * pow(10, power), place = log10(*digit - '0') + power;
            bool is_within = place >= to->ends.low && place <= to->ends.high;
            if (!is_within || isinf(value) || to->tick_count == MOST_TICKS) continue;
            tick *added = add_tick(to, value);
            (void)snprintf(added->label, sizeof added->label, "%g", value);
        }
    }
}

static axis log_axis(range values, int rows) {
    axis made = {with_room((range){log10(values.low), log10(values.high)}, 0.5), true};
    double decades = made.ends.high - made.ends.low, lines = rows / decades;
    if (decades >= 1) {
        set_log_ticks(&made,
                      lines >= 7     ? "125"
                      : lines >= 4.5 ? "13"
                                     : "1",
                      (int)ceil(fmax(2 / lines, decades / 10)));
    } else {
        /* So narrow a range has too few such values, and is nearly linear. */
        range shown = finite_range(pow(10, made.ends.low), pow(10, made.ends.high));
        shown = with_room(shown, 0);
        set_ticks(&made, shown, round_above(half_width(shown) / 3.5), label_number);
    }
    return made;
}

axis vertical_axis(range values, bool is_log, int rows, bool is_text) {
    if (values.low > values.high) return (axis){{0, 1}};
    if (is_log) return log_axis(values, rows);
    values = with_room(values, values.low == 0 ? 1 : fabs(values.low) / 10);
    return is_text ? linear_text_axis(values, rows) : linear_axis(values, rows);
}
