/* batten_verify(): examining a source (examine.h), and checking the indexes of its sound batches.
 */
#include <inttypes.h>

#include "format_api/fault.h"
#include "maintain/examine.h"
#include "maintain/indexes.h"
#include "maintain/target.h"

/* The batch's values are sound, so the finding names no rows as lost. */
static batten_status check_indexes(bt_examination *exam, const bt_damaged_file *damaged,
                                   bt_row_range range, batten_error *err) {
    batten_error fault;
    if (bt_check_indexes(damaged->reader, range, &fault) == BATTEN_OK) return BATTEN_OK;
    batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, damaged->file->path);
    finding.batch = range.batch;
    return bt_report_fault(exam->report, finding, &fault, err);
}

static batten_status verdict(const bt_report *report, batten_error *err) {
    int64_t count = report->totals.damage_count;
    if (count <= 1) return bt_pass_on(report->worst.status, &report->worst, err);
    return bt_fail(err, report->worst.status, "%s (and %" PRId64 " more %s)", report->worst.message,
                   count - 1, count == 2 ? "fault" : "faults");
}

batten_status batten_verify(const char *path, const batten_maintain_options *options,
                            batten_report **report, batten_error *err) {
    if (report) *report = NULL;
    batten_maintain_options known;
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    batten_dataset_options reading = bt_source_options(&known);
    reading.int96_unit = BATTEN_INT96_MILLISECONDS; /* Which holds every year. */
    bt_inventory inventory = {0};
    bt_examination exam = {.options = &known, .inventory = &inventory, .visit = check_indexes};
    batten_status status;
    BT_TRY_OR_DONE(bt_report_new(&exam.report, err));
    BT_TRY_OR_DONE(bt_inventory_take(path, &reading, exam.report, &inventory, err));
    if (inventory.is_manifest_whole) exam.schema = inventory.manifest->schema;
    BT_TRY_OR_DONE(bt_examine(&exam, err));
done:
    bt_inventory_free(&inventory);
    bool is_finished = status == BATTEN_OK;
    if (is_finished) status = verdict(exam.report, err);
    bt_report_finish(exam.report, is_finished, report);
    return status;
}
