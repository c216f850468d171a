#include "dataset/read/read.h"

#include "dataset/sources.h"
#include "metadata/foreign.h"
#include <stdlib.h>

/* A run of a read's spans that follow one another in one file. */
typedef struct file_spans {
    size_t first, count;
    int64_t shift;
    const void *interleaved; /* As in bt_opened. */
} file_spans;

typedef struct spans_read {
    const batten_dataset *dataset;
    const bt_fields *fields;
    bool is_scan;
    bt_vec spans;       /* Cut at the ends of files. */
    bt_vec runs;        /* Of file_spans. */
    bt_vec task_starts; /* If files are interleaved: each file's first run, and then their count. */
} spans_read;

/* Reads runs that are all of one file. */
static batten_status read_runs(const spans_read *job, const file_spans *runs, size_t count,
                               bt_array_list *out, batten_error *err) {
    const bt_span *all = BT_VEC_ITEMS(&job->spans, bt_span), *first = all + runs->first;
    bt_opened file;
    BT_TRY(bt_open_row(job->dataset, first->start, &file, err));
    bool has_moved = file.shift != runs->shift || file.interleaved != runs->interleaved ||
                     bt_span_end(first[runs->count - 1]) > bt_span_end(file.rows);
    bt_vec spans = {0};
    for (const file_spans *run = runs; run < runs + count; run++) {
        int64_t shift = has_moved ? 0 : run->shift;
        for (const bt_span *span = all + run->first; span < all + run->first + run->count; span++)
            bt_spans_append(&spans, (bt_span){span->start - shift, span->count});
    }
    const bt_span *wanted = BT_VEC_ITEMS(&spans, bt_span);
    size_t wanted_count = BT_VEC_COUNT(&spans, bt_span);
    batten_status status = bt_vec_check(&spans, err);
    if (status == BATTEN_OK && has_moved) {
        /* The part has gone since the spans were divided, so they are divided anew. */
        status =
            bt_read_spans(job->dataset, job->fields, wanted, wanted_count, job->is_scan, out, err);
    } else if (status == BATTEN_OK) {
        /* A scan comes back to the pages of an interleaved file, so those are worth caching. */
        status = bt_read_file_spans(&file, job->fields, wanted, wanted_count,
                                    job->is_scan && !file.interleaved, out, err);
    }
    bt_vec_free(&spans);
    bt_opened_release(&file);
    return status;
}

static batten_status read_run(void *context, size_t index, bt_array_list *out, batten_error *err) {
    const spans_read *job = context;
    return read_runs(job, BT_VEC_ITEMS(&job->runs, file_spans) + index, 1, out, err);
}

static batten_status read_file(void *context, size_t index, bt_array_list *out, batten_error *err) {
    const spans_read *job = context;
    const size_t *starts = BT_VEC_ITEMS(&job->task_starts, size_t) + index;
    return read_runs(job, BT_VEC_ITEMS(&job->runs, file_spans) + starts[0], starts[1] - starts[0],
                     out, err);
}

static int by_file(const void *left, const void *right) {
    const file_spans *a = left, *b = right;
    if (a->interleaved != b->interleaved)
        return (uintptr_t)a->interleaved < (uintptr_t)b->interleaved ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

/* Reads each file once, however many runs it has, and then puts the rows back in order. */
static batten_status read_interleaved(spans_read *job, bt_array_list *out, batten_error *err) {
    file_spans *runs = BT_VEC_ITEMS(&job->runs, file_spans);
    size_t count = BT_VEC_COUNT(&job->runs, file_spans);
    size_t span_count = BT_VEC_COUNT(&job->spans, bt_span);
    bt_span *order = bt_alloc_zeroed(span_count, sizeof *order);
    if (!order) return bt_no_memory(err);
    qsort(runs, count, sizeof *runs, by_file);
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !runs[i].interleaved || runs[i].interleaved != runs[i - 1].interleaved)
            bt_vec_append(&job->task_starts, &i, sizeof i);
        for (size_t k = runs[i].first; k < runs[i].first + runs[i].count; k++) {
            order[k] = (bt_span){rows, BT_VEC_ITEMS(&job->spans, bt_span)[k].count};
            rows += order[k].count;
        }
    }
    bt_vec_append(&job->task_starts, &count, sizeof count);
    bt_array_list arrays = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&job->task_starts, err));
    BT_TRY_OR_DONE(bt_collect_tasks(job->dataset->access.options.threads,
                                    BT_VEC_COUNT(&job->task_starts, size_t) - 1, read_file, job,
                                    &arrays, err));
    status = bt_collect_spans(job->fields->schema, &arrays, order, span_count, out, err);
