#include "plot_runs.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "console.h"
#include "files.h"
#include "preview.h"
#include "select.h"
#include "urls.h"

enum {
    BINS = 1024, /* More than any panel has strips. */
    MOST_CURVES = 1000,
    LONGEST_NAME = 40,
    ATTEMPTS = 8
};

/* What one snapshot of a run gave. */
typedef struct reading {
    batten_trends *trends; /* NULL if it has nothing to draw. */
    const batten_schema *x;
    text found;   /* The names in --columns that it has numbers for, each before a NUL. */
    text missing; /* The others, in the same form. */
    text notes;
} reading;

typedef struct run {
    text operand;
    const char *path;
    batten_dataset *dataset;
    reading read;
    text failure; /* Of the latest update. */
} run;

static void reading_free(reading *read) {
    batten_trends_release(read->trends);
    text_free(&read->found);
    text_free(&read->missing);
    text_free(&read->notes);
}

/* Finding the runs. */

static void add_run(run_list *list, const char *operand) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(string_of(&list->runs[i].operand), operand) == 0) return;
    list->runs = with_one_more(list->runs, list->count, sizeof(run));
    run *added = &list->runs[list->count++];
    text_add(&added->operand, operand);
    added->path = operand_path(string_of(&added->operand));
}

/* Each match of a glob is a run, as if the shell had expanded it. Others are left to the library,
 * which reads all their matches as one dataset. */
static bool is_shell_glob(const char *operand) {
    return strpbrk(operand, "*?[") && !strstr(operand, "**") && !filesystem_of(operand) &&
           access(operand, F_OK) != 0;
}

static void find_runs(run_list *list) {
    const arguments *given = list->given;
    for (size_t i = 0; i < given->operand_count; i++) {
        const char *operand = given->operands[i];
        glob_t matches = {0};
        bool is_glob = is_shell_glob(operand);
        if (is_glob && glob(operand, 0, NULL, &matches) == 0) {
            for (size_t k = 0; k < matches.gl_pathc; k++) add_run(list, matches.gl_pathv[k]);
        } else if (!is_glob || !has_flag(given, FLAG_FOLLOW)) {
            add_run(list, operand);
        }
        globfree(&matches);
    }
}

/* Reading one run. */

/* Keeps the library's message as a note. */
static void note_error(reading *read) {
    text_add_message(&read->notes, last_error.message);
    text_add(&read->notes, "\n");
}

static void start_note(reading *read, const batten_dataset *dataset) {
    text_add_message(&read->notes, batten_dataset_path(dataset));
    text_add(&read->notes, ": ");
}

/* Counts the fields of numbers that `name` stands for, and notes why if there is none. */
static batten_status count_fields(const batten_dataset *dataset, const batten_field_path *name,
                                  reading *read, size_t *out) {
    batten_selection no_rows = {sizeof no_rows, name, 1, .rows = &(batten_index){0, 0, 1}};
    batten_trends *trends;
    batten_status status = batten_dataset_trends(dataset, &no_rows, NULL, &trends, &last_error);
    *out = 0;
    while (trends && batten_trends_at(trends, *out)) ++*out;
    batten_trends_release(trends);
    if (status == BATTEN_NOT_FOUND) note_error(read);
    if (status == BATTEN_OK && *out == 0) {
        start_note(read, dataset);
        text_add(&read->notes, "'");
        text_add_path(&read->notes, *name);
        text_add(&read->notes, "' does not hold one number in each row\n");
    }
    return status == BATTEN_NOT_FOUND ? BATTEN_OK : status;
}

/* Narrows `wanted` to the names that this run has numbers for, which go to `kept`. */
static batten_status keep_found(const batten_dataset *dataset, batten_selection *wanted,
                                batten_field_path *kept, reading *read) {
    size_t given = wanted->column_count, curves = 0;
    wanted->column_count = 0;
    for (size_t i = 0, count; i < given; i++) {
        const batten_field_path *name = &wanted->columns[i];
        batten_status status = count_fields(dataset, name, read, &count);
        if (status != BATTEN_OK) return status;
        text_add_bytes(count > 0 ? &read->found : &read->missing, *name->names,
                       strlen(*name->names) + 1);
        if (count > 0) kept[wanted->column_count++] = *name;
        curves += count;
    }
    if (curves > MOST_CURVES) fail("a plot has at most %d curves; name fewer columns", MOST_CURVES);
    wanted->columns = kept;
    return BATTEN_OK;
}

static const batten_schema *field_at(const batten_schema *schema, batten_field_path path) {
    for (size_t i = 0, child = 0; i < path.depth; i++) {
        (void)batten_schema_find(schema, path.names[i], &child, NULL);
        schema = batten_schema_child(schema, child);
    }
    return schema;
}

