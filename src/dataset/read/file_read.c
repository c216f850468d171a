#include "dataset/read/file_read.h"

#include "base/interrupt.h"
#include "base/search.h"
#include "dataset/read/budget.h"
#include "dataset/read/collect.h"

/* Decoding this many unwanted bytes costs less than starting on another range. */
#define BRIDGED_GAP (8 * BT_KIB)
/* Scattered rows are read in groups of about this many bytes, and each group's unwanted rows are
 * dropped before the next is read. */
#define GROUP_SIZE (32 * BT_MIB)
/* Large rows go to the threads about this much at a time. */
#define LARGE_ROWS_GROUP (4 * BT_MIB)
/* Spans that average fewer rows than this are given to the reader as a list of rows, if it can. */
enum { SHORT_SPAN = 64 };

void bt_chosen_ranges(const bt_reader *reader, bt_chosen_rows chosen, bt_vec *out) {
    const int64_t *rows = chosen.rows;
    int64_t next_row = chosen.among.start;
    for (size_t left = chosen.count; left > 0;) {
        int64_t batch = bt_reader_batch_of(reader, rows ? *rows : next_row);
        bt_span all = {reader->row_starts[batch], bt_reader_batch_rows(reader, batch)};
        bt_span span = bt_span_overlap(all, chosen.among);
        next_row = bt_span_end(span);
        size_t count = rows ? bt_last_at_most(rows, left, next_row - 1) + 1 : (size_t)span.count;
        bt_row_range range = {batch, span.start - all.start, span.count,
                              count < (size_t)span.count ? rows : NULL, count};
        bt_vec_append(out, &range, sizeof range);
        if (rows) rows += count;
        left -= count;
    }
}

/* Frees the ranges. */
static batten_status read_ranges(const bt_opened *file, const bt_fields *fields, bt_vec *ranges,
                                 bool is_scan, bt_array_list *out, batten_error *err) {
    batten_status status = bt_vec_check(ranges, err);
    if (status == BATTEN_OK) {
        status = bt_fields_read(file, fields, BT_VEC_ITEMS(ranges, bt_row_range),
                                BT_VEC_COUNT(ranges, bt_row_range), is_scan, out, err);
    }
    bt_vec_free(ranges);
    return status;
}

static batten_status read_whole_spans(const bt_opened *file, const bt_fields *fields,
                                      const bt_span *spans, size_t count, bool is_scan,
                                      bt_array_list *out, batten_error *err) {
    bt_vec ranges = {0};
    for (size_t i = 0; i < count; i++)
        bt_chosen_ranges(file->reader, (bt_chosen_rows){spans[i], NULL, (size_t)spans[i].count},
                         &ranges);
    return read_ranges(file, fields, &ranges, is_scan, out, err);
}

static batten_status read_listed_rows(const bt_opened *file, const bt_fields *fields,
                                      bt_chosen_rows chosen, bool is_scan, bt_array_list *out,
                                      batten_error *err) {
    BT_ASSERT(file->reader->ops->match && chosen.count > 0);
    bt_vec ranges = {0};
    bt_chosen_ranges(file->reader, chosen, &ranges);
    return read_ranges(file, fields, &ranges, is_scan, out, err);
}

/* Several spans of one file, in groups that are each one call to its reader. */
typedef struct scattered_read {
    const bt_opened *file;
    const bt_fields *fields;
    bool is_scan;
    const bt_span *spans;
    int64_t bridged_rows;
    bt_vec group_starts; /* The size_t index of each group's first span, and then their count. */
    bool goes_by_row;
    bt_result_budget budget;
} scattered_read;