done:
    bt_array_list_free(&arrays);
    bt_free(order);
    return status;
}

/* Returns how many of the runs lie in interleaved files. */
static size_t divide_among_files(spans_read *job, const bt_span *spans, size_t count) {
    bt_file_rows file = bt_file_rows_at(job->dataset, spans->start);
    file_spans run = {0, 0, file.shift, file.interleaved};
    size_t interleaved = file.interleaved != NULL;
    for (size_t i = 0; i < count; i++) {
        BT_ASSERT(spans[i].count > 0 && (i == 0 || bt_span_end(spans[i - 1]) <= spans[i].start));
        for (int64_t row = spans[i].start, stop = bt_span_end(spans[i]); row < stop;) {
            if (row >= bt_span_end(file.rows)) {
                bt_vec_append(&job->runs, &run, sizeof run);
                file = bt_file_rows_at(job->dataset, row);
                run = (file_spans){run.first + run.count, 0, file.shift, file.interleaved};
                interleaved += file.interleaved != NULL;
            }
            bt_span within = {row, BT_MIN(stop, bt_span_end(file.rows)) - row};
            bt_vec_append(&job->spans, &within, sizeof within);
            run.count++;
            row += within.count;
        }
    }
    bt_vec_append(&job->runs, &run, sizeof run);
    return interleaved;
}

batten_status bt_read_spans(const batten_dataset *dataset, const bt_fields *fields,
                            const bt_span *spans, size_t count, bool is_scan, bt_array_list *out,
                            batten_error *err) {
    BT_ASSERT(bt_spans_are_ordered(spans, count, batten_dataset_num_rows(dataset)));
    if (count == 0) return BATTEN_OK;
    spans_read job = {.dataset = dataset, .fields = fields, .is_scan = is_scan};
    size_t interleaved = divide_among_files(&job, spans, count);
    batten_status status;
    BT_TRY_OR_DONE(job.spans.failed || job.runs.failed ? bt_no_memory(err) : BATTEN_OK);
    /* The source column needs the rows' numbers, which a read of several runs at once loses. */
    status = interleaved > 1 && bt_find_source_column(dataset, fields->schema) == SIZE_MAX
                 ? read_interleaved(&job, out, err)
                 : bt_collect_tasks(dataset->access.options.threads,
                                    BT_VEC_COUNT(&job.runs, file_spans), read_run, &job, out, err);
done:
    bt_vec_free(&job.task_starts);
    bt_vec_free(&job.runs);
    bt_vec_free(&job.spans);
    return status;
}

typedef struct wanted_row {
    int64_t row;
    size_t position;
} wanted_row;

/* A radix sort, which is many times as fast as qsort() on the millions of rows of a shuffle.
 * Returns whichever of the two lists ends up sorted. */
static wanted_row *sort_rows(wanted_row *rows, wanted_row *spare, size_t count, int64_t limit) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    for (int shift = 0; shift < 63 && (limit >> shift) > 0; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(rows[i].row >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(rows[i].row >> shift) % DIGITS]++] = rows[i];
        wanted_row *sorted = spare;
        spare = rows;
        rows = sorted;
    }
    return rows;
}

