/* The `info` command. */
#include <math.h>
#include <stdlib.h>

#include "batten/trend.h"
#include "describe.h"
#include "files.h"
#include "preview.h"
#include "select.h"
#include "sheet.h"

enum {
    BAR_WIDTH = 10,
    TREND_POINTS = 16,
    ROOMY_WIDTH = 92, /* On a narrower terminal, both drawings are half as long. */
    BATCHES_AT_ONCE = 64,
    MOST_TREND_VALUES = 8 << 20
};

typedef struct column_facts {
    double bytes;
    const batten_trend *trend; /* NULL if it holds no numbers. */
} column_facts;

typedef struct survey {
    const batten_dataset *dataset;
    leaf *leaves;
    column_facts *facts;
    size_t count;
    double bytes;
    batten_trends *trends; /* NULL if the values cannot be read. */
} survey;

/* Sizes. */

static bool lies_in(batten_value path, const leaf *column) {
    for (size_t i = 0; i < column->depth && (int64_t)i < batten_value_length(path); i++) {
        batten_bytes name = batten_value_bytes(batten_value_item(path, (int64_t)i));
        if (name.size != strlen(column->names[i]) ||
            (name.size > 0 && memcmp(name.data, column->names[i], name.size) != 0))
            return false;
    }
    return true;
}

/* Stored columns come in the schema's order, so the search starts at `*next`. */
static void add_size(survey *found, batten_value stored, size_t *next) {
    double bytes = batten_value_float(batten_value_field(stored, "stored_bytes"));
    batten_value path = batten_value_field(stored, "column");
    for (size_t tried = 0; tried < found->count && bytes > 0; tried++) {
        size_t i = (*next + tried) % found->count;
        if (!lies_in(path, &found->leaves[i])) continue;
        found->facts[i].bytes += bytes;
        found->bytes += bytes;
        *next = i + (batten_value_length(path) <= (int64_t)found->leaves[i].depth);
        return;
    }
}

static void find_sizes(survey *found, int64_t batches) {
    size_t next = 0;
    for (int64_t first = 0; first < batches; first += BATCHES_AT_ONCE) {
        batten_index some = {first, first + BATCHES_AT_ONCE, 1};
        batten_table *layout;
        check(batten_dataset_layout(found->dataset, &some, false, &layout, &last_error));
        for (int64_t row = 0; row < batten_table_num_rows(layout); row++)
            add_size(found, row_at(layout, row), &next);
        batten_table_release(layout);
        show_progress("reading", (uint64_t)first, (uint64_t)batches);
    }
}

/* Trends. */

/* The summary is still worth having if the values cannot be read. */
static void find_trends(survey *found, int bins) {
    batten_trend_options options = {sizeof options, (size_t)bins, .max_values = MOST_TREND_VALUES};
    if (batten_dataset_trends(found->dataset, NULL, &options, &found->trends, &last_error)) {
        note("warning: %s", last_error.message);
        return;
    }
    for (size_t i = 0, next = 0; i < found->count; i++) {
        const batten_trend *trend = batten_trends_at(found->trends, next);
        if (!trend || !batten_schema_equals(trend->field, found->leaves[i].field)) continue;
        found->facts[i].trend = trend;
        next++;
    }
}

/* Printing. */

static bool has_values(const column_facts *facts) {
    return facts->trend && !facts->trend->blank;
}

/* NULL if the column has a trend, or holds no numbers. */
static const char *why_blank(const survey *found, size_t index) {
    const batten_trend *trend = found->facts[index].trend;
    if (trend) return trend->blank ? trend->text : NULL;
    return !found->trends && holds_numbers(found->leaves[index].field) ? "unreadable" : NULL;
}

static int drawn_length(int roomy) {
    return output_width() < ROOMY_WIDTH ? roomy / 2 : roomy;
}

static void add_bar(text *to, double share) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    int length = (int)ceil(share * drawn_length(BAR_WIDTH) * 8);
    text_format(to, share > 0 && share < 0.01 ? " <%.0f%% " : "%3.0f%% ",
                share > 0 ? fmax(100 * share, 1) : 0);
    text_repeat(to, "█", length / 8);
    text_add(to, eighths[length % 8]);
}

/* Adds the least or the greatest value as a JSON number, which is exact where the column holds
 * numbers. A bool is 0 or 1, and a duration is in seconds. */
static void add_json_extreme(text *to, const batten_trend *trend, bool is_greatest) {
    batten_value value = is_greatest ? trend->most : trend->least;
    batten_type type = batten_schema_type(batten_array_schema(value.array));
    char decimal[BATTEN_DECIMAL_TEXT_SIZE];
    if (type == BATTEN_TYPE_DURATION) {
        int unit = (int)batten_schema_time_unit(batten_array_schema(value.array));
        text_format(to, "%.15g", (double)batten_value_int(value) / pow(1000, unit));
    } else if (type >= BATTEN_TYPE_DECIMAL32 && type <= BATTEN_TYPE_DECIMAL256) {
        text_add_bytes(to, decimal, batten_value_decimal(value, decimal));
    } else if (batten_schema_dtype(trend->field) == BATTEN_DTYPE_BOOL) {
        text_add(to, batten_value_bool(value) ? "1" : "0");
    } else {
        text_add_value(to, value);
    }
}