static batten_status read_trends(const arguments *given, const batten_dataset *dataset,
                                 const batten_selection *wanted, reading *read) {
    const batten_schema *schema = batten_dataset_schema(dataset);
    const char *names[BATTEN_MAX_DEPTH], *x_name = flag_text(given, FLAG_X_AXIS);
    batten_field_path x;
    batten_trend_options options = {sizeof options, BINS, x_name ? &x : NULL,
                                    .positive_only = has_flag(given, FLAG_LOG)};
    if (x_name && batten_field_path_find(schema, x_name, names, &x, &last_error) != BATTEN_OK) {
        start_note(read, dataset);
        note_error(read);
        return BATTEN_OK;
    }
    batten_status status =
        batten_dataset_trends(dataset, wanted, &options, &read->trends, &last_error);
    if (status == BATTEN_OK && x_name) read->x = field_at(schema, x);
    if (status != BATTEN_NOT_FOUND) return status;
    note_error(read); /* It lacks a column that --where tests. */
    return BATTEN_OK;
}

static void note_not_positive(const batten_dataset *dataset, reading *read) {
    const batten_trend *trend;
    for (size_t i = 0; read->trends && (trend = batten_trends_at(read->trends, i)); i++) {
        if (trend->not_positive == 0) continue;
        start_note(read, dataset);
        text_add(&read->notes, "--log leaves out ");
        text_add_count(&read->notes, trend->not_positive, "value");
        text_add(&read->notes, " of '");
        text_add_path(&read->notes, trend->path);
        text_add(&read->notes, "' at or below 0\n");
    }
}

static batten_status read_snapshot(const arguments *given, const batten_dataset *dataset,
                                   reading *read) {
    selection chosen;
    select_from(given, dataset, &chosen);
    batten_selection wanted = chosen.wanted;
    batten_field_path *kept = allocate(wanted.column_count, sizeof *kept);
    batten_status status = keep_found(dataset, &wanted, kept, read);
    if (status == BATTEN_OK && wanted.column_count > 0)
        status = read_trends(given, dataset, &wanted, read);
    note_not_positive(dataset, read);
    free(kept);
    selection_end(&chosen);
    return status;
}

/* An edit can remove, replace or renumber rows, so a new snapshot is read from its start. */
static batten_status update_run(const arguments *given, run *which) {
    batten_dataset_options options = reading_options(given);
    options.filesystem = filesystem_of(which->path);
    batten_dataset *latest = NULL;
    batten_status status = BATTEN_OK;
    if (which->dataset) {
        status = batten_dataset_refresh(which->dataset, &latest, &last_error);
    } else if (has_flag(given, FLAG_FOLLOW)) {
        status = batten_dataset_open(which->path, &options, &latest, &last_error);
    } else {
        latest = open_path(given, which->path);
    }
    reading read = {0};
    bool is_new = status == BATTEN_OK && latest != which->dataset;
    if (is_new) status = read_snapshot(given, latest, &read);
    if (is_new && status == BATTEN_OK) {
        reading_free(&which->read);
        batten_dataset_release(which->dataset);
        which->read = read;
        which->dataset = latest;
    } else {
        reading_free(&read);
        batten_dataset_release(latest);
    }
    return status;
}

static size_t count_curves(const run *which) {
    size_t count = 0;
    while (which->read.trends && batten_trends_at(which->read.trends, count)) count++;
    return count;
}

void runs_update(run_list *list) {
    find_runs(list);
    for (size_t i = 0, curves = 0; i < list->count; i++) {
        run *each = &list->runs[i];
        /* A writer can remove rows just before they are read. */
        batten_status status = BATTEN_STALE;
        for (int attempt = 0; attempt < ATTEMPTS && status == BATTEN_STALE; attempt++)
            status = update_run(list->given, each);
        bool is_final = status == BATTEN_INTERRUPTED || status == BATTEN_SCHEMA;
        if (is_final || !has_flag(list->given, FLAG_FOLLOW)) check(status);
        text_cut(&each->failure, 0);
        if (status == BATTEN_IO && last_error.system_errno == ENOENT) {
            text_add(&each->failure, "waiting for ");
            text_add_escaped(&each->failure, bytes_of(each->path));
        } else if (status != BATTEN_OK) {
            text_add_message(&each->failure, last_error.message);
        }
        curves += count_curves(each);
        if (curves > MOST_CURVES)
            fail("a plot has at most %d curves; name fewer runs or columns", MOST_CURVES);
    }
}

/* The chart. */