static batten_status read_group_at_once(const scattered_read *job, size_t index, bt_array_list *out,
                                        batten_error *err) {
    const size_t *starts = BT_VEC_ITEMS(&job->group_starts, size_t) + index;
    bt_vec covers = {0}, wanted = {0};
    int64_t covered = 0;
    for (size_t i = starts[0]; i < starts[1]; i++) {
        bt_span span = job->spans[i];
        int64_t gap =
            i > starts[0] ? span.start - job->spans[i - 1].start - job->spans[i - 1].count : 0;
        if (gap > job->bridged_rows) gap = 0;
        bt_spans_append(&covers, (bt_span){span.start - gap, span.count + gap});
        bt_spans_append(&wanted, (bt_span){covered + gap, span.count});
        covered += gap + span.count;
    }
    bt_array_list arrays = {0};
    batten_status status;
    BT_TRY_OR_DONE(covers.failed || wanted.failed ? bt_no_memory(err) : BATTEN_OK);
    BT_TRY_OR_DONE(read_whole_spans(job->file, job->fields, BT_VEC_ITEMS(&covers, bt_span),
                                    BT_VEC_COUNT(&covers, bt_span), job->is_scan, &arrays, err));
    status = bt_collect_spans(job->fields->schema, &arrays, BT_VEC_ITEMS(&wanted, bt_span),
                              BT_VEC_COUNT(&wanted, bt_span), out, err);
done:
    bt_array_list_free(&arrays);
    bt_vec_free(&wanted);
    bt_vec_free(&covers);
    return status;
}

static batten_status read_group_as_list(const scattered_read *job, size_t index, bt_array_list *out,
                                        batten_error *err) {
    const size_t *starts = BT_VEC_ITEMS(&job->group_starts, size_t) + index;
    const bt_span *first = job->spans + starts[0], *end = job->spans + starts[1];
    size_t count = 0;
    for (const bt_span *span = first; span < end; span++) count += (size_t)span->count;
    if (count / SHORT_SPAN >= (size_t)(end - first))
        return read_group_at_once(job, index, out, err);
    int64_t *rows = bt_alloc(count * sizeof *rows), *next = rows;
    if (!rows) return bt_no_memory(err);
    for (const bt_span *span = first; span < end; span++) {
        for (int64_t i = 0; i < span->count; i++) *next++ = span->start + i;
    }
    bt_chosen_rows chosen = {{first->start, bt_span_end(end[-1]) - first->start}, rows, count};
    bt_array_list arrays = {0};
    batten_status status =
        read_listed_rows(job->file, job->fields, chosen, job->is_scan, &arrays, err);
    if (status == BATTEN_OK) status = bt_collect_joined(job->fields->schema, &arrays, out, err);
    bt_array_list_free(&arrays);
    bt_free(rows);
    return status;
}

/* A format's reader concatenates the rows of one call. That would copy large values, which can stay
 * views if they are read apart. */
static batten_status read_group_by_row(const scattered_read *job, size_t index, bt_array_list *out,
                                       batten_error *err) {
    const size_t *starts = BT_VEC_ITEMS(&job->group_starts, size_t) + index;
    for (const bt_span *span = job->spans + starts[0]; span < job->spans + starts[1]; span++) {
        for (int64_t i = 0; i < span->count; i++) {
            batten_array *row = NULL;
            BT_TRY(bt_check_interrupt(err));
            BT_TRY(bt_read_row(job->file, job->fields, span->start + i, &row, err));
            BT_TRY(bt_array_list_push(out, row, err));
        }
    }
    return BATTEN_OK;
}

static batten_status read_group(void *context, size_t index, bt_array_list *out,
                                batten_error *err) {
    scattered_read *job = context;
    size_t first = out->count;
    if (job->goes_by_row) {
        BT_TRY(read_group_by_row(job, index, out, err));
    } else if (job->file->reader->ops->match && job->bridged_rows > 0) {
        BT_TRY(read_group_as_list(job, index, out, err));
    } else {
        BT_TRY(read_group_at_once(job, index, out, err));
    }
    return bt_result_budget_charge(&job->budget, job->file->reader, out, first, err);
}

static void form_groups(scattered_read *job, size_t count, int64_t group_rows) {
    const bt_span *spans = job->spans;
    int64_t room = 0;
    for (size_t i = 0; i < count; i++) {
        if (room <= 0) {
            bt_vec_append(&job->group_starts, &i, sizeof i);
            room = group_rows;
        } else {
            int64_t gap = spans[i].start - spans[i - 1].start - spans[i - 1].count;
            room -= BT_MIN(gap, job->bridged_rows);
        }
        room -= spans[i].count;
    }
    bt_vec_append(&job->group_starts, &count, sizeof count);
}

