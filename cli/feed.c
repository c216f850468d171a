#include "feed.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "batten/npy.h"
#include "batten/stream.h"
#include "console.h"

enum {
    READ_SIZE = 1 << 18,
    BATCH_BYTES = 16 << 20, /* Of JSON text. */
    PAUSE_MS = 10,      /* Shorter silences come from the scheduler, and not from the program. */
    MOST_DELAY_MS = 500 /* For input that trickles without ever pausing. */
};

static batten_status fail_in(const char *name, batten_status status, const char *cause) {
    text message = {0};
    if (name) text_format(&message, "%s: ", name);
    text_add(&message, cause);
    error = (batten_error){.status = was_interrupted() ? BATTEN_INTERRUPTED : status};
    const char *whole = string_of(&message);
    size_t room = sizeof error.message, head = room / 4;
    if (message.size < room) {
        memcpy(error.message, whole, message.size);
    } else { /* As the library does, keep the place and the cause. */
        (void)snprintf(error.message, room, "%.*s...%s", (int)head, whole,
                       whole + message.size - (room - sizeof "..." - head));
    }
    text_free(&message);
    return error.status;
}

/* Only a pipe's stream does not know its own name. */
static batten_status stream_failure(feed *source, int failure) {
    const char *cause = source->stream.get_last_error(&source->stream);
    bool is_piped = source->from && source->from->kind == INPUT_STREAM;
    return fail_in(is_piped ? source->from->name : NULL, BATTEN_IO,
                   cause ? cause : strerror(failure));
}

static void read_schema(feed *source) {
    struct ArrowSchema schema;
    int failure = source->stream.get_schema(&source->stream, &schema);
    if (failure) check(stream_failure(source, failure));
    check(batten_schema_import(&schema, &source->schema, &error));
    schema.release(&schema);
}

void feed_open_dataset(const batten_dataset *dataset, const batten_selection *selection,
                       const char *label, feed *out) {
    *out = (feed){.label = label, .total_rows = batten_dataset_num_rows(dataset)};
    if (selection)
        out->total_rows = selection->filter ? 0 : selection->rows->stop - selection->rows->start;
    batten_scanner *scanner;
    check(batten_dataset_scan(dataset, selection, &scanner, &error));
    check(batten_scanner_export(scanner, &out->stream, &error));
    read_schema(out);
}

void feed_open(const arguments *given, input *from, const char *label, feed *out) {
    *out = (feed){.from = from, .label = label};
    if (from->kind == INPUT_JSON) {
        out->schema = model_schema(given);
        batten_json_options options = {sizeof options, .name = from->name,
                                       .exact_schema = out->schema != NULL};
        check(batten_json_reader_new(&options, &out->json, &error));
    } else if (from->kind == INPUT_STREAM) {
        batten_status status = batten_stream_open(input_read, from, &out->stream, &error);
        if (status != BATTEN_OK) check(fail_in(from->name, status, error.message));
        read_schema(out);
    } else if (from->kind == INPUT_NUMPY) {
        batten_npy_options options = {sizeof options, .progress = show_progress,
                                      .progress_context = (void *)label,
                                      .column_name = from->path ? NULL : "array"};
        check(batten_npy_read(input_path(from), &options, &out->stream, &error));
        read_schema(out);
    } else {
        batten_dataset *dataset = open_to_copy(given, input_path(from));
        feed_open_dataset(dataset, NULL, label, out);
        batten_dataset_release(dataset);
    }
}

void feed_end(feed *source) {
    if (source->stream.release) source->stream.release(&source->stream);
    batten_json_reader_free(source->json);
    batten_schema_release(source->schema);
}

/* Takes `rows` over. */
static batten_status append(feed *source, batten_writer *writer, batten_array *rows) {
    batten_status status = batten_writer_append_array(writer, rows, &error);
    if (status == BATTEN_OK) source->rows += batten_array_length(rows);
    batten_array_release(rows);
    if (source->total_rows > 0) {
        show_progress((void *)source->label, (uint64_t)source->rows, (uint64_t)source->total_rows);
    } else if (source->from && source->from->size > 0 && source->from->kind != INPUT_NUMPY) {
        show_progress((void *)source->label, source->from->done, source->from->size);
    }
    return status;
}

/* Arrow batches. */