/* Lists the distinct rows in `spans`, and in `order` where each of `rows` comes among those. */
static bool plan_shuffle(const int64_t *rows, size_t count, int64_t limit, bt_vec *spans,
                         bt_vec *order) {
    wanted_row *wanted = bt_alloc_zeroed(count, 2 * sizeof *wanted);
    int64_t *ranks = bt_alloc_zeroed(count, sizeof *ranks);
    bool has_memory = wanted && ranks;
    if (has_memory) {
        for (size_t i = 0; i < count; i++) wanted[i] = (wanted_row){rows[i], i};
        const wanted_row *sorted = sort_rows(wanted, wanted + count, count, limit);
        int64_t rank = -1;
        for (size_t i = 0; i < count; i++) {
            bool is_new = i == 0 || sorted[i].row != sorted[i - 1].row;
            if (is_new) bt_spans_append(spans, (bt_span){sorted[i].row, 1});
            rank += is_new;
            ranks[sorted[i].position] = rank;
        }
        for (size_t i = 0; i < count; i++) bt_spans_append(order, (bt_span){ranks[i], 1});
    }
    bt_free(ranks);
    bt_free(wanted);
    return has_memory;
}

typedef struct reordering {
    const batten_schema *schema;
    const bt_array_list *arrays;
    const bt_vec *order;
    size_t spans_per_task;
} reordering;

static batten_status reorder_some(void *context, size_t index, bt_array_list *out,
                                  batten_error *err) {
    const reordering *job = context;
    size_t first = index * job->spans_per_task;
    size_t count = BT_MIN(job->spans_per_task, BT_VEC_COUNT(job->order, bt_span) - first);
    return bt_collect_spans(job->schema, job->arrays, BT_VEC_ITEMS(job->order, bt_span) + first,
                            count, out, err);
}

batten_status bt_read_rows(const batten_dataset *dataset, const bt_fields *fields,
                           const int64_t *rows, size_t count, bt_array_list *out,
                           batten_error *err) {
    bool is_ascending = true;
    for (size_t i = 1; i < count; i++) is_ascending &= rows[i - 1] < rows[i];
    bt_vec spans = {0}, order = {0};
    for (size_t i = 0; i < count && is_ascending; i++)
        bt_spans_append(&spans, (bt_span){rows[i], 1});
    bool is_planned = is_ascending || plan_shuffle(rows, count, dataset->rows, &spans, &order);
    bt_array_list distinct = {0};
    batten_status status;
    BT_TRY_OR_DONE(is_planned && !spans.failed && !order.failed ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(bt_read_spans(dataset, fields, BT_VEC_ITEMS(&spans, bt_span),
                                 BT_VEC_COUNT(&spans, bt_span), false,
                                 is_ascending ? out : &distinct, err));
    if (!is_ascending) {
        reordering job = {fields->schema, &distinct, &order, BT_MAX(1 << 16, distinct.count)};
        size_t tasks = (BT_VEC_COUNT(&order, bt_span) - 1) / job.spans_per_task + 1;
        status =
            bt_collect_tasks(dataset->access.options.threads, tasks, reorder_some, &job, out, err);
    }
done:
    bt_array_list_free(&distinct);
    bt_vec_free(&order);
    bt_vec_free(&spans);
    return status;
}

batten_status bt_read_stride(const batten_dataset *dataset, const bt_fields *fields, bt_stride rows,
                             bt_array_list *out, batten_error *err) {
    if (rows.step == 1) {
        bt_span span = {rows.start, rows.count};
        return bt_read_spans(dataset, fields, &span, span.count > 0, false, out, err);
    }
    int64_t *numbers = bt_alloc_zeroed((size_t)rows.count, sizeof *numbers);
    if (!numbers) return bt_no_memory(err);
    for (int64_t i = 0; i < rows.count; i++) numbers[i] = rows.start + i * rows.step;
    batten_status status = bt_read_rows(dataset, fields, numbers, (size_t)rows.count, out, err);
    bt_free(numbers);
    return status;
}

batten_status bt_rows_within(bt_stride within, const int64_t *positions, size_t count,
                             int64_t **out, batten_error *err) {
    int64_t *rows = *out = bt_alloc_zeroed(count, sizeof *rows);
    if (!rows) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        bt_stride one;
        BT_TRY(bt_stride_of((batten_index){.start = positions[i]}, within.count, "row", &one, err));
        rows[i] = within.start + one.start * within.step;
    }
    return BATTEN_OK;
}

