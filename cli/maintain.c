/* verify, recover and compact. */
#include <stdlib.h>

#include "console.h"
#include "files.h"

static const char *const finding_names[] = {"damage", "uncommitted", "note"};

static void add_json_number(text *to, const char *key, int64_t number) {
    text_format(to, number < 0 ? ",\"%s\":null" : ",\"%s\":%lld", key, (long long)number);
}

static void add_json_message(text *to, const char *key, const char *message) {
    text named = {0};
    text_add_named(&named, message ? message : "");
    text_format(to, ",\"%s\":", key);
    text_add_json(to, bytes_of(string_of(&named)));
    text_free(&named);
}

static void print_json_report(const batten_report *report) {
    text json = {0};
    text_format(&json, "{\"damaged\":%s", report->damage_count > 0 ? "true" : "false");
    add_json_number(&json, "rows", report->rows);
    add_json_number(&json, "batches", report->batches);
    add_json_number(&json, "files", report->files);
    add_json_number(&json, "source_rows", report->source_rows);
    add_json_number(&json, "source_batches", report->source_batches);
    add_json_number(&json, "source_files", report->source_files);
    add_json_number(&json, "unchecksummed_batches", report->unchecksummed_batches);
    text_add(&json, ",\"findings\":[");
    for (size_t i = 0; i < report->finding_count; i++) {
        const batten_finding *finding = batten_report_finding(report, i);
        text_format(&json, "%s{\"kind\":\"%s\"", i > 0 ? "," : "", finding_names[finding->kind]);
        add_json_message(&json, "path", finding->path);
        add_json_number(&json, "batch", finding->batch);
        add_json_number(&json, "first_row", finding->first_row);
        add_json_number(&json, "rows", finding->rows);
        add_json_number(&json, "offset", finding->offset);
        add_json_number(&json, "size", finding->size);
        add_json_message(&json, "message", finding->message);
        text_add(&json, "}");
    }
    text_add(&json, "]}");
    print_line(&json);
    text_free(&json);
}

static void print_verdict(style look, const char *word, const char *message) {
    text line = {0};
    text_add_styled(&line, look, word);
    text_add(&line, ": ");
    text_add_message(&line, message);
    print_line(&line);
    text_free(&line);
}

static void add_totals(text *to, int64_t rows, int64_t batches, int64_t files) {
    text_add_count(to, rows, "row");
    text_add(to, " in ");
    text_add_count(to, batches, "batch");
    if (files < 2) return;
    text_add(to, ", ");
    text_add_count(to, files, "file");
}

/* Prints the findings, and then `summary` after `word`. Takes the report and the summary over. */
static void print_report(const arguments *given, batten_report *report, const char *word,
                         text *summary) {
    static const style looks[] = {RED, YELLOW, DIM};
    if (has_flag(given, FLAG_JSON)) {
        print_json_report(report);
    } else {
        for (size_t i = 0; i < report->finding_count; i++) {
            const batten_finding *finding = batten_report_finding(report, i);
            bool is_loss =
                finding->kind == BATTEN_FINDING_DAMAGE && given->command->run == run_recover;
            print_verdict(looks[finding->kind], is_loss ? "lost" : finding_names[finding->kind],
                          finding->message);
        }
        print_verdict(report->damage_count > 0 ? BOLD : GREEN, word, string_of(summary));
    }
    batten_report_release(report);
    text_free(summary);
}

int run_verify(const arguments *given) {
    const char *path = operand_path(given->operands[0]);
    batten_maintain_options options = maintain_options(given, "", "verifying");
    batten_report *report = NULL;
    batten_status status = batten_verify(path, &options, &report, &last_error);
    if (!report) fail_with_error();
    if (status != BATTEN_OK) status_if_unread = EXIT_FAILURE;

    text summary = {0};
    text_format(&summary, status == BATTEN_OK ? "%s: " : "%s: what is sound is ", path);
    add_totals(&summary, report->rows, report->batches, report->files);
    if (report->unchecksummed_batches > 0) {
        text_add(&summary, "; only structure was checked in ");
        text_add_count(&summary, report->unchecksummed_batches, "batch");
        text_add(&summary, " with no checksums");
    }
    print_report(given, report, status == BATTEN_OK ? "ok" : "damaged", &summary);
    if (status == BATTEN_OK) return EXIT_SUCCESS;
    note("%s is damaged; 'batten recover' copies what can be saved to a new file", path);
    return EXIT_FAILURE;
}

int run_recover(const arguments *given) {
    const char *target = given->operands[1];
    if (is_standard_stream(target)) usage_error("recover reads its target back, so name a file");
    batten_maintain_options options = maintain_options(given, target, "recovering");
    options.sibling = flag_text(given, FLAG_LIKE);
    const char *source = operand_path(given->operands[0]);
    stop_at_signals();
    batten_report *report;
    batten_status status = batten_recover(source, target, &options, &report, &last_error);
    if (status == BATTEN_INVALID && !options.sibling && strstr(last_error.message, "schema"))
        fail("%s, as in --like FILE", last_error.message);
    check(status);

    text summary = {0};
    add_totals(&summary, report->rows, report->batches, report->files);
    text_format(&summary, ", now in %s%s", target,
                report->damage_count ? "" : "; nothing was lost");
    print_report(given, report, "kept", &summary);
    return EXIT_SUCCESS;
}

int run_compact(const arguments *given) {
    const char *path = given->operands[0];
    if (is_standard_stream(path)) usage_error("compact works in place, so name a file or a folder");
    batten_maintain_options options = maintain_options(given, "", "compacting");
    options.part_bytes = flag_number(given, FLAG_PART_BYTES, 1, INT64_MAX, 0);
    stop_at_signals();
    batten_report *report;
    check(batten_compact(path, &options, &report, &last_error));

    text summary = {0};
    text_format(&summary, "%s: ", path);
    add_totals(&summary, report->rows, report->batches, report->files);
    bool by_files = report->source_files > 1;
    text_add(&summary, ", from ");
    text_add_count(&summary, by_files ? report->source_files : report->source_batches,
                   by_files ? "file" : "batch");
    print_report(given, report, "compacted", &summary);
    return EXIT_SUCCESS;
}