/* Gives a new file its schema, though there are no rows. */
static batten_status append_nothing(const feed *source, batten_writer *writer) {
    batten_table *none;
    struct ArrowArrayStream rows;
    batten_status status = batten_table_new(source->schema, NULL, 0, &none, &error);
    if (status == BATTEN_OK) status = batten_table_export(none, &rows, &error);
    batten_table_release(none);
    return status == BATTEN_OK ? batten_writer_extend(writer, &rows, &error) : status;
}

static batten_status feed_batches(feed *source, batten_writer *writer) {
    for (;;) {
        if (was_interrupted()) return error.status = BATTEN_INTERRUPTED;
        struct ArrowArray batch;
        int failure = source->stream.get_next(&source->stream, &batch);
        if (failure) return stream_failure(source, failure);
        if (!batch.release) return source->rows > 0 ? BATTEN_OK : append_nothing(source, writer);
        batten_array *rows;
        batten_status status = batten_array_import(source->schema, &batch, &rows, &error);
        if (status == BATTEN_OK) status = append(source, writer, rows);
        if (status != BATTEN_OK) return status;
    }
}

/* JSON. */

/* Reads until the input pauses or ends, or a batch is full. Returns 0 or an errno value. */
static int read_text(feed *source, uint8_t *bytes) {
    int64_t deadline = 0;
    size_t total = 0;
    do {
        size_t count;
        int failure = input_read(source->from, bytes, READ_SIZE, &count);
        if (failure) return failure;
        if (count == 0) break;
        if (batten_json_reader_feed(source->json, bytes, count, NULL) != BATTEN_OK) return ENOMEM;
        if (total == 0) deadline = now_milliseconds() + MOST_DELAY_MS;
        total += count;
    } while (total < BATCH_BYTES && (source->from->size > 0 || now_milliseconds() < deadline) &&
             input_is_ready(source->from, PAUSE_MS));
    return 0;
}

/* For records that fit the schema once it is widened, where the rows already stored do not. */
static batten_status fail_in_lines(const feed *source) {
    long long first = source->line + 1, last = batten_json_reader_line(source->json);
    text place = {0};
    text_format(&place, "%s: ", source->from->name);
    text_format(&place, first < last ? "lines %lld to " : "line ", first);
    text_format(&place, "%lld", last);
    batten_status status = fail_in(place.data, error.status, error.message);
    text_free(&place);
    return status;
}

static batten_status append_records(feed *source, batten_writer *writer) {
    for (;;) {
        const batten_schema *schema =
            source->schema ? source->schema : batten_writer_schema(writer);
        batten_array *rows;
        batten_status status = batten_json_reader_next(source->json, schema, &rows, &error);
        if (!rows) return status;
        status = append(source, writer, rows);
        if (status != BATTEN_OK) return status == BATTEN_SCHEMA ? fail_in_lines(source) : status;
        source->line = batten_json_reader_line(source->json);
    }
}

/* After a signal, what the pipe still holds is taken too: its writer believes that to be logged. */
static batten_status feed_json(feed *source, batten_writer *writer) {
    uint8_t *bytes = allocate(READ_SIZE, 1);
    batten_status status = BATTEN_OK;
    for (bool has_more = true; has_more && status == BATTEN_OK;
         has_more = !source->from->has_ended) {
        bool is_last_round = was_interrupted();
        int failure = read_text(source, bytes);
        if (source->from->has_ended) batten_json_reader_end_input(source->json);
        status = append_records(source, writer);
        if (status == BATTEN_OK && (failure || is_last_round))
            status = fail_in(source->from->name, BATTEN_IO, strerror(failure));
    }
    free(bytes);
    return status;
}

batten_status feed_into(feed *source, batten_writer *writer) {
    return source->json ? feed_json(source, writer) : feed_batches(source, writer);
}

/* The writer. */

static batten_writer *current_writer;
static bool writes_whole_file;

batten_status close_writer(void) {
    batten_writer *writer = current_writer;
    current_writer = NULL;
    return batten_writer_close(writer, &error);
}

static void end_writer(void) {
    if (writes_whole_file) {
        batten_writer_abandon(current_writer);
        current_writer = NULL;
    }
    (void)close_writer();
}

batten_writer *open_writer(const char *path, const batten_writer_options *options, bool is_whole) {
    writes_whole_file = is_whole;
    check((is_whole ? batten_writer_open_whole : batten_writer_open)(path, options, &current_writer,
                                                                     &error));
    (void)atexit(end_writer);
    return current_writer;
}
