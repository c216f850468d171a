#include "maintain/examine.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "format_api/fault.h"

enum { RANGE_SIZE = 64 << 20, PROGRESS_PER_FILE = 1 << 20 };

static void show_progress(bt_examination *exam, const bt_fragment *fragment, double share) {
    const batten_dataset *files = exam->inventory->files;
    if (!exam->options->progress) return;
    uint64_t before = (uint64_t)(fragment - files->fragments) * PROGRESS_PER_FILE;
    exam->progress = BT_MAX(exam->progress, before + (uint64_t)(share * (double)PROGRESS_PER_FILE));
    exam->options->progress(exam->options->progress_context, exam->progress,
                            files->fragment_count * PROGRESS_PER_FILE);
}

static batten_status read_range(bt_examination *exam, const bt_damaged_file *damaged,
                                bt_row_range range, batten_error *err) {
    const bt_reader *reader = damaged->reader;
    bt_read_request request = {
        .schema = reader->schema, .ranges = &range, .range_count = 1, .is_scan = true};
    bt_array_list arrays = {0};
    batten_status status = reader->ops->read(reader, &request, &arrays, err);
    bt_array_list_free(&arrays);
    int64_t done = reader->row_starts[range.batch] + range.start + range.count;
    show_progress(exam, damaged->fragment, (double)done / (double)bt_reader_rows(reader));
    return status;
}

static batten_status visit_ranges(bt_examination *exam, const bt_damaged_file *damaged,
                                  int64_t batch, bt_range_visitor visit, batten_error *err) {
    const bt_reader *reader = damaged->reader;
    int64_t rows = bt_reader_batch_rows(reader, batch);
    uint64_t size;
    BT_TRY(reader->ops->estimate_size(reader, batch, NULL, &size, err));
    int64_t steps = (int64_t)(size / RANGE_SIZE) + 1, step = rows / steps + (rows % steps > 0);
    for (bt_row_range range = {batch}; range.start < rows; range.start += range.count) {
        range.count = BT_MIN(step, rows - range.start);
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(visit(exam, damaged, range, err));
    }
    return BATTEN_OK;
}

static batten_status check_batch(bt_examination *exam, const bt_damaged_file *damaged,
                                 int64_t batch, bool *has_checksum, batten_error *err) {
    uint64_t digest;
    BT_TRY(damaged->reader->ops->fingerprint(damaged->reader, batch, &digest, has_checksum, err));
    BT_TRY(visit_ranges(exam, damaged, batch, read_range, err));
    if (*has_checksum || !damaged->is_altered) return BATTEN_OK;
    return bt_corrupt(err, "batch %" PRId64 " has no checksum to show that the damage is elsewhere",
                      batch);
}

static batten_status report_batch(bt_examination *exam, const bt_damaged_file *damaged,
                                  int64_t batch, batten_error *fault, batten_error *err) {
    const bt_reader *reader = damaged->reader;
    batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, damaged->file->path);
    finding.batch = batch;
    finding.first_row = exam->next_row;
    finding.rows = bt_reader_batch_rows(reader, batch);
    bt_extent extent;
    if (reader->ops->extent(reader, batch, &extent, NULL) == BATTEN_OK) {
        finding.offset = (int64_t)extent.offset;
        finding.size = (int64_t)extent.size;
    }
    if (bt_is_fault(fault->status) && finding.first_row >= 0 && finding.rows > 0) {
        bt_error_prefix(fault, "rows %" PRId64 " to %" PRIu64, finding.first_row,
                        (uint64_t)finding.first_row + (uint64_t)finding.rows - 1);
    }
    (void)bt_in_file(fault->status, finding.path, fault);
    return bt_report_fault(exam->report, finding, fault, err);
}

/* Counts stop at their largest value: files may claim any number of rows of no size. */
static int64_t sum(int64_t a, int64_t b) {
    int64_t total;
    return bt_add(a, b, &total) ? total : INT64_MAX;
}

