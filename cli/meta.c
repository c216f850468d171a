/* The `meta` command. */
#include <stdlib.h>

#include "describe.h"
#include "files.h"
#include "preview.h"
#include "select.h"
#include "sheet.h"

enum { MOST_CELL_WIDTH = 200 };

/* Nothing for a null; a list's items with `separator` between them. */
static void add_words(text *to, batten_value value, const char *separator) {
    if (batten_value_kind(value) == BATTEN_KIND_LIST) {
        for (int64_t i = 0; i < batten_value_length(value); i++) {
            if (i > 0) text_add(to, separator);
            add_words(to, batten_value_item(value, i), separator);
        }
    } else if (!batten_value_is_null(value)) {
        text words = {0};
        preview(&words, value, MOST_CELL_WIDTH);
        text_add(to, string_of(&words));
        text_free(&words);
    }
}

static void add_cell(sheet *table, batten_value record, const char *name) {
    add_words(sheet_cell(table, PLAIN), batten_value_field(record, name), " ");
}

static void add_size_cell(sheet *table, batten_value record, const char *name) {
    text_add_size(sheet_cell(table, PLAIN), batten_value_int(batten_value_field(record, name)));
}

static void print_storage(const batten_table *layout) {
    sheet table = {"<>><<"};
    sheet_heading(&table, "column,stored,plain,codec,encodings");
    for (int64_t row = 0; row < batten_table_num_rows(layout); row++) {
        batten_value stored = row_at(layout, row);
        add_words(sheet_cell(&table, PLAIN), batten_value_field(stored, "column"), ".");
        add_size_cell(&table, stored, "stored_bytes");
        add_size_cell(&table, stored, "plain_bytes");
        add_cell(&table, stored, "codec");
        add_cell(&table, stored, "encodings");
    }
    sheet_print(&table);
}

static void print_statistics(const batten_table *layout) {
    static const char *const names[] = {"values", "nulls", "min", "max"};
    sheet table = {"<>><<"};
    sheet_heading(&table, "column,values,nulls,min,max");
    for (int64_t row = 0; row < batten_table_num_rows(layout); row++) {
        batten_value stored = row_at(layout, row);
        add_words(sheet_cell(&table, PLAIN), batten_value_field(stored, "column"), ".");
        for (size_t i = 0; i < COUNT_OF(names); i++) add_cell(&table, stored, names[i]);
    }
    print("\n");
    sheet_print(&table);
}

static void print_pages(const batten_table *layout) {
    sheet table = {"<<>>>><"};
    sheet_heading(&table, "column,page,offset,stored,plain,values,encoding");
    for (int64_t row = 0; row < batten_table_num_rows(layout); row++) {
        batten_value stored = row_at(layout, row), pages = batten_value_field(stored, "pages");
        for (int64_t i = 0; i < batten_value_length(pages); i++) {
            batten_value page = batten_value_item(pages, i);
            text *title = sheet_cell(&table, PLAIN);
            if (i == 0) add_words(title, batten_value_field(stored, "column"), ".");
            add_cell(&table, page, "type");
            add_cell(&table, page, "offset");
            add_size_cell(&table, page, "stored_bytes");
            add_size_cell(&table, page, "plain_bytes");
            add_cell(&table, page, "values");
            add_cell(&table, page, "encoding");
        }
    }
    if (table.count > strlen(table.alignments)) print("\n");
    sheet_print(&table);
}

static void print_batch(const batten_dataset *dataset, int64_t batch, int64_t rows,
                        const batten_table *layout) {
    text title = {0};
    text_format(&title, "batch %lld: ", (long long)batch);
    text_add_count(&title, rows, "row");
    if (batten_dataset_num_files(dataset) > 1 && batten_table_num_rows(layout) > 0) {
        text path = {0};
        text_add_escaped(&path, batten_value_bytes(batten_value_field(row_at(layout, 0), "file")));
        const char *folder = batten_dataset_path(dataset), *name = string_of(&path);
        if (strncmp(name, folder, strlen(folder)) == 0 && name[strlen(folder)] == '/')
            name += strlen(folder) + 1;
        text_format(&title, ", in %s", name);
        text_free(&path);
    }
    print("\n");
    print_fitted(&title, BOLD);
    print_storage(layout);
    print_statistics(layout);
    print_pages(layout);
}

static void print_json_batch(text *json, int64_t batch, int64_t rows, const batten_table *layout) {
    text_format(json, "{\"batch\":%lld,\"rows\":%lld,\"columns\":[", (long long)batch,
                (long long)rows);
    for (int64_t row = 0; row < batten_table_num_rows(layout); row++) {
        if (row > 0) text_add(json, ",");
        text_add_value(json, row_at(layout, row));
    }
    text_add(json, "]}");
    print(json->data);
    text_cut(json, 0);
}

int run_meta(const arguments *given) {
    batten_dataset *dataset = open_operands(given);
    batten_index wanted = flag_range(given, FLAG_BATCHES, count_batches(dataset));
    bool as_json = has_flag(given, FLAG_JSON);
    text json = {0};
    if (as_json) {
        add_json_totals(&json, dataset);
        text_add(&json, ",\"layout\":[");
    } else {
        print_totals(given, dataset);
    }
    for (int64_t batch = wanted.start; batch < wanted.stop; batch++) {
        batten_index one = {batch, batch + 1, 1};
        batten_table *layout;
        int64_t rows;
        check(batten_dataset_batch_rows(dataset, batch, &rows, &last_error));
        check(batten_dataset_layout(dataset, &one, has_flag(given, FLAG_PAGES), &layout,
                                    &last_error));
        if (as_json) {
            if (batch > wanted.start) text_add(&json, ",");
            print_json_batch(&json, batch, rows, layout);
        } else {
            print_batch(dataset, batch, rows, layout);
        }
        batten_table_release(layout);
    }
    if (as_json) {
        text_add(&json, "]}");
        print_line(&json);
    }
    text_free(&json);
    batten_dataset_release(dataset);
    return EXIT_SUCCESS;
}
