/* The `schema` command, and what it shares with `info` and `meta`. */
#include "describe.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "files.h"
#include "preview.h"
#include "sheet.h"

enum { MOST_METADATA_BYTES = 4096 };

int64_t count_batches(const batten_dataset *dataset) {
    int64_t count;
    check(batten_dataset_num_batches(dataset, &count, &last_error));
    return count;
}

static int64_t count_bytes(const batten_dataset *dataset) {
    int64_t total = 0;
    for (size_t i = 0; i < batten_dataset_num_files(dataset); i++) {
        struct stat info;
        int64_t size = batten_dataset_file_size(dataset, i);
        if (size < 0 && stat(batten_dataset_file(dataset, i), &info) == 0) size = info.st_size;
        if (size > 0 && __builtin_add_overflow(total, size, &total)) return INT64_MAX;
    }
    return total;
}

static bool is_closed(const batten_dataset *dataset) {
    return !batten_dataset_is_live(dataset) && !batten_dataset_is_cut(dataset);
}

/* Damage is for the rest of the command to report. */
static void print_overhead(const batten_dataset *dataset) {
    uint64_t overhead;
    if (batten_dataset_overhead(dataset, &overhead, NULL) != BATTEN_OK || overhead == 0) return;
    text line = {0};
    text_add_size(&line, (int64_t)overhead);
    text_add(&line, " of overhead: compact it, and append with --merge or merge=True");
    print_fitted(&line, YELLOW);
}

void print_totals(const arguments *given, const batten_dataset *dataset) {
    static const char *const formats[] = {"Parquet and Arrow", "Parquet", "Arrow", "Arrow stream"};
    text line = {0};
    const char *name = given->operands[0];
    text_add_escaped(&line, bytes_of(is_standard_stream(name) ? "standard input" : name));
    if (given->operand_count > 1) text_format(&line, " and %zu more", given->operand_count - 1);
    print_fitted(&line, BOLD);

    size_t files = batten_dataset_num_files(dataset);
    if (files > 0) text_format(&line, "%s, ", formats[batten_dataset_format(dataset)]);
    text_add_count(&line, batten_dataset_num_rows(dataset), "row");
    text_add(&line, " in ");
    text_add_count(&line, count_batches(dataset), "batch");
    if (files != 1) {
        text_add(&line, ", ");
        text_add_count(&line, (int64_t)files, "file");
    }
    text_add(&line, ", ");
    text_add_size(&line, count_bytes(dataset));
    /* A stream looks the same whether or not it has a writer. */
    bool can_tell = files == 1 && batten_dataset_format(dataset) != BATTEN_FORMAT_ARROW_STREAM;
    if (can_tell && is_closed(dataset)) text_add(&line, ", closed");
    print_fitted(&line, PLAIN);

    print_overhead(dataset);
    if (is_closed(dataset)) return;
    text_add(&line, batten_dataset_is_cut(dataset)
                        ? "cut short: the last batch is incomplete, and is left out"
                        : "not closed: its writer is busy or has died; every commit is readable");
    print_fitted(&line, YELLOW);
}

static void add_json_metadata(text *json, const batten_schema *schema) {
    size_t count;
    const batten_key_value *pairs = batten_schema_metadata(schema, &count);
    text_add(json, "\"metadata\":{");
    for (size_t i = 0; i < count; i++) {
        if (i > 0) text_add(json, ",");
        text_add_json(json, pairs[i].key);
        text_add(json, ":");
        text_add_json(json, pairs[i].value);
    }
    text_add(json, "}");
}

