/* The axes of a plot: their ranges, and ticks at round values. */
#ifndef CLI_PLOT_AXIS_H
#define CLI_PLOT_AXIS_H

#include "text.h"

/* What the numbers along x mean. Times count seconds, from 1970 or from midnight. */
typedef enum x_kind { X_NUMBER, X_WHOLE_NUMBER, X_TIMESTAMP, X_DATE, X_TIME_OF_DAY } x_kind;

typedef struct range {
    double low, high; /* Empty while `low` is above `high`. */
} range;

typedef struct tick {
    double place; /* As axis_place() gives it. */
    char label[32];
} tick;

enum { MOST_TICKS = 24 };

typedef struct axis {
    range ends; /* Their logarithms, on a logarithmic axis. */
    bool is_log;
    tick ticks[MOST_TICKS];
    size_t tick_count;
} axis;

/* An axis that spans `values`, and has room for `width` characters of labels. */
axis horizontal_axis(range values, x_kind kind, int width);
/* An axis that covers `values`, and is as high as `rows` lines of text. `is_text` says that labels
 * can only go in the middle of those lines, the first and last of which are then its ends. */
axis vertical_axis(range values, bool is_log, int rows, bool is_text);

/* From 0 at the low end to 1 at the high one. */
double axis_place(const axis *along, double value);

/* Adds the date that labels leave out because they show times within it, if they do. */
void text_add_axis_date(text *to, const axis *along, x_kind kind);

#endif
