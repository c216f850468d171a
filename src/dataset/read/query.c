#include "dataset/read/query.h"

#include "base/interrupt.h"
#include "dataset/read/prune.h"

/* Each thread of a filtered read decodes about this many bytes, and drops the rows that fail,
 * before it decodes more. */
#define FILTER_BUDGET (64 * BT_MIB)
/* Pruning by page can leave many short morsels. With this many rows in all, they are no lookup. */
enum { FEWEST_BROAD_ROWS = 1 << 18 };

bt_cursor bt_cursor_over(const bt_query *query, bt_span rows) {
    return (bt_cursor){.query = query, .next_row = rows.start, .stop = rows.start + rows.count};
}

int64_t bt_cursor_position(const bt_cursor *cursor) {
    bool has_span = cursor->next_span < BT_VEC_COUNT(&cursor->spans, bt_span);
    return has_span ? BT_VEC_ITEMS(&cursor->spans, bt_span)[cursor->next_span].start
                    : BT_MIN(cursor->next_row, cursor->stop);
}

void bt_cursor_free(bt_cursor *cursor) {
    bt_opened_release(&cursor->file);
    bt_vec_free(&cursor->spans);
}

static batten_status measure_rows(bt_cursor *cursor, int64_t batch, batten_error *err) {
    const bt_query *query = cursor->query;
    uint64_t tested = 0;
    BT_TRY(bt_fields_row_size(&cursor->file, &query->kept, batch, &cursor->row_size, err));
    if (query->predicate.count == 0) return BATTEN_OK;
    BT_TRY(bt_fields_row_size(&cursor->file, &query->tested, batch, &tested, err));
    /* Filtering also takes up to one span for each row. */
    cursor->row_size = BT_MAX(cursor->row_size, tested + sizeof(bt_span));
    return BATTEN_OK;
}

/* Moves past the next batch of the open file, and lists its rows that may pass. */
static batten_status look_at_batch(bt_cursor *cursor, batten_error *err) {
    const bt_opened *file = &cursor->file;
    BT_TRY(bt_reader_check_row_count(file->reader, err));
    int64_t batch = bt_reader_batch_of(file->reader, cursor->next_row - file->shift);
    int64_t batch_start = file->reader->row_starts[batch] + file->shift;
    bt_span wanted = bt_span_overlap(bt_opened_batch_rows(file, batch),
                                     (bt_span){cursor->next_row, cursor->stop - cursor->next_row});

    cursor->spans.size = cursor->next_span = 0;
    BT_TRY(bt_prune_batch(cursor->query, file, batch, &cursor->spans, err));
    bt_span *spans = BT_VEC_ITEMS(&cursor->spans, bt_span);
    size_t kept = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&cursor->spans, bt_span); i++) {
        bt_span span = {batch_start + spans[i].start, spans[i].count};
        spans[kept] = bt_span_overlap(span, wanted);
        kept += spans[kept].count > 0;
    }
    cursor->spans.size = kept * sizeof *spans;
    cursor->next_row = wanted.start + wanted.count;
    return kept > 0 ? measure_rows(cursor, batch, err) : BATTEN_OK;
}

static bool has_left_file(const bt_cursor *cursor) {
    return !cursor->file.reader || cursor->next_row >= bt_span_end(cursor->file.rows);
}

/* Opens the next row's file, or moves past it if it can be ruled out unopened. */
static batten_status enter_file(bt_cursor *cursor, batten_error *err) {
    bt_opened_release(&cursor->file);
    int64_t row = cursor->next_row;
    BT_TRY(bt_prune_file(cursor->query, &cursor->next_row, err));
    if (cursor->next_row > row) return BATTEN_OK;
    return bt_open_row(cursor->query->dataset, row, &cursor->file, err);
}

/* Moves the cursor's next span, or a share of it, into the morsel; false if the morsel is complete.
 */
static bool take_span(bt_cursor *cursor, uint64_t budget, bt_morsel *morsel) {
    bt_span *span = BT_VEC_ITEMS(&cursor->spans, bt_span) + cursor->next_span;
    int64_t budget_rows = (int64_t)BT_MAX(budget / cursor->row_size, 1), count = span->count;
    if (morsel->rows.count == 0) {
        morsel->rows.start = span->start;
        if (count / 2 > budget_rows) count = (count - 1) / ((count - 1) / budget_rows + 1) + 1;
    } else if (morsel->rows.start + morsel->rows.count != span->start ||
               (uint64_t)count > (budget - morsel->size) / cursor->row_size) {
        return false;
    }
    morsel->rows.count += count;
    morsel->size += (uint64_t)count * cursor->row_size;
    *span = (bt_span){span->start + count, span->count - count};
    cursor->next_span += span->count == 0;
    return span->count == 0 && morsel->size < budget;
}

batten_status bt_cursor_next(bt_cursor *cursor, uint64_t budget, bt_morsel *out,
                             batten_error *err) {
    *out = (bt_morsel){0};
    for (;;) {
        if (cursor->next_span < BT_VEC_COUNT(&cursor->spans, bt_span)) {
            if (!take_span(cursor, budget, out)) return BATTEN_OK;
        } else if (cursor->next_row >= cursor->stop ||
                   (has_left_file(cursor) && out->rows.count > 0)) {
            return BATTEN_OK;
        } else {
            BT_TRY(bt_check_interrupt(err));
            BT_TRY(has_left_file(cursor) ? enter_file(cursor, err) : look_at_batch(cursor, err));
        }
    }
}