batten_status bt_fields_of_selection(const batten_schema *schema, const batten_selection *selection,
                                     bt_fields *out, batten_error *err) {
    batten_selection known;
    BT_TRY(bt_options_copy(&known, sizeof known, selection, err));
    if (known.filter || known.rows) {
        return bt_fail(err, BATTEN_INVALID, "this selection may have only columns");
    }
    return bt_fields_select(schema, known.columns, known.column_count, out, err);
}

batten_status batten_dataset_row(const batten_dataset *dataset, int64_t row, batten_array **out,
                                 batten_error *err) {
    *out = NULL;
    bt_stride one;
    bt_opened file = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_stride_of((batten_index){.start = row}, dataset->rows, "row", &one, err));
    BT_TRY_OR_DONE(bt_open_row(dataset, one.start, &file, err));
    bt_fields all = {.schema = dataset->schema};
    status = bt_read_row(&file, &all, one.start - file.shift, out, err);
done:
    bt_opened_release(&file);
    return bt_in_dataset(status, dataset, err);
}

/* Ends a read of `rows`, whose step is 0 if they are not evenly spaced. */
static batten_status finish_rows(batten_status status, const batten_dataset *dataset,
                                 const batten_schema *schema, bt_stride rows, bt_array_list *arrays,
                                 batten_table **out, batten_error *err) {
    batten_schema *described = NULL;
    if (status == BATTEN_OK) {
        status = bt_foreign_metadata_keep_rows(schema, dataset->rows, rows.start, rows.count,
                                               rows.step, &described, err);
    }
    status = bt_table_finish(status, described, arrays, out, err);
    batten_schema_release(described);
    return status;
}

static bt_stride stride_of_rows(const int64_t *rows, size_t count) {
    bt_stride stride = {count > 0 ? rows[0] : 0, (int64_t)count, count > 1 ? rows[1] - rows[0] : 1};
    for (size_t i = 2; i < count && stride.step != 0; i++) {
        if (rows[i] - rows[i - 1] != stride.step) stride.step = 0;
    }
    return stride;
}

batten_status batten_dataset_slice(const batten_dataset *dataset, batten_index rows,
                                   batten_table **out, batten_error *err) {
    bt_fields all = {.schema = dataset->schema};
    bt_array_list arrays = {0};
    bt_stride stride = {0};
    batten_status status = bt_stride_of(rows, dataset->rows, "row", &stride, err);
    if (status == BATTEN_OK) status = bt_read_stride(dataset, &all, stride, &arrays, err);
    return bt_in_dataset(finish_rows(status, dataset, all.schema, stride, &arrays, out, err),
                         dataset, err);
}

batten_status batten_dataset_take(const batten_dataset *dataset, const int64_t *rows, size_t count,
                                  const batten_selection *selection, batten_table **out,
                                  batten_error *err) {
    bt_fields fields = {0};
    bt_array_list arrays = {0};
    int64_t *numbers = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_fields_of_selection(dataset->schema, selection, &fields, err));
    BT_TRY_OR_DONE(bt_rows_within((bt_stride){0, dataset->rows, 1}, rows, count, &numbers, err));
    status = bt_read_rows(dataset, &fields, numbers, count, &arrays, err);
done:
    status =
        finish_rows(status, dataset, fields.schema,
                    stride_of_rows(numbers, status == BATTEN_OK ? count : 0), &arrays, out, err);
    bt_free(numbers);
    bt_fields_free(&fields);
    return bt_in_dataset(status, dataset, err);
}