void add_json_totals(text *json, const batten_dataset *dataset) {
    static const char *const formats[] = {"null", "\"parquet\"", "\"arrow\"", "\"arrows\""};
    text path = {0};
    text_add_named(&path, batten_dataset_path(dataset));
    text_add(json, "{\"path\":");
    text_add_json(json, bytes_of(string_of(&path)));
    text_format(json,
                ",\"format\":%s,\"rows\":%lld,\"batches\":%lld,\"files\":%zu,\"bytes\":%lld,"
                "\"closed\":%s,\"cut\":%s,",
                formats[batten_dataset_format(dataset)],
                (long long)batten_dataset_num_rows(dataset), (long long)count_batches(dataset),
                batten_dataset_num_files(dataset), (long long)count_bytes(dataset),
                is_closed(dataset) ? "true" : "false",
                batten_dataset_is_cut(dataset) ? "true" : "false");
    add_json_metadata(json, batten_dataset_schema(dataset));
    text_free(&path);
}

void print_metadata(const batten_schema *schema) {
    size_t count;
    const batten_key_value *pairs = batten_schema_metadata(schema, &count);
    if (count == 0) return;
    sheet table = {"<<"};
    sheet_heading(&table, "metadata,");
    for (size_t i = 0; i < count; i++) {
        batten_bytes value = {pairs[i].value.data,
                              SMALLER(pairs[i].value.size, MOST_METADATA_BYTES)};
        text_add_escaped(sheet_cell(&table, PLAIN), pairs[i].key);
        text_add_escaped(sheet_cell(&table, PLAIN), value);
    }
    print("\n");
    sheet_print(&table);
}

void add_json_field(text *json, const char *name, const batten_schema *field) {
    text_add(json, "\"name\":");
    text_add_json(json, bytes_of(name));
    for (int as_stored = 0; as_stored < 2; as_stored++) {
        text type = {0};
        text_add_type(&type, field, as_stored);
        text_add(json, as_stored ? ",\"stored_type\":" : ",\"type\":");
        text_add_json(json, bytes_of(string_of(&type)));
        text_free(&type);
    }
    text_format(json, ",\"nullable\":%s", batten_schema_is_nullable(field) ? "true" : "false");
}

/* schema. */

static void add_json_children(text *json, const batten_schema *parent) {
    add_json_metadata(json, parent);
    if (batten_schema_type(parent) < BATTEN_TYPE_LIST) return;
    text_add(json, ",\"fields\":[");
    for (size_t i = 0; i < batten_schema_num_children(parent); i++) {
        const batten_schema *field = batten_schema_child(parent, i);
        text_add(json, i > 0 ? ",{" : "{");
        add_json_field(json, batten_schema_name(field), field);
        text_add(json, ",");
        add_json_children(json, field);
        text_add(json, "}");
    }
    text_add(json, "]");
}

static void print_fields(const batten_schema *record, int depth, bool as_stored) {
    text line = {0}, words = {0};
    for (size_t i = 0; i < batten_schema_num_children(record); i++) {
        const batten_schema *field = batten_schema_child(record, i);
        bool has_fields = batten_schema_type(field) == BATTEN_TYPE_STRUCT &&
                          batten_schema_num_children(field) > 0 &&
                          (as_stored || batten_schema_kind(field) == BATTEN_KIND_RECORD);
        text_repeat(&line, "  ", depth);
        text_add_escaped(&line, bytes_of(batten_schema_name(field)));
        text_add(&line, ": ");
        text_cut(&words, 0);
        if (has_fields) {
            text_add(&words, as_stored ? "struct" : "record");
        } else {
            text_add_type(&words, field, as_stored);
        }
        text_add_styled(&line, CYAN, words.data);
        if (!batten_schema_is_nullable(field)) text_add_styled(&line, DIM, " not null");
        print_line(&line);
        if (has_fields) print_fields(field, depth + 1, as_stored);
    }
    text_free(&line);
    text_free(&words);
}

int run_schema(const arguments *given) {
    batten_dataset *dataset = open_operands(given);
    if (has_flag(given, FLAG_JSON)) {
        text json = {0};
        text_add(&json, "{");
        add_json_children(&json, batten_dataset_schema(dataset));
        text_add(&json, "}");
        print_line(&json);
        text_free(&json);
    } else {
        print_fields(batten_dataset_schema(dataset), 0, has_flag(given, FLAG_STORED));
    }
    batten_dataset_release(dataset);
    return EXIT_SUCCESS;
}
