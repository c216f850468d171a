/* The runs that `plot` draws: finding them, reading their trends, and making a chart of those. */
#ifndef CLI_PLOT_RUNS_H
#define CLI_PLOT_RUNS_H

#include "commands.h"
#include "plot_chart.h"

/* Starts with only `given` set. */
typedef struct run_list {
    const arguments *given;
    struct run *runs;
    size_t count;
} run_list;

/* Reads the latest snapshot of each run that has changed. Without --follow, a failure ends the
 * program. With it, a run that cannot be read keeps its curves, and has a note that says why. */
void runs_update(run_list *list);
/* The chart borrows from `list`, until the next update. */
chart runs_chart(const run_list *list);
/* Adds a line for each thing that the chart leaves out, such as a column that a run lacks. */
void text_add_run_notes(text *to, const run_list *list);
/* Whether no run has anything for one of the names in --columns. */
bool runs_lack_column(const run_list *list);
void runs_free(run_list *list);

#endif
