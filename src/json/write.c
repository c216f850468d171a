/* Writes rows as JSON Lines, on every core and in bounded memory.
 *
 * Rows are printed in slices, and those in rounds. While the other threads print one round, the
 * caller's thread outputs the round before. A slice stops early when its text is full, and the rest
 * of its rows are then printed straight to the output, however large they are. */
#include "array/array.h"
#include "array/check_views.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "batten/config.h"
#include "json/print.h"

#define SLICE_SIZE (192 * BT_KIB)
#define FULL_SLICE_SIZE BT_MIB
#define OUTPUT_SIZE (96 * BT_KIB)

enum { SLICES_PER_THREAD = 4, MOST_SLICES = 64, MOST_GROWTH = 16 };

typedef struct slice {
    int64_t start, end;
    int64_t next; /* The rows before this one are in `text`. */
    bt_vec text;
} slice;

typedef struct slice_round {
    slice slices[MOST_SLICES];
    size_t count;
} slice_round;

typedef struct row_writer {
    const batten_array *rows;
    bt_json_keys keys;
    batten_json_output output;
    void *context;
    slice_round *printing, *printed;
    int64_t planned_rows, written_rows;
    uint64_t written_size;
    uint64_t row_size; /* The mean, in the round that was output last; at first 0. */
} row_writer;

/* ---- Printing ---- */

static batten_status refuse_more(bt_json_printer *printer) {
    (void)printer;
    return BATTEN_LIMIT;
}

static batten_status print_slice(const row_writer *self, slice *part, batten_error *err) {
    bt_json_printer printer = {part->text, refuse_more, FULL_SLICE_SIZE, .err = err};
    batten_status status = BATTEN_OK;
    size_t whole_size = printer.text.size = 0;
    int64_t row = part->start;
    for (; row < part->end && self->row_size < FULL_SLICE_SIZE; row++) {
        status = bt_json_print_row(&printer, &self->keys, (batten_value){self->rows, row});
        if (status != BATTEN_OK) break;
        whole_size = printer.text.size;
    }
    part->next = row;
    part->text = printer.text;
    part->text.size = whole_size;
    return status == BATTEN_LIMIT ? BATTEN_OK : status;
}

/* ---- Output ---- */

static batten_status output_text(row_writer *self, bt_vec *text, batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    int failure = text->size > 0 ? self->output(self->context, text->data, text->size) : 0;
    self->written_size += text->size;
    text->size = 0;
    if (failure == 0) return BATTEN_OK;
    bt_error_set(err, BATTEN_IO, "cannot write JSON: %s", strerror(failure));
    if (err) err->system_errno = failure;
    return BATTEN_IO;
}

static batten_status flush(bt_json_printer *printer) {
    return output_text(printer->context, &printer->text, printer->err);
}

static batten_status output_slice(row_writer *self, slice *part, batten_error *err) {
    BT_TRY(output_text(self, &part->text, err));
    bt_json_printer rest = {part->text, flush, OUTPUT_SIZE, self, err};
    batten_status status = BATTEN_OK;
    for (int64_t row = part->next; row < part->end && status == BATTEN_OK; row++)
        status = bt_json_print_row(&rest, &self->keys, (batten_value){self->rows, row});
    if (status == BATTEN_OK) status = flush(&rest);
    part->text = rest.text;
    self->written_rows = part->end;
    return status;
}

/* ---- Rounds ---- */

/* Task 0, which is the caller's, does the output. Each of the others prints a slice. */
static batten_status run_task(void *context, size_t task, batten_error *err) {
    row_writer *self = context;
    if (task > 0) return print_slice(self, &self->printing->slices[task - 1], err);
    for (size_t i = 0; i < self->printed->count; i++)
        BT_TRY(output_slice(self, &self->printed->slices[i], err));
    return BATTEN_OK;
}

/* Slices start small, since the first few rows say little about the size of the rest. */
static void plan_round(row_writer *self, size_t most_slices) {
    int64_t rows = (int64_t)(SLICE_SIZE / BT_MAX(self->row_size, 1));
    rows = BT_MAX(BT_MIN(rows / MOST_GROWTH, self->written_rows) * MOST_GROWTH, 1);
    slice_round *round = self->printing;
    for (round->count = 0; round->count < most_slices && self->planned_rows < self->rows->length;) {
        slice *part = &round->slices[round->count++];
        part->start = self->planned_rows;
        part->end = self->planned_rows += BT_MIN(rows, self->rows->length - part->start);
    }
}

static batten_status write_rounds(row_writer *self, batten_error *err) {
    int threads = 1; /* Until there has been enough text to repay starting them. */
    while (self->written_rows < self->rows->length) {
        int64_t rows_before = self->written_rows;
        uint64_t size_before = self->written_size;
        plan_round(self,
                   threads == 1 ? 1 : BT_MIN((size_t)threads * SLICES_PER_THREAD, MOST_SLICES));
        BT_TRY(bt_parallel_for(threads, 1 + self->printing->count, run_task, self, err));
        if (self->written_rows > rows_before) {
            self->row_size =
                (self->written_size - size_before) / (uint64_t)(self->written_rows - rows_before);
        }
        if (self->written_size >= OUTPUT_SIZE / 4) threads = batten_threads();
        slice_round *emptied = self->printed;
        self->printed = self->printing;
        self->printing = emptied;
    }
    return BATTEN_OK;
}

batten_status batten_json_write_rows(const batten_array *rows, batten_json_output output,
                                     void *context, batten_error *err) {
    if (rows->schema->type != BATTEN_TYPE_STRUCT || !output)
        return bt_fail(err, BATTEN_INVALID, "writing JSON takes a struct array and an output");
    BT_TRY(bt_array_check_views(rows, err));
    slice_round rounds[2] = {0};
    row_writer self = {rows, {{0}}, output, context, &rounds[0], &rounds[1]};
    batten_status status = bt_json_keys_of(rows->schema, &self.keys, err);
    if (status == BATTEN_OK) status = write_rounds(&self, err);
    for (size_t i = 0; i < MOST_SLICES; i++) {
        bt_vec_free(&rounds[0].slices[i].text);
        bt_vec_free(&rounds[1].slices[i].text);
    }
    bt_json_keys_free(&self.keys);
    return status;
}

static batten_status check_interrupt(bt_json_printer *printer) {
    printer->full_size = printer->text.size + OUTPUT_SIZE;
    return bt_check_interrupt(printer->err);
}

batten_status batten_json_value_text(batten_value value, char **out, batten_error *err) {
    *out = NULL;
    bt_json_printer kept = {{0}, check_interrupt, OUTPUT_SIZE, .err = err};
    batten_status status = bt_json_print_value(&kept, value);
    if (status == BATTEN_OK) status = bt_vec_to_text(&kept.text, out, err);
    bt_vec_free(&kept.text);
    return status;
}