static batten_status read_passing(const bt_query *query, bt_span rows, bool is_scan, bool is_broad,
                                  bt_array_list *out, batten_error *err) {
    if (query->predicate.count > 0)
        return bt_read_matches(query, rows, is_scan, is_broad, out, err);
    return bt_read_spans(query->dataset, &query->kept, &rows, rows.count > 0, is_scan, out, err);
}

typedef struct morsel_round {
    const bt_query *query;
    bool is_scan;
    bt_result_budget *budget;
    int64_t row_count;                      /* Of all the morsels. */
    bt_span morsels[BT_MAX_OPEN_FILES / 2]; /* Few enough that their files are still open. */
} morsel_round;

static batten_status read_morsel(void *context, size_t index, bt_array_list *out,
                                 batten_error *err) {
    const morsel_round *job = context;
    size_t first = out->count;
    bool is_broad = job->row_count >= FEWEST_BROAD_ROWS;
    BT_TRY(read_passing(job->query, job->morsels[index], job->is_scan, is_broad, out, err));
    if (job->is_scan || out->count == first) return BATTEN_OK;
    bt_opened file;
    BT_TRY(bt_open_row(job->query->dataset, job->morsels[index].start, &file, err));
    batten_status status = bt_result_budget_charge(job->budget, file.reader, out, first, err);
    bt_opened_release(&file);
    return status;
}

batten_status bt_cursor_read(bt_cursor *cursor, bool is_scan, bt_array_list *out, bool *is_done,
                             batten_error *err) {
    morsel_round job = {.query = cursor->query, .is_scan = is_scan, .budget = &cursor->budget};
    size_t count = 0;
    *is_done = false;
    for (uint64_t size = 0;
         count < BT_COUNT_OF(job.morsels) && (!is_scan || size < BT_SCAN_BUDGET / 2);) {
        bt_morsel morsel;
        BT_TRY(bt_cursor_next(cursor, is_scan ? BT_SCAN_BUDGET : FILTER_BUDGET, &morsel, err));
        if ((*is_done = morsel.rows.count == 0)) break;
        job.morsels[count++] = morsel.rows;
        job.row_count += morsel.rows.count;
        size += morsel.size;
    }
    int threads = cursor->query->dataset->access.options.threads;
    return count > 0 ? bt_collect_tasks(threads, count, read_morsel, &job, out, err) : BATTEN_OK;
}

typedef struct filtered_read {
    const bt_query *query;
    bt_vec files; /* A bt_span for each file that may hold a row that passes. */
} filtered_read;

static batten_status list_files(filtered_read *job, bt_span rows, batten_error *err) {
    for (int64_t row = rows.start, next = row; row < bt_span_end(rows); row = next) {
        BT_TRY(bt_prune_file(job->query, &next, err));
        if (next > row) continue;
        next =
            BT_MIN(bt_span_end(bt_file_rows_at(job->query->dataset, row).rows), bt_span_end(rows));
        bt_vec_append(&job->files, &(bt_span){row, next - row}, sizeof(bt_span));
    }
    return bt_vec_check(&job->files, err);
}

static batten_status filter_file(void *context, size_t index, bt_array_list *out,
                                 batten_error *err) {
    const filtered_read *job = context;
    bt_cursor cursor = bt_cursor_over(job->query, BT_VEC_ITEMS(&job->files, bt_span)[index]);
    batten_status status = BATTEN_OK;
    for (bool is_done = false; !is_done && status == BATTEN_OK;) {
        status = bt_cursor_read(&cursor, false, out, &is_done, err);
    }
    bt_cursor_free(&cursor);
    return status;
}

batten_status bt_query_read(const bt_query *query, bt_span rows, batten_table **out,
                            batten_error *err) {
    const batten_dataset *dataset = query->dataset;
    bt_array_list arrays = {0};
    batten_status status = BATTEN_OK;
    if (query->predicate.count == 0) {
        status = read_passing(query, rows, false, false, &arrays, err);
    } else {
        filtered_read job = {query};
        status = list_files(&job, rows, err);
        if (status == BATTEN_OK && job.files.size > 0) {
            status =
                bt_collect_tasks(dataset->access.options.threads, BT_VEC_COUNT(&job.files, bt_span),
                                 filter_file, &job, &arrays, err);
        }
        bt_vec_free(&job.files);
    }
    status = bt_table_finish(status, query->kept.schema, &arrays, out, err);
    return bt_in_dataset(status, dataset, err);
}

batten_status batten_dataset_read(const batten_dataset *dataset, const batten_selection *selection,
                                  batten_table **out, batten_error *err) {
    *out = NULL;
    bt_query *query = NULL;
    BT_TRY(bt_query_new(dataset, selection, &query, err));
    batten_status status = bt_query_read(query, query->rows, out, err);
    bt_release(query);
    return status;
}
