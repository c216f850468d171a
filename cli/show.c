/* The commands that print rows: `cat`, `head` and `tail`. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "files.h"
#include "grid.h"
#include "output.h"
#include "select.h"
#include "urls.h"

enum { DEFAULT_COUNT = 10, FIRST_WINDOW_ROWS = 4096, MOST_WINDOW_ROWS = 1 << 20 };

/* Each step ends with a look for new rows, which on a store is a request. */
static double follow_step_seconds(const char *path) {
    return filesystem_of(path) ? 2 : 0.25;
}

typedef struct showing {
    batten_dataset *dataset;
    selection chosen;
    bool is_table;
    grid *table; /* Made once the selection's schema is known. */
} showing;

static bool wants_table(const arguments *given) {
    if (has_flag(given, FLAG_TABLE) && has_flag(given, FLAG_JSON))
        usage_error("give --json or --table, not both");
    return has_flag(given, FLAG_TABLE) || (output_is_terminal() && !has_flag(given, FLAG_JSON));
}

static void start_showing(const arguments *given, batten_dataset *dataset, showing *out) {
    *out = (showing){.dataset = dataset, .is_table = wants_table(given)};
    select_from(given, dataset, &out->chosen);
}

static int end_showing(showing *shown) {
    grid_end(shown->table);
    selection_end(&shown->chosen);
    batten_dataset_release(shown->dataset);
    return EXIT_SUCCESS;
}

static void show_rows(showing *shown, const batten_table *rows, int64_t start, int64_t stop,
                      int64_t first_number) {
    if (shown->table) {
        grid_print(shown->table, rows, start, stop, first_number);
    } else {
        print_json_rows(rows, start, stop);
    }
}

/* A bar would get in the way of whatever reads a pipe and prints to the same terminal. */
static bool output_is_file(void) {
    struct stat info;
    return fstat(STDOUT_FILENO, &info) == 0 && S_ISREG(info.st_mode);
}

/* Shows at most `limit` of the selected rows, after the first `skip`. */
static void show_selected(showing *shown, int64_t skip, int64_t limit) {
    batten_index *range = &shown->chosen.rows;
    bool is_filtered = shown->chosen.filter != NULL;
    if (!is_filtered && range->stop - range->start > limit) range->stop = range->start + limit;
    batten_scanner *scanner;
    check(batten_dataset_scan(shown->dataset, &shown->chosen.wanted, &scanner, &last_error));
    /* A filter does not say which rows passed it. */
    if (shown->is_table)
        shown->table =
            grid_new(batten_scanner_schema(scanner), is_filtered ? -1 : LARGER(range->stop - 1, 0));
    bool has_progress = !is_filtered && output_is_file();
    for (int64_t done = 0; done < limit;) {
        batten_table *rows;
        check(batten_scanner_next(scanner, &rows, &last_error));
        if (!rows) break;
        int64_t start = SMALLER(skip, batten_table_num_rows(rows));
        int64_t count = SMALLER(batten_table_num_rows(rows) - start, limit - done);
        show_rows(shown, rows, start, start + count, range->start + done);
        batten_table_release(rows);
        skip -= start;
        done += count;
        if (has_progress)
            show_progress("printing", (uint64_t)done, (uint64_t)(range->stop - range->start));
    }
    batten_scanner_close(scanner);
}

static int show_first(const arguments *given, int64_t limit) {
    showing shown;
    start_showing(given, open_operands(given), &shown);
    show_selected(&shown, 0, limit);
    return end_showing(&shown);
}

int run_cat(const arguments *given) {
    return show_first(given, INT64_MAX);
}

int run_head(const arguments *given) {
    return show_first(given, flag_number(given, FLAG_COUNT, 0, INT64_MAX, DEFAULT_COUNT));
}

static int64_t count_passing(const showing *shown, batten_index range) {
    static const batten_field_path no_columns[1];
    batten_selection wanted = {sizeof wanted, no_columns, 0, shown->chosen.filter, &range};
    batten_scanner *scanner;
    check(batten_dataset_scan(shown->dataset, &wanted, &scanner, &last_error));
    int64_t count = 0;
    for (;;) {
        batten_table *rows;
        check(batten_scanner_next(scanner, &rows, &last_error));
        if (!rows) break;
        count += batten_table_num_rows(rows);
        batten_table_release(rows);
    }
    batten_scanner_close(scanner);
    return count;
}

