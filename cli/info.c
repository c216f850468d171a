/* The `info` command. */
#include <math.h>
#include <stdlib.h>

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
    /* What is cheap: trends read at most this many values, in at most this many column chunks. */
    MOST_TREND_VALUES = 8 << 20,
    MOST_TREND_CHUNKS = 100000
};

typedef struct extreme {
    long double number; /* Wide enough for 64-bit integers on the usual machines. */
    text json;
} extreme;

typedef struct column_facts {
    double bytes;
    bool has_trend;
    extreme least, most; /* Of the finite values; their `json` is empty if there are none. */
    double means[TREND_POINTS];
    int64_t counts[TREND_POINTS];
} column_facts;

typedef struct survey {
    const batten_dataset *dataset;
    leaf *leaves;
    column_facts *facts;
    size_t count;
    double bytes;
    int points;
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

static long double number_of(batten_value value) {
    if (batten_value_is_null(value)) return NAN;
    batten_type type = batten_schema_type(batten_array_schema(value.array));
    if (type == BATTEN_TYPE_INT64) return (long double)batten_value_int(value);
    if (type == BATTEN_TYPE_UINT64) return (long double)batten_value_uint(value);
    return batten_value_float(value);
}

static void keep_extreme(extreme *kept, batten_value value, int sign) {
    if (!value.array || (kept->json.size > 0 && sign * number_of(value) <= sign * kept->number))
        return;
    kept->number = number_of(value);
    text_cut(&kept->json, 0);
    text_add_value(&kept->json, value);
}

/* The first of `rows` is the dataset's row `first`. */
static void add_to_trend(const survey *found, column_facts *facts, const leaf *column,
                         const batten_array *rows, int64_t first) {
    batten_value least = {0}, most = {0};
    long double low = INFINITY, high = -INFINITY;
    int64_t total = batten_dataset_num_rows(found->dataset);
    for (int64_t row = 0, count = batten_array_length(rows); row < count; row++) {
        batten_value value = {rows, row};
        for (size_t i = 0; i < column->depth; i++)
            value = batten_value_field_at(value, column->indices[i]);
        long double number = number_of(value);
        if (!isfinite(number)) continue;
        if (number < low) low = number, least = value;
        if (number > high) high = number, most = value;
        int64_t point = (first + row) * found->points / total;
        double weight = 1 / (double)++facts->counts[point];
        facts->means[point] += (double)number * weight - facts->means[point] * weight;
    }
    keep_extreme(&facts->least, least, -1);
    keep_extreme(&facts->most, most, 1);
}

static batten_status read_trends(survey *found, batten_scanner *scanner) {
    size_t count;
    leaf *columns = list_leaves(batten_scanner_schema(scanner), &count);
    batten_status status;
    batten_table *rows;
    for (int64_t first = 0;
         (status = batten_scanner_next(scanner, &rows, &last_error)) == BATTEN_OK && rows;) {
        for (size_t k = 0; k < batten_table_num_chunks(rows); k++) {
            const batten_array *chunk = batten_table_chunk(rows, k);
            for (size_t i = 0, next = 0; i < found->count && next < count; i++)
                if (found->facts[i].has_trend)
                    add_to_trend(found, &found->facts[i], &columns[next++], chunk, first);
            first += batten_array_length(chunk);
        }
        batten_table_release(rows);
    }
    leaves_free(columns, count);
    return status;
}

/* A column whose name is not unique cannot be asked for. */
static bool can_have_trend(const batten_schema *schema, const leaf *column) {
    for (size_t i = 0, index; i < column->depth; i++) {
        if (batten_schema_find(schema, column->names[i], &index, NULL) != BATTEN_OK) return false;
        schema = batten_schema_child(schema, index);
    }
    return holds_numbers(column->field) && batten_schema_dtype(column->field) != BATTEN_DTYPE_NONE;
}

/* The summary is still worth having if the values cannot be read. */
static void find_trends(survey *found, int64_t batches) {
    int64_t rows = batten_dataset_num_rows(found->dataset);
    if (rows == 0) return;
    found->points = (int)SMALLER(rows, found->points);
    size_t most = (size_t)SMALLER(MOST_TREND_VALUES / rows, MOST_TREND_CHUNKS / LARGER(batches, 1));
    batten_field_path *paths = allocate(found->count, sizeof *paths);
    batten_selection wanted = {sizeof wanted, paths};
    for (size_t i = 0; i < found->count && wanted.column_count < most; i++) {
        const leaf *column = &found->leaves[i];
        found->facts[i].has_trend = can_have_trend(batten_dataset_schema(found->dataset), column);
        if (found->facts[i].has_trend)
            paths[wanted.column_count++] = (batten_field_path){column->names, column->depth};
    }
    batten_scanner *scanner = NULL;
    if (wanted.column_count > 0 &&
        (batten_dataset_scan(found->dataset, &wanted, &scanner, &last_error) != BATTEN_OK ||
         read_trends(found, scanner) != BATTEN_OK)) {
        note("warning: %s", last_error.message);
        for (size_t i = 0; i < found->count; i++) found->facts[i].has_trend = false;
    }
    batten_scanner_close(scanner);
    free(paths);
}

/* Printing. */

static bool has_values(const column_facts *facts) {
    return facts->has_trend && facts->least.json.size > 0;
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

static void add_sparkline(text *to, const column_facts *facts, int points) {
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < points; i++) {
        if (facts->counts[i] == 0) continue;
        low = fmin(low, facts->means[i] / 2); /* Halved, so that the difference is finite. */
        high = fmax(high, facts->means[i] / 2);
    }
    for (int i = 0; i < points; i++) {
        double share = fmin(fmax((facts->means[i] / 2 - low) / (high - low), 0), 1);
        text_add(to, facts->counts[i] == 0 ? " " : levels[high > low ? lround(share * 7) : 3]);
    }
}

static void add_extreme(text *to, const extreme *kept) {
    if (strpbrk(kept->json.data, ".e")) {
        text_add_rounded(to, (double)kept->number);
    } else {
        text_add(to, kept->json.data);
    }
}

static void print_columns(const survey *found) {
    sheet table = {"<<>|??|"};
    sheet_heading(&table, "column,type,size,share,min,max,trend");
    for (size_t i = 0; i < found->count; i++) {
        const column_facts *facts = &found->facts[i];
        double share = found->bytes > 0 ? facts->bytes / found->bytes : 0;
        text_add(sheet_cell(&table, PLAIN), found->leaves[i].title);
        text_add_type(sheet_cell(&table, CYAN), found->leaves[i].field, false);
        text_add_size(sheet_cell(&table, PLAIN), (int64_t)fmin(facts->bytes, 9e18));
        add_bar(sheet_cell(&table, GREEN), share);
        for (int part = 0; part < 3; part++) {
            text *cell = sheet_cell(&table, part < 2 ? PLAIN : YELLOW);
            if (has_values(facts) && part < 2)
                add_extreme(cell, part ? &facts->most : &facts->least);
            if (has_values(facts) && part == 2) add_sparkline(cell, facts, found->points);
        }
    }
    if (found->count > 0) print("\n");
    sheet_print(&table);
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
    if (has_values(facts)) {
        text_format(json, ",\"min\":%s,\"max\":%s,\"trend\":[", facts->least.json.data,
                    facts->most.json.data);
        for (int i = 0; i < found->points; i++) {
            bool is_known = facts->counts[i] > 0 && isfinite(facts->means[i]);
            if (is_known) text_format(json, "%.6g", facts->means[i]);
            text_format(json, "%s%s", is_known ? "" : "null", i + 1 < found->points ? "," : "]");
        }
    }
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
    survey found = {dataset, .points = has_flag(given, FLAG_JSON) ? TREND_POINTS
                                                                  : drawn_length(TREND_POINTS)};
    found.leaves = list_leaves(batten_dataset_schema(dataset), &found.count);
    found.facts = allocate(found.count, sizeof *found.facts);
    int64_t batches = count_batches(dataset);
    find_sizes(&found, batches);
    find_trends(&found, batches);
    if (has_flag(given, FLAG_JSON)) {
        print_json_info(&found);
    } else {
        print_totals(given, dataset);
        print_columns(&found);
        print_metadata(batten_dataset_schema(dataset));
    }
    for (size_t i = 0; i < found.count; i++) {
        text_free(&found.facts[i].least.json);
        text_free(&found.facts[i].most.json);
    }
    free(found.facts);
    leaves_free(found.leaves, found.count);
    batten_dataset_release(dataset);
    return EXIT_SUCCESS;
}
