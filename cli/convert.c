/* The `convert` command. A source that is no dataset goes straight to a Parquet or Arrow file. For
 * anything more (a selection, another format, a pipe) it is first staged as a temporary Arrow
 * stream, because its schema may widen until its last row. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batten/npy.h"
#include "console.h"
#include "feed.h"
#include "output.h"
#include "select.h"
#include "urls.h"

static const char label[] = "converting";

typedef struct target {
    const char *path;
    batten_file_type format;
    bool is_folder;
    /* The rows go to standard output. A device or a named pipe is redirected there first. */
    bool is_piped;
} target;

static void check_flags(const arguments *given, const target *to) {
    const char *compression = flag_text(given, FLAG_COMPRESSION);
    bool is_plain = !compression || !strcmp(compression, "auto") || !strcmp(compression, "none");
    if (to->format == BATTEN_FILE_UNKNOWN)
        usage_error(
            "'%s' does not tell a format: end it in .parquet, .arrow, .arrows, .jsonl, .npy, "
            ".npz or /, or give --format",
            to->path);
    if (to->format <= BATTEN_FILE_ARROW_STREAM) return;
    for (flag_id id = FLAG_COMPRESSION_LEVEL; id <= FLAG_OPTIMIZE_FOR; id++) {
        if (has_flag(given, id)) usage_error("--%s is only for Parquet and Arrow", flags[id].name);
    }
    if (filesystem_of(to->path)) usage_error("a URL takes only Parquet or Arrow files");
    if (to->is_folder) usage_error("a folder holds only Parquet or Arrow files");
    if (to->format == BATTEN_FILE_NPZ && !is_plain && strcmp(compression, "gzip") != 0)
        usage_error("an .npz file takes --compression gzip or none");
    if (to->format != BATTEN_FILE_NPZ && !is_plain) usage_error("this format has no compression");
}

static target find_target(const arguments *given) {
    const char *path = given->operands[1];
    struct stat info;
    bool is_standard = is_standard_stream(path), exists = !is_standard && stat(path, &info) == 0;
    target to = {path, format_of_target(given, path)};
    to.is_folder = exists ? S_ISDIR(info.st_mode) : *path && path[strlen(path) - 1] == '/';
    to.is_piped = is_standard || (exists && !to.is_folder && !S_ISREG(info.st_mode));
    if (to.is_folder && !has_flag(given, FLAG_FORMAT)) to.format = BATTEN_FILE_PARQUET;
    if (to.is_piped && to.format == BATTEN_FILE_UNKNOWN) to.format = BATTEN_FILE_ARROW_STREAM;
    check_flags(given, &to);

    if (to.is_piped && !is_standard && !freopen(path, "wb", stdout))
        fail("%s: %s", path, strerror(errno));
    if (to.is_piped && to.format != BATTEN_FILE_JSON && isatty(STDOUT_FILENO))
        usage_error("this format is not for a terminal: redirect it, or use 'batten cat'");
    if (exists && !to.is_piped && !to.is_folder && !has_flag(given, FLAG_FORCE))
        fail("%s exists; --force replaces it", path);
    return to;
}

/* Takes `source` over, and returns the number of rows. */
static int64_t write_whole(feed *source, const char *path, batten_writer_options *options) {
    options->schema = source->schema;
    check(feed_into(source, open_writer(path, options, true)));
    if (!source->schema && source->rows == 0)
        fail("%s has no records to take a schema from; --like gives one", source->from->name);
    check(close_writer());
    feed_end(source);
    return source->rows;
}

static int64_t write_arrow_or_parquet(const arguments *given, feed *source, const target *to) {
    batten_writer_options options = writing_options(given, to->is_folder ? "" : to->path);
    options.format = (batten_format)to->format;
    options.no_overwrite = !has_flag(given, FLAG_FORCE);
    if (to->is_piped) options.filesystem = output_filesystem();
    return write_whole(source, to->is_piped ? "standard output" : to->path, &options);
}