static batten_status read_scattered(scattered_read *job, size_t count, bt_array_list *out,
                                    batten_error *err) {
    const bt_reader *reader = job->file->reader;
    uint64_t row_size;
    int64_t batch = bt_reader_batch_of(reader, job->spans[count / 2].start);
    BT_TRY(bt_fields_row_size(job->file, job->fields, batch, &row_size, err));
    job->bridged_rows = (int64_t)(BRIDGED_GAP / row_size);
    bool is_mapped = reader->source && reader->source->mapping.data;
    job->goes_by_row = job->bridged_rows == 0 && is_mapped && !job->is_scan;
    form_groups(job, count,
                (int64_t)((job->goes_by_row ? LARGE_ROWS_GROUP : GROUP_SIZE) / row_size) + 1);
    BT_TRY(bt_vec_check(&job->group_starts, err));
    return bt_collect_tasks(job->file->dataset->access.options.threads,
                            BT_VEC_COUNT(&job->group_starts, size_t) - 1, read_group, job, out,
                            err);
}

batten_status bt_read_file_spans(const bt_opened *file, const bt_fields *fields,
                                 const bt_span *spans, size_t count, bool is_scan,
                                 bt_array_list *out, batten_error *err) {
    BT_ASSERT(bt_spans_are_ordered(spans, count, bt_reader_rows(file->reader)));
    if (count == 1) return read_whole_spans(file, fields, spans, 1, is_scan, out, err);
    scattered_read job = {file, fields, is_scan, spans, 0, {0}};
    batten_status status = read_scattered(&job, count, out, err);
    bt_vec_free(&job.group_starts);
    return status;
}

batten_status bt_read_chosen_rows(const bt_opened *file, const bt_fields *fields,
                                  bt_chosen_rows chosen, bool is_scan, bt_array_list *out,
                                  batten_error *err) {
    if (chosen.count == 0) return BATTEN_OK;
    uint64_t row_size;
    int64_t batch = bt_reader_batch_of(file->reader, chosen.among.start);
    BT_TRY(bt_fields_row_size(file, fields, batch, &row_size, err));
    bt_array_list arrays = {0};
    bt_vec spans = {0};
    batten_status status;
    if (row_size <= BRIDGED_GAP || !chosen.rows) {
        BT_TRY_OR_DONE(read_listed_rows(file, fields, chosen, is_scan, &arrays, err));
        status = bt_collect_joined(fields->schema, &arrays, out, err);
    } else { /* Large rows can stay views. */
        for (size_t i = 0; i < chosen.count; i++)
            bt_spans_append(&spans, (bt_span){chosen.rows[i], 1});
        BT_TRY_OR_DONE(bt_vec_check(&spans, err));
        bt_fields unshared = *fields; /* Several threads will read them, and a memo serves one. */
        unshared.memo = NULL;
        status = bt_read_file_spans(file, &unshared, BT_VEC_ITEMS(&spans, bt_span),
                                    BT_VEC_COUNT(&spans, bt_span), is_scan, out, err);
    }
done:
    bt_array_list_free(&arrays);
    bt_vec_free(&spans);
    return status;
}

batten_status bt_read_row(const bt_opened *file, const bt_fields *fields, int64_t row,
                          batten_array **out, batten_error *err) {
    int64_t batch = bt_reader_batch_of(file->reader, row);
    bt_row_range range = {batch, row - file->reader->row_starts[batch], 1};
    bt_array_list arrays = {0};
    batten_status status = bt_fields_read(file, fields, &range, 1, false, &arrays, err);
    *out = NULL;
    for (size_t i = 0; i < arrays.count && status == BATTEN_OK && !*out; i++) {
        if (arrays.items[i]->length == 1) *out = batten_array_retain(arrays.items[i]);
    }
    bt_array_list_free(&arrays);
    return status;
}
