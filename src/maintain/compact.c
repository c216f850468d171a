#include "writer/compact.h"

#include "format_api/fault.h"
#include "maintain/damaged_file.h"
#include "maintain/target.h"

static void show_progress(void *context, int64_t done, int64_t total) {
    const batten_maintain_options *options = context;
    if (options->progress)
        options->progress(options->progress_context, (uint64_t)done, (uint64_t)total);
}

static batten_status count_source(const char *path, const batten_filesystem *filesystem,
                                  batten_report *totals, batten_error *err) {
    batten_error failure;
    batten_status status = bt_target_count(path, filesystem, totals, &failure);
    /* The compaction fails on a missing path itself, and may have a better reason to give. */
    if (!bt_is_missing(status, &failure)) BT_TRY(bt_pass_on(status, &failure, err));
    totals->source_files = totals->files;
    totals->source_batches = totals->batches;
    totals->source_rows = totals->rows;
    return BATTEN_OK;
}

/* A rewrite would keep a damaged footer's schema, and destroy the sound copy that `recover` uses.
 * Every other failure is left for the compaction itself to meet. */
static batten_status check_footer(const char *path, const batten_filesystem *filesystem,
                                  batten_error *err) {
    bt_file *file = NULL;
    bt_snapshot *snapshot = NULL;
    batten_error fault;
    bt_blame blame = BT_BLAME_OTHER;
    bt_read_options options = bt_read_defaults();
    if (bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, NULL) == BATTEN_OK &&
        bt_snapshot_open(file, &options, &snapshot, NULL) == BATTEN_OK &&
        snapshot->reader->format == BATTEN_FORMAT_PARQUET) {
        (void)bt_check_parquet_footer(snapshot, &blame, &fault);
    }
    bt_release(snapshot);
    bt_release(file);
    if (blame != BT_BLAME_FOOTER) return BATTEN_OK;
    return bt_in_file(bt_pass_on(BATTEN_CORRUPT, &fault, err), path, err);
}

batten_status batten_compact(const char *path, const batten_maintain_options *options,
                             batten_report **report, batten_error *err) {
    if (report) *report = NULL;
    batten_maintain_options known;
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    if (known.part_bytes < 0)
        return bt_fail(err, BATTEN_INVALID, "the option `part_bytes` is out of range");
    bt_notes notes = {.path = path};
    batten_writer_options writing = bt_target_options(&known, &notes);
    bt_compaction compaction = {show_progress, &known, (uint64_t)known.part_bytes};
    batten_status status;
    BT_TRY_OR_DONE(bt_report_new(&notes.report, err));
    if (report) BT_TRY_OR_DONE(count_source(path, known.filesystem, &notes.report->totals, err));
    BT_TRY_OR_DONE(check_footer(path, known.filesystem, err));
    BT_TRY_OR_DONE(bt_compact(path, &writing, &compaction, err));
    if (report) BT_TRY_OR_DONE(bt_target_count(path, known.filesystem, &notes.report->totals, err));
done:
    bt_report_finish(notes.report, status == BATTEN_OK, report);
    return status;
}