/* Looks back from the end, in growing steps, until enough rows have passed the filter. */
static void show_last(showing *shown, int64_t limit) {
    batten_index *range = &shown->chosen.rows;
    int64_t start = range->stop, found = 0;
    if (!shown->chosen.filter) start -= found = SMALLER(limit, range->stop - range->start);
    for (int64_t step = FIRST_WINDOW_ROWS; found < limit && start > range->start;
         step = SMALLER(4 * step, MOST_WINDOW_ROWS)) {
        batten_index window = {LARGER(start - step, range->start), start, 1};
        found += count_passing(shown, window);
        start = window.start;
    }
    range->start = start;
    show_selected(shown, LARGER(found - limit, 0), limit);
}

/* Following. */

/* Widening may have changed the schema, so the selection is applied to each arrival by itself. */
static void show_arrival(showing *shown, batten_array *arrival, int64_t first_number) {
    batten_table *rows;
    check(batten_table_new(batten_array_schema(arrival), &arrival, 1, &rows, &last_error));
    if (shown->chosen.filter) {
        batten_selection wanted = shown->chosen.wanted;
        wanted.rows = NULL;
        batten_dataset *dataset;
        check(batten_dataset_from_table(rows, &dataset, &last_error));
        batten_table_release(rows);
        check(batten_dataset_read(dataset, &wanted, &rows, &last_error));
        batten_dataset_release(dataset);
    }
    show_rows(shown, rows, 0, batten_table_num_rows(rows), first_number);
    batten_table_release(rows);
}

static _Noreturn void follow(showing *shown, const char *path) {
    int64_t expected = batten_dataset_num_rows(shown->dataset);
    batten_selection columns = {.struct_size = sizeof columns};
    if (!shown->chosen.filter) {
        columns.columns = shown->chosen.wanted.columns;
        columns.column_count = shown->chosen.wanted.column_count;
    }
    batten_follower *follower;
    check(batten_dataset_follow(shown->dataset, expected, &follower, &last_error));
    for (;;) {
        flush_output();
        finish_if_unread();
        int64_t first;
        batten_array *rows;
        check(batten_follower_next(follower, &columns, follow_step_seconds(path), &first, &rows,
                                   &last_error));
        if (!rows) continue;
        if (first < expected)
            note("%s: the rows from %lld on were replaced", path, (long long)first);
        show_arrival(shown, rows, first);
        expected = first + batten_array_length(rows);
        batten_array_release(rows);
    }
}

/* A writer makes its file only at the first commit. Returns whether there was a wait. */
static bool wait_for_rows(const arguments *given, const char *path) {
    batten_dataset_options options = reading_options(given);
    options.filesystem = filesystem_of(path);
    batten_dataset *dataset;
    batten_status status = batten_dataset_open(path, &options, &dataset, &last_error);
    bool is_missing = status == BATTEN_IO ? last_error.system_errno == ENOENT
                                          : dataset && batten_dataset_num_files(dataset) == 0;
    batten_dataset_release(dataset);
    if (!is_missing) return false;

    note("waiting for %s", path);
    batten_follower *follower;
    check(batten_follower_open(path, &options, 0, &follower, &last_error));
    batten_array *rows = NULL;
    for (int64_t first; !rows; finish_if_unread())
        check(batten_follower_next(follower, NULL, follow_step_seconds(path), &first, &rows,
                                   &last_error));
    batten_array_release(rows);
    batten_follower_close(follower);
    return true;
}

int run_tail(const arguments *given) {
    int64_t limit = flag_number(given, FLAG_COUNT, 0, INT64_MAX, DEFAULT_COUNT);
    const char *path = given->operands[0];
    bool follows = has_flag(given, FLAG_FOLLOW);
    if (follows && (given->operand_count > 1 || is_standard_stream(path)))
        usage_error("--follow takes one file or folder");
    if (follows && has_flag(given, FLAG_ROWS)) usage_error("give --follow or --rows, not both");
    if (follows && wait_for_rows(given, path)) limit = INT64_MAX;

    showing shown;
    start_showing(given, open_operands(given), &shown);
    show_last(&shown, limit);
    if (follows) follow(&shown, path);
    return end_showing(&shown);
}

int run_history(const arguments *given) {
    batten_table *commits;
    batten_maintain_options options = {.struct_size = sizeof options,
                                       .filesystem = filesystem_of(given->operands[0])};
    check(batten_history(given->operands[0], &options, &commits, &last_error));
    int64_t count = batten_table_num_rows(commits);
    if (wants_table(given)) {
        grid *table = grid_new(batten_table_schema(commits), -1);
        grid_print(table, commits, 0, count, 0);
        grid_end(table);
    } else {
        print_json_rows(commits, 0, count);
    }
    batten_table_release(commits);
    return EXIT_SUCCESS;
}