static batten_status examine_batch(bt_examination *exam, const bt_damaged_file *damaged,
                                   int64_t batch, batten_error *err) {
    batten_report *totals = &exam->report->totals;
    int64_t rows = bt_reader_batch_rows(damaged->reader, batch);
    bool has_checksum = false;
    batten_error fault;
    if (check_batch(exam, damaged, batch, &has_checksum, &fault) == BATTEN_OK) {
        totals->batches++;
        totals->rows = sum(totals->rows, rows);
        totals->unchecksummed_batches += !has_checksum;
        BT_TRY(visit_ranges(exam, damaged, batch, exam->visit, err));
    } else {
        BT_TRY(report_batch(exam, damaged, batch, &fault, err));
    }
    totals->source_batches++;
    if (exam->next_row >= 0) exam->next_row = sum(exam->next_row, rows);
    return BATTEN_OK;
}

static batten_status report_gap(bt_examination *exam, const bt_damaged_file *damaged,
                                const bt_gap *gap, batten_error *err) {
    batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, damaged->file->path);
    if (gap == BT_VEC_ITEMS(&damaged->gaps, bt_gap)) finding.batch = gap->next_batch;
    finding.first_row = exam->next_row;
    finding.offset = (int64_t)gap->extent.offset;
    finding.size = (int64_t)gap->extent.size;
    exam->next_row = -1;
    return bt_report_add(exam->report, finding, err,
                         "the %" PRId64 " bytes from byte %" PRId64 " on cannot be read: %s",
                         finding.size, finding.offset, gap->reason);
}

static batten_status examine_batches(bt_examination *exam, const bt_damaged_file *damaged,
                                     batten_error *err) {
    const bt_gap *gaps = BT_VEC_ITEMS(&damaged->gaps, bt_gap);
    size_t gap = 0, gap_count = BT_VEC_COUNT(&damaged->gaps, bt_gap);
    for (int64_t batch = 0; batch <= damaged->reader->batch_count; batch++) {
        for (; gap < gap_count && gaps[gap].next_batch == batch; gap++) {
            BT_TRY(report_gap(exam, damaged, &gaps[gap], err));
        }
        if (batch < damaged->reader->batch_count) BT_TRY(examine_batch(exam, damaged, batch, err));
    }
    return bt_damaged_file_check_end(exam, damaged, err);
}

/* If a part fails its hash but none of its batches is damaged, it may be another file
 * altogether. */
static batten_status check_identity(bt_examination *exam, bt_damaged_file *damaged,
                                    batten_error *err) {
    if (!damaged->is_altered || damaged->is_salvaged) return BATTEN_OK;
    for (int64_t batch = 0; batch < damaged->reader->batch_count; batch++) {
        bool has_checksum;
        batten_error fault;
        batten_status status = check_batch(exam, damaged, batch, &has_checksum, &fault);
        if (status != BATTEN_OK)
            return bt_is_fault(status) ? BATTEN_OK : bt_pass_on(status, &fault, err);
    }
    return bt_damaged_file_give_up(
        exam, damaged,
        "it can be read, but nothing shows that its rows are the ones that were committed", err);
}

static batten_status examine_file(bt_examination *exam, const bt_fragment *fragment,
                                  batten_error *err) {
    batten_report *totals = &exam->report->totals;
    int64_t first_row = exam->next_row, damage_before = totals->damage_count;
    bt_damaged_file damaged;
    batten_status status = bt_damaged_file_open(exam, fragment, &damaged, err);
    if (status == BATTEN_OK && damaged.reader) status = check_identity(exam, &damaged, err);
    if (status == BATTEN_OK && damaged.reader) status = examine_batches(exam, &damaged, err);

    int64_t rows = damaged.reader ? bt_reader_rows(damaged.reader) : 0;
    if (fragment->part) rows = fragment->part->rows;
    bool is_count_sure = fragment->part || (damaged.reader && !damaged.is_salvaged);
    exam->next_row = first_row >= 0 && is_count_sure ? sum(first_row, rows) : -1;
    totals->source_rows = sum(totals->source_rows, rows);
    totals->source_files++;
    totals->files += totals->damage_count == damage_before;
    bt_damaged_file_free(&damaged);
    return status;
}

batten_status bt_examine(bt_examination *exam, batten_error *err) {
    const batten_dataset *files = exam->inventory->files;
    for (size_t i = 0; i < files->fragment_count; i++) {
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(examine_file(exam, &files->fragments[i], err));
        show_progress(exam, &files->fragments[i], 1);
    }
    return BATTEN_OK;
}
