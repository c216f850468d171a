/* batten_convert(): copying the rows of any source into a new file or folder. */
#include "base/interrupt.h"
#include "batten/input.h"
#include "cast/widen.h"
#include "dataset/fragment.h"
#include "maintain/losses.h"
#include "maintain/target.h"

static batten_status append_table(batten_writer *writer, const batten_table *rows,
                                  batten_error *err) {
    for (size_t i = 0; i < batten_table_num_chunks(rows); i++) {
        BT_TRY(batten_writer_append_array(writer, batten_table_chunk(rows, i), err));
    }
    return BATTEN_OK;
}

static batten_status copy_rows(const batten_dataset *source, batten_writer *writer,
                               const batten_maintain_options *options, batten_error *err) {
    batten_scanner *scanner;
    BT_TRY(batten_dataset_scan(source, NULL, &scanner, err));
    uint64_t done = 0, total = (uint64_t)batten_dataset_num_rows(source);
    batten_table *rows;
    batten_status status;
    while ((status = batten_scanner_next(scanner, &rows, err)) == BATTEN_OK && rows) {
        status = append_table(writer, rows, err);
        done += (uint64_t)batten_table_num_rows(rows);
        batten_table_release(rows);
        if (status != BATTEN_OK) break;
        if (options->progress) options->progress(options->progress_context, done, total);
        if ((status = bt_check_interrupt(err)) != BATTEN_OK) break;
    }
    batten_scanner_close(scanner);
    return status;
}

static batten_status report_losses(const batten_dataset *source, bt_report *report,
                                   batten_error *err) {
    /* The parts of such a folder are Batten's own, and opening them all would find nothing. */
    if (source->kind == BT_DATASET_LISTED) return BATTEN_OK;
    for (size_t i = 0; i < source->fragment_count; i++) {
        bt_opened file = {0};
        batten_status status = bt_check_interrupt(err);
        if (status == BATTEN_OK) status = bt_fragment_open(source, i, &file, err);
        if (status == BATTEN_OK)
            status = bt_report_losses(report, file.reader, source->schema, err);
        bt_opened_release(&file);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

static batten_status describe_source(const batten_dataset *source, const char *path,
                                     bt_report *report, batten_error *err) {
    report->totals.source_files = (int64_t)batten_dataset_num_files(source);
    report->totals.source_rows = batten_dataset_num_rows(source);
    BT_TRY(batten_dataset_num_batches(source, &report->totals.source_batches, err));
    BT_TRY(report_losses(source, report, err));
    for (size_t i = 0; i < batten_dataset_num_warnings(source); i++) {
        BT_TRY(bt_report_add(report, bt_finding_in(BATTEN_FINDING_NOTE, path), err, "%s",
                             batten_dataset_warning(source, i)));
    }
    if (!batten_dataset_is_cut(source)) return BATTEN_OK;
    return bt_report_add(report, bt_finding_in(BATTEN_FINDING_NOTE, path), err,
                         "the stream ends inside a batch, which is left out");
}

static batten_status write_target(const batten_dataset *source, const batten_schema *schema,
                                  const batten_maintain_options *options, bt_notes *notes,
                                  batten_error *err) {
    batten_writer *writer;
    BT_TRY(bt_target_open(options, schema, batten_dataset_format(source), notes, &writer, err));
    batten_status status = copy_rows(source, writer, options, err);
    if (status == BATTEN_OK) return batten_writer_close(writer, err);
    batten_writer_abandon(writer);
    return status;
}

/* An Arrow file has one dictionary for a column, whose indices may be too narrow for the categories
 * of all the source's batches. That shows only on the way. */
static batten_status write_target_or_decode(const batten_dataset *source,
                                            const batten_maintain_options *options, bt_notes *notes,
                                            batten_error *err) {
    const batten_schema *schema = batten_dataset_schema(source);
    batten_status status = write_target(source, schema, options, notes, err);
    if (status != BATTEN_LIMIT || !bt_schema_contains(schema, BATTEN_TYPE_DICTIONARY))
        return status;
    BT_TRY(bt_report_add(
        notes->report, bt_finding_in(BATTEN_FINDING_NOTE, notes->path), err,
        "its categories are stored as plain values, since they are too many for their indices"));
    batten_schema *decoded;
    BT_TRY(bt_schema_without_dictionaries(schema, &decoded, err));
    status = write_target(source, decoded, options, notes, err);
    bt_release(decoded);
    return status;
}

static batten_status copy_input(batten_input *input, batten_writer *writer, batten_report *totals,
                                batten_error *err) {
    for (batten_array *rows;; totals->source_batches++) {
        BT_TRY(batten_input_next(input, batten_writer_schema(writer), &rows, err));
        if (!rows) return BATTEN_OK;
        totals->source_rows += batten_array_length(rows);
        batten_status status = batten_writer_append_array(writer, rows, err);
        batten_array_release(rows);
        BT_TRY(status);
    }
}

/* For a source that did not open as a dataset. Unless it is JSON or NumPy's, it fails as before. */
static batten_status import(const char *source, const batten_maintain_options *options,
                            bt_notes *notes, batten_error *err) {
    batten_dataset_options reading = bt_source_options(options);
    batten_input_options opening = {sizeof opening, &reading, .progress = options->progress,
                                    .progress_context = options->progress_context};
    batten_input *input;
    BT_TRY(batten_input_open(source, &opening, &input, err));
    const batten_schema *schema = batten_input_schema(input);
    batten_report *totals = &notes->report->totals;
    totals->source_files = 1;
    batten_writer *writer = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_target_open(options, schema, BATTEN_FORMAT_PARQUET, notes, &writer, err));
    BT_TRY_OR_DONE(copy_input(input, writer, totals, err));
    if (!schema && totals->source_rows == 0) {
        status = bt_fail(err, BATTEN_SCHEMA, "%s: has no records to take a schema from", source);
    } else {
        status = batten_writer_close(writer, err);
        writer = NULL;
    }
done:
    batten_writer_abandon(writer);
    batten_input_close(input);
    return status;
}

batten_status batten_convert(const char *source, const char *target,
                             const batten_maintain_options *options, batten_report **report,
                             batten_error *err) {
    if (report) *report = NULL;
    batten_maintain_options known;
    BT_TRY(bt_target_check(source, target, options, &known, err));
    batten_dataset_options reading = bt_source_options(&known);
    bt_notes notes = {.path = target};
    batten_dataset *dataset = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_report_new(&notes.report, err));
    batten_error cause;
    status = batten_dataset_open(source, &reading, &dataset, &cause);
    if (status == BATTEN_OK) {
        BT_TRY_OR_DONE(describe_source(dataset, source, notes.report, err));
        BT_TRY_OR_DONE(write_target_or_decode(dataset, &known, &notes, err));
    } else if (status == BATTEN_CORRUPT) {
        BT_TRY_OR_DONE(import(source, &known, &notes, err));
    } else {
        if (err) *err = cause;
        goto done;
    }
    if (report) {
        status = bt_target_count(target, known.target_filesystem, &notes.report->totals, err);
    }
done:
    batten_dataset_release(dataset);
    bt_report_finish(notes.report, status == BATTEN_OK, report);
    return status;
}