/* If any name is long, all lose the directories that they share. Returns how many bytes that is. */
static size_t shared_size(const run_list *list) {
    const char *first = string_of(&list->runs->operand);
    size_t shared = strlen(first), longest = 0;
    for (size_t i = 0; i < list->count; i++) {
        const text *operand = &list->runs[i].operand;
        size_t same = 0;
        while (same < shared && same + 1 < operand->size && first[same] == operand->data[same])
            same++;
        shared = same;
        longest = LARGER(longest, operand->size);
    }
    while (shared > 0 && first[shared - 1] != '/') shared--;
    return longest > LONGEST_NAME ? shared : 0;
}

/* Returns the unit, for the axis's title. */
static const char *describe_x(const batten_schema *field, x_kind *kind) {
    field = field ? decoded_field(field) : NULL;
    batten_type type = field ? batten_schema_type(field) : BATTEN_TYPE_INT64;
    switch (type) {
    case BATTEN_TYPE_DATE32:
    case BATTEN_TYPE_DATE64: *kind = X_DATE; return "";
    case BATTEN_TYPE_TIMESTAMP:
        *kind = X_TIMESTAMP;
        return *batten_schema_time_zone(field) ? " (UTC)" : "";
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64: *kind = X_TIME_OF_DAY; return "";
    case BATTEN_TYPE_DURATION: *kind = X_NUMBER; return " (seconds)";
    default: *kind = type <= BATTEN_TYPE_UINT64 ? X_WHOLE_NUMBER : X_NUMBER; return "";
    }
}

/* The runs must agree on whether x is a time. Returns its unit. */
static const char *choose_x(const run_list *list, x_kind *out) {
    const char *unit = NULL;
    for (const run *each = list->runs; each < list->runs + list->count; each++) {
        const batten_schema *field = each->read.x;
        if (!each->read.trends || (field && batten_schema_type(field) == BATTEN_TYPE_NULL))
            continue;
        x_kind kind;
        const char *own_unit = describe_x(field, &kind);
        if (unit && kind != *out && LARGER(kind, *out) >= X_TIMESTAMP)
            fail("%s: its '%s' cannot share an axis with that of the runs before it",
                 string_of(&each->operand), batten_schema_name(field));
        *out = unit ? SMALLER(kind, *out) : kind;
        if (!unit) unit = own_unit;
    }
    return unit ? unit : "";
}

chart runs_chart(const run_list *list) {
    const arguments *given = list->given;
    chart made = {.is_log = has_flag(given, FLAG_LOG)};
    const char *x_name = flag_text(given, FLAG_X_AXIS);
    if (!x_name) x_name = has_flag(given, FLAG_WHERE) ? "row, of those that pass" : "row";
    text_add_escaped(&made.x_title, bytes_of(x_name));
    text_add(&made.x_title, choose_x(list, &made.x_kind));
    size_t shared = list->count > 0 ? shared_size(list) : 0;
    for (const run *each = list->runs; each < list->runs + list->count; each++) {
        const char *operand = string_of(&each->operand);
        text name = {0};
        text_add_escaped(
            &name, bytes_of(is_standard_stream(operand) ? "standard input" : operand + shared));
        chart_add_run(&made, name);
        for (size_t i = 0, count = count_curves(each); i < count; i++)
            chart_add_curve(&made, batten_trends_at(each->read.trends, i));
    }
    return made;
}

void text_add_run_notes(text *to, const run_list *list) {
    if (list->count == 0) {
        text_add(to, "waiting for ");
        text_add_escaped(to, bytes_of(list->given->operands[0]));
        text_add(to, "\n");
    }
    for (const run *each = list->runs; each < list->runs + list->count; each++) {
        text_add(to, string_of(&each->read.notes));
        if (each->failure.size > 0) text_format(to, "%s\n", each->failure.data);
    }
}

static bool any_run_has(const run_list *list, const char *name) {
    for (const run *each = list->runs; each < list->runs + list->count; each++) {
        const text *found = &each->read.found;
        for (size_t at = 0; at < found->size; at += strlen(found->data + at) + 1)
            if (strcmp(found->data + at, name) == 0) return true;
    }
    return false;
}

bool runs_lack_column(const run_list *list) {
    const text *missing = &list->runs->read.missing;
    for (size_t at = 0; at < missing->size; at += strlen(missing->data + at) + 1)
        if (!any_run_has(list, missing->data + at)) return true;
    return false;
}

void runs_free(run_list *list) {
    for (run *each = list->runs; each < list->runs + list->count; each++) {
        reading_free(&each->read);
        batten_dataset_release(each->dataset);
        text_free(&each->operand);
        text_free(&each->failure);
    }
    free(list->runs);
}
