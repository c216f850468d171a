#include "dataset/read/read.h"

#include "base/interrupt.h"

/* Decoding this many unwanted bytes costs less than starting on another range. */
#define BRIDGED_GAP (8 * BT_KIB)
/* Scattered rows are read, and thinned out, about this much at a time. */
#define GROUP_SIZE (32 * BT_MIB)
/* Large rows go to the threads about this much at a time. */
#define LARGE_ROWS_SHARE (4 * BT_MIB)

static batten_status read_whole_spans(const bt_opened *file, const bt_fields *fields,
                                      const bt_span *spans, size_t count, bool is_scan,
                                      bt_array_list *out, batten_error *err) {
    const bt_reader *reader = file->reader;
    bt_vec ranges = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t stop = spans[i].start + spans[i].count;
        for (int64_t row = spans[i].start, batch = bt_reader_batch_of(reader, row); row < stop;
             batch++) {
            int64_t end = BT_MIN(stop, reader->row_starts[batch + 1]);
            bt_row_range range = {batch, row - reader->row_starts[batch], end - row};
            if (range.count > 0) bt_vec_append(&ranges, &range, sizeof range);
            row = end;
        }
    }
    batten_status status = bt_vec_check(&ranges, err);
    if (status == BATTEN_OK) {
        status = bt_fields_read(file, fields, BT_VEC_ITEMS(&ranges, bt_row_range),
                                BT_VEC_COUNT(&ranges, bt_row_range), is_scan, out, err);
    }
    bt_vec_free(&ranges);
    return status;
}

/* Several spans of one file, in groups that are each one call to its reader. */
typedef struct scattered_read {
    const bt_opened *file;
    const bt_fields *fields;
    bool is_scan;
    const bt_span *spans;
    int64_t bridged_rows;
    bt_vec group_starts; /* The size_t index of each group's first span, and then their count. */
} scattered_read;

static batten_status read_group(void *context, size_t index, bt_array_list *out,
                                batten_error *err) {
    const scattered_read *job = context;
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

/* Formats join the rows of one call, which would copy large values that can stay views. */
static batten_status read_group_by_row(void *context, size_t index, bt_array_list *out,
                                       batten_error *err) {
    const scattered_read *job = context;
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
    bool goes_by_row = job->bridged_rows == 0 && is_mapped && !job->is_scan;
    form_groups(job, count,
                (int64_t)((goes_by_row ? LARGE_ROWS_SHARE : GROUP_SIZE) / row_size) + 1);
    BT_TRY(bt_vec_check(&job->group_starts, err));
    return bt_collect_tasks(job->file->dataset->access.options.threads,
                            BT_VEC_COUNT(&job->group_starts, size_t) - 1,
                            goes_by_row ? read_group_by_row : read_group, job, out, err);
}

/* A run of a read's spans that lie in one file. */
typedef struct file_spans {
    size_t first, count;
} file_spans;

typedef struct spans_read {
    const batten_dataset *dataset;
    const bt_fields *fields;
    bool is_scan;
    bt_vec spans; /* Cut at the ends of files. */
    bt_vec files; /* Of file_spans. */
} spans_read;

static batten_status read_file(void *context, size_t index, bt_array_list *out, batten_error *err) {
    const spans_read *job = context;
    file_spans own = BT_VEC_ITEMS(&job->files, file_spans)[index];
    bt_span *spans = BT_VEC_ITEMS(&job->spans, bt_span) + own.first;
    bt_opened file;
    BT_TRY(bt_open_row(job->dataset, spans->start, &file, err));
    if (bt_span_end(spans[own.count - 1]) > bt_span_end(file.rows)) {
        /* The part is gone, and its rows now lie in several. */
        bt_opened_release(&file);
        return bt_read_spans(job->dataset, job->fields, spans, own.count, job->is_scan, out, err);
    }
    for (size_t i = 0; i < own.count; i++) spans[i].start -= file.shift;
    scattered_read scattered = {&file, job->fields, job->is_scan, spans, 0, {0}};
    batten_status status =
        own.count == 1 ? read_whole_spans(&file, job->fields, spans, 1, job->is_scan, out, err)
                       : read_scattered(&scattered, own.count, out, err);
    bt_vec_free(&scattered.group_starts);
    bt_opened_release(&file);
    return status;
}

static void divide_among_files(spans_read *job, const bt_span *spans, size_t count) {
    int64_t file_end = bt_span_end(bt_file_rows_at(job->dataset, spans->start));
    file_spans own = {0};
    for (size_t i = 0; i < count; i++) {
        BT_ASSERT(spans[i].count > 0 && (i == 0 || bt_span_end(spans[i - 1]) <= spans[i].start));
        for (int64_t row = spans[i].start, stop = bt_span_end(spans[i]); row < stop;) {
            if (row >= file_end) {
                bt_vec_append(&job->files, &own, sizeof own);
                own = (file_spans){own.first + own.count, 0};
                file_end = bt_span_end(bt_file_rows_at(job->dataset, row));
            }
            bt_span within = {row, BT_MIN(stop, file_end) - row};
            bt_vec_append(&job->spans, &within, sizeof within);
            own.count++;
            row += within.count;
        }
    }
    bt_vec_append(&job->files, &own, sizeof own);
}

batten_status bt_read_spans(const batten_dataset *dataset, const bt_fields *fields,
                            const bt_span *spans, size_t count, bool is_scan, bt_array_list *out,
                            batten_error *err) {
    if (count == 0) return BATTEN_OK;
    spans_read job = {.dataset = dataset, .fields = fields, .is_scan = is_scan};
    divide_among_files(&job, spans, count);
    batten_status status =
        job.spans.failed || job.files.failed
            ? bt_no_memory(err)
            : bt_collect_tasks(dataset->access.options.threads,
                               BT_VEC_COUNT(&job.files, file_spans), read_file, &job, out, err);
    bt_vec_free(&job.files);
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

batten_status batten_dataset_slice(const batten_dataset *dataset, batten_index rows,
                                   batten_table **out, batten_error *err) {
    bt_fields all = {.schema = dataset->schema};
    bt_array_list arrays = {0};
    bt_stride stride;
    batten_status status = bt_stride_of(rows, dataset->rows, "row", &stride, err);
    if (status == BATTEN_OK) status = bt_read_stride(dataset, &all, stride, &arrays, err);
    return bt_in_dataset(bt_table_finish(status, all.schema, &arrays, out, err), dataset, err);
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
    status = bt_table_finish(status, fields.schema, &arrays, out, err);
    bt_free(numbers);
    bt_fields_free(&fields);
    return bt_in_dataset(status, dataset, err);
}