static void add_extreme(text *to, const batten_trend *trend, bool is_greatest) {
    batten_value value = is_greatest ? trend->most : trend->least;
    add_json_extreme(to, trend, is_greatest);
    if (strpbrk(to->data, ".eE")) {
        double number = strtod(to->data, NULL);
        text_cut(to, 0);
        text_add_rounded(to, number);
    }
    if (batten_schema_type(batten_array_schema(value.array)) == BATTEN_TYPE_DURATION)
        text_add(to, " s");
}

static void add_trend_cells(sheet *table, const survey *found, size_t index, bool has_numbers) {
    const column_facts *facts = &found->facts[index];
    for (int end = 0; end < 2; end++) {
        text *cell = sheet_cell(table, PLAIN);
        if (has_values(facts)) add_extreme(cell, facts->trend, end);
    }
    const char *reason = why_blank(found, index);
    if (has_values(facts)) {
        text_add(sheet_cell(table, YELLOW), facts->trend->text);
    } else {
        text_add(sheet_cell(table, DIM), reason ? reason : has_numbers ? "not a number" : "");
    }
}

static void print_columns(const survey *found) {
    sheet table = {"<<>|??|"};
    sheet_heading(&table, "column,type,size,share,min,max,trend");
    bool has_numbers = false, is_too_large = false;
    for (size_t i = 0; i < found->count; i++) {
        const batten_trend *trend = found->facts[i].trend;
        has_numbers |= trend != NULL;
        is_too_large |= trend && trend->blank == BATTEN_TREND_TOO_LARGE;
    }
    for (size_t i = 0; i < found->count; i++) {
        const column_facts *facts = &found->facts[i];
        double share = found->bytes > 0 ? facts->bytes / found->bytes : 0;
        text_add(sheet_cell(&table, PLAIN), found->leaves[i].title);
        text_add_type(sheet_cell(&table, CYAN), found->leaves[i].field, false);
        text_add_size(sheet_cell(&table, PLAIN), (int64_t)fmin(facts->bytes, 9e18));
        add_bar(sheet_cell(&table, GREEN), share);
        add_trend_cells(&table, found, i, has_numbers);
    }
    if (found->count > 0) print("\n");
    sheet_print(&table);
    if (!is_too_large) return;
    text line = {0};
    text_add(&line, "too large: trends stop at 8 million values; 'batten plot' has no such limit");
    print("\n");
    print_fitted(&line, DIM);
}

static void add_json_trend(text *json, const batten_trend *trend) {
    text_add(json, ",\"min\":");
    add_json_extreme(json, trend, false);
    text_add(json, ",\"max\":");
    add_json_extreme(json, trend, true);
    text_add(json, ",\"trend\":[");
    for (size_t i = 0; i < trend->bin_count; i++) {
        if (i > 0) text_add(json, ",");
        if (trend->bins[i].count > 0) {
            text_format(json, "%.6g", trend->bins[i].mean);
        } else {
            text_add(json, "null");
        }
    }
    text_add(json, "]");
}

static void add_json_column(text *json, const survey *found, size_t index) {
    const leaf *column = &found->leaves[index];
    const column_facts *facts = &found->facts[index];
    text name = {0};
    text_add(json, "{\"path\":[");
    for (size_t i = 0; i < column->depth; i++) {
        text_format(&name, "%s%s", i > 0 ? "." : "", column->names[i]);
        if (i > 0) text_add(json, ",");
        text_add_json(json, bytes_of(column->names[i]));
    }
    text_add(json, "],");
    add_json_field(json, string_of(&name), column->field);
    text_format(json, ",\"bytes\":%.0f", facts->bytes);
    if (has_values(facts)) add_json_trend(json, facts->trend);
    const char *reason = why_blank(found, index);
    if (reason) text_format(json, ",\"no_trend\":\"%s\"", reason);
    text_add(json, "}");
    text_free(&name);
}

static void print_json_info(const survey *found) {
    text json = {0};
    add_json_totals(&json, found->dataset);
    text_add(&json, ",\"columns\":[");
    for (size_t i = 0; i < found->count; i++) {
        if (i > 0) text_add(&json, ",");
        add_json_column(&json, found, i);
    }
    text_add(&json, "]}");
    print_line(&json);
    text_free(&json);
}

int run_info(const arguments *given) {
    batten_dataset *dataset = open_operands(given);
    survey found = {dataset};
    found.leaves = list_leaves(batten_dataset_schema(dataset), &found.count);
    found.facts = allocate(found.count, sizeof *found.facts);
    find_sizes(&found, count_batches(dataset));
    find_trends(&found, has_flag(given, FLAG_JSON) ? TREND_POINTS : drawn_length(TREND_POINTS));
    if (has_flag(given, FLAG_JSON)) {
        print_json_info(&found);
    } else {
        print_totals(given, dataset);
        print_columns(&found);
        print_metadata(batten_dataset_schema(dataset));
    }
    batten_trends_release(found.trends);
    free(found.facts);
    leaves_free(found.leaves, found.count);
    batten_dataset_release(dataset);
    return EXIT_SUCCESS;
}
