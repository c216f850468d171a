#include "base/interrupt.h"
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

static batten_status describe_source(const batten_dataset *source, const char *path,
                                     bt_report *report, batten_error *err) {
    report->totals.source_files = (int64_t)batten_dataset_num_files(source);
    report->totals.source_rows = batten_dataset_num_rows(source);
    BT_TRY(batten_dataset_num_batches(source, &report->totals.source_batches, err));
    if (!batten_dataset_is_cut(source)) return BATTEN_OK;
    return bt_report_add(report, bt_finding_in(BATTEN_FINDING_NOTE, path), err,
                         "the stream ends inside a batch, which is left out");
}

batten_status batten_convert(const char *source, const char *target,
                             const batten_maintain_options *options, batten_report **report,
                             batten_error *err) {
    if (report) *report = NULL;
    batten_maintain_options known;
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    BT_TRY(bt_target_check_apart(source, target, &known, err));
    batten_dataset_options reading = bt_source_options(&known);
    bt_notes notes = {.path = target};
    batten_dataset *dataset = NULL;
    batten_writer *writer = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_report_new(&notes.report, err));
    BT_TRY_OR_DONE(batten_dataset_open(source, &reading, &dataset, err));
    BT_TRY_OR_DONE(bt_target_open(&known, batten_dataset_schema(dataset),
                                  batten_dataset_format(dataset), &notes, &writer, err));
    BT_TRY_OR_DONE(copy_rows(dataset, writer, &known, err));
    BT_TRY_OR_DONE(describe_source(dataset, source, notes.report, err));
    status = batten_writer_close(writer, err);
    writer = NULL;
    if (status == BATTEN_OK && report) {
        status = bt_target_count(target, known.target_filesystem, &notes.report->totals, err);
    }
done:
    batten_writer_abandon(writer);
    batten_dataset_release(dataset);
    bt_report_finish(notes.report, status == BATTEN_OK, report);
    return status;
}
