#include "feed.h"

#include <stdio.h>
#include <stdlib.h>

#include "console.h"
#include "urls.h"

static batten_input_options input_options(const char *label) {
    return (batten_input_options){sizeof(batten_input_options), .progress = show_progress,
                                  .progress_context = (void *)label};
}

void feed_open_dataset(const batten_dataset *dataset, const batten_selection *selection,
                       const char *label, feed *out) {
    *out = (feed){.label = label};
    batten_input_options options = input_options(label);
    check(batten_input_of_dataset(dataset, selection, &options, &out->reader, &last_error));
    out->schema = batten_input_schema(out->reader);
}

/* A signal ends the reading of a pipe with an error, which is no news to the user. */
static batten_status unless_interrupted(batten_status status) {
    return status == BATTEN_IO && was_interrupted() ? (last_error.status = BATTEN_INTERRUPTED)
                                                    : status;
}

double feed_delay(const arguments *given) {
    return flag_seconds(given, FLAG_FLUSH_EVERY) / 4;
}

void feed_open(const arguments *given, input *from, const char *label, feed *out) {
    if (input_is_dataset(from)) {
        batten_dataset *dataset = open_to_copy(given, input_path(from));
        feed_open_dataset(dataset, NULL, label, out);
        batten_dataset_release(dataset);
        return;
    }
    *out = (feed){.from = from, .label = label};
    batten_input_options options = input_options(label);
    batten_schema *model = from->type == BATTEN_FILE_JSON ? model_schema(given) : NULL;
    options.schema = model;
    options.column_name = from->path ? NULL : "array";
    if (from->path || from->type > BATTEN_FILE_JSON) {
        check(batten_input_open(input_path(from), &options, &out->reader, &last_error));
    } else {
        batten_pipe pipe = {sizeof pipe, from->name,      from->type,
                            input_read,  .context = from, .most_delay = feed_delay(given)};
        if (from->size == 0) pipe.is_ready = input_is_ready;
        check(unless_interrupted(batten_input_of_pipe(&pipe, &options, &out->reader, &last_error)));
    }
    batten_schema_release(model);
    out->schema = batten_input_schema(out->reader);
}

void feed_end(feed *source) {
    batten_input_close(source->reader);
}

bool feed_is_json(const feed *source) {
    return source->from && source->from->type == BATTEN_FILE_JSON;
}

/* For records that fit the schema once it is widened, where the rows already stored do not. */
static void name_lines(const feed *source) {
    long long first = source->line + 1, last = batten_input_line(source->reader);
    text message = {0};
    text_format(&message, "%s: ", source->from->name);
    if (first < last) text_format(&message, "lines %lld to ", first);
    text_format(&message, "%s%lld: %s", first < last ? "" : "line ", last, last_error.message);
    size_t room = sizeof last_error.message, head = room / 4;
    if (message.size < room) {
        memcpy(last_error.message, message.data, message.size + 1);
    } else { /* Cut the middle, as the library does: the start says where, and the end says why. */
        (void)snprintf(last_error.message, room, "%.*s...%s", (int)head, message.data,
                       message.data + message.size - (room - sizeof "..." - head));
    }
    text_free(&message);
}

/* Takes `rows` over. */
static batten_status append(feed *source, batten_writer *writer, batten_array *rows) {
    batten_status status = batten_writer_append_array(writer, rows, &last_error);
    if (status == BATTEN_OK) {
        source->rows += batten_array_length(rows);
        source->line = batten_input_line(source->reader);
    }
    batten_array_release(rows);
    if (status == BATTEN_SCHEMA && feed_is_json(source)) name_lines(source);
    const input *from = source->from;
    if (from && !from->path && from->size > 0)
        show_progress((void *)source->label, from->done, from->size);
    return status;
}

/* Gives a new file its schema, though there are no rows. */
static batten_status append_nothing(const feed *source, batten_writer *writer) {
    batten_table *none;
    struct ArrowArrayStream rows;
    batten_status status = batten_table_new(source->schema, NULL, 0, &none, &last_error);
    if (status == BATTEN_OK) status = batten_table_export(none, &rows, &last_error);
    batten_table_release(none);
    return status == BATTEN_OK ? batten_writer_extend(writer, &rows, &last_error) : status;
}

batten_status feed_into(feed *source, batten_writer *writer) {
    /* input_read() decides where a signal ends a pipe of JSON. */
    bool drains = feed_is_json(source) && !source->from->path;
    for (;;) {
        if (was_interrupted() && !drains) return last_error.status = BATTEN_INTERRUPTED;
        batten_array *rows;
        batten_status status = unless_interrupted(
            batten_input_next(source->reader, batten_writer_schema(writer), &rows, &last_error));
        if (status != BATTEN_OK) return status;
        if (!rows) break;
        if ((status = append(source, writer, rows)) != BATTEN_OK) return status;
    }
    return source->rows > 0 || feed_is_json(source) ? BATTEN_OK : append_nothing(source, writer);
}

/* The writer. */

static batten_writer *current_writer;
static bool writes_whole_file;

batten_status close_writer(void) {
    batten_writer *writer = current_writer;
    current_writer = NULL;
    return batten_writer_close(writer, &last_error);
}

static void end_writer(void) {
    if (writes_whole_file) {
        batten_writer_abandon(current_writer);
        current_writer = NULL;
    }
    (void)close_writer();
}

batten_writer *open_writer(const char *path, const batten_writer_options *options, bool is_whole) {
    batten_writer_options placed = *options;
    if (!placed.filesystem) placed.filesystem = filesystem_of(path);
    writes_whole_file = is_whole;
    check((is_whole ? batten_writer_open_whole : batten_writer_open)(path, &placed, &current_writer,
                                                                     &last_error));
    (void)atexit(end_writer);
    return current_writer;
}