static int64_t write_json(const arguments *given, const batten_dataset *dataset,
                          const selection *chosen, const target *to) {
    batten_scanner *scanner;
    check(batten_dataset_scan(dataset, &chosen->wanted, &scanner, &last_error));
    if (!to->is_piped) divert_output(to->path);
    int64_t count = 0;
    for (;;) {
        batten_table *rows;
        check(batten_scanner_next(scanner, &rows, &last_error));
        if (!rows) break;
        print_json_rows(rows, 0, batten_table_num_rows(rows));
        count += batten_table_num_rows(rows);
        batten_table_release(rows);
        if (!to->is_piped && !chosen->filter)
            show_progress((void *)label, (uint64_t)count,
                          (uint64_t)(chosen->rows.stop - chosen->rows.start));
    }
    batten_scanner_close(scanner);
    if (!to->is_piped) publish_output(has_flag(given, FLAG_FORCE), !has_flag(given, FLAG_NO_SYNC));
    return count;
}

/* An archive is not written from start to end, so a pipe gets a copy of a temporary file. */
static void write_numpy(const arguments *given, const batten_dataset *dataset,
                        const selection *chosen, const target *to) {
    const char *compression = flag_text(given, FLAG_COMPRESSION);
    batten_npy_options options = {.struct_size = sizeof options,
                                  .progress = show_progress,
                                  .progress_context = (void *)label,
                                  .as_archive = to->format == BATTEN_FILE_NPZ,
                                  .deflate = compression && strcmp(compression, "gzip") == 0,
                                  .no_sync = to->is_piped || has_flag(given, FLAG_NO_SYNC),
                                  .no_overwrite = !has_flag(given, FLAG_FORCE)};
    const char *path = to->is_piped ? temporary_path("standard output") : to->path;
    check(batten_npy_write(path, dataset, &chosen->wanted, &options, &last_error));
    if (to->is_piped) print_file(path);
}

/* Returns the number of rows, or -1 if that is not known. */
static int64_t write_selected(const arguments *given, const char *path, const target *to) {
    batten_dataset *dataset = open_to_copy(given, path);
    selection chosen;
    select_from(given, dataset, &chosen);
    int64_t rows = chosen.filter ? -1 : chosen.rows.stop - chosen.rows.start;
    if (to->format == BATTEN_FILE_JSON) {
        rows = write_json(given, dataset, &chosen, to);
    } else if (to->format > BATTEN_FILE_JSON) {
        write_numpy(given, dataset, &chosen, to);
    } else {
        feed source;
        feed_open_dataset(dataset, &chosen.wanted, label, &source);
        rows = write_arrow_or_parquet(given, &source, to);
    }
    selection_end(&chosen);
    batten_dataset_release(dataset);
    return rows;
}

static int64_t copy_dataset(const arguments *given, const char *path, const target *to) {
    batten_maintain_options options = maintain_options(given, to->is_folder ? "" : to->path, label);
    options.format = (batten_format)to->format;
    batten_report *report;
    check(batten_convert(path, to->path, &options, &report, &last_error));
    for (size_t i = 0; i < report->finding_count; i++)
        note("%s", batten_report_finding(report, i)->message);
    int64_t rows = report->rows;
    batten_report_release(report);
    return rows;
}

static int64_t convert(const arguments *given, input *from, const target *to) {
    if (has_flag(given, FLAG_LIKE) && from->type != BATTEN_FILE_JSON)
        usage_error("--like is for a source of JSON, which has no schema of its own");
    bool is_plain_copy = to->format <= BATTEN_FILE_ARROW_STREAM && !has_selection(given);
    if (input_is_dataset(from)) {
        is_plain_copy = is_plain_copy && !to->is_piped && !has_flag(given, FLAG_INT96);
        return (is_plain_copy ? copy_dataset : write_selected)(given, input_path(from), to);
    }
    feed source;
    feed_open(given, from, label, &source);
    if (is_plain_copy && (source.schema || !to->is_piped))
        return write_arrow_or_parquet(given, &source, to);

    const char *staged = temporary_path(from->name);
    batten_writer_options options = {
        .struct_size = sizeof options, .format = BATTEN_FORMAT_ARROW_STREAM, .no_sync = true};
    (void)write_whole(&source, staged, &options);
    return write_selected(given, staged, to);
}

int run_convert(const arguments *given) {
    target to = find_target(given);
    stop_at_signals();
    input from;
    input_open(given->operands[0], &from);
    int64_t rows = convert(given, &from, &to);

    text count = {0};
    if (rows >= 0) text_add_count(&count, rows, "row");
    if (!to.is_piped)
        note_success("wrote %s%s%s", string_of(&count), rows >= 0 ? " to " : "", to.path);
    text_free(&count);
    return EXIT_SUCCESS;
}
