/* Every input but JSON is an Arrow stream from the start. JSON has no schema until its records are
 * seen, so it is read in batches of text, under the schema that the caller has so far. */
#include "batten/input.h"

#include "array/stream.h"
#include "base/interrupt.h"
#include "batten/json.h"
#include "batten/npy.h"
#include "io/file.h"

enum {
    START_SIZE = 4096,
    READ_SIZE = 1 << 20,
    BATCH_BYTES = 16 << 20, /* Of JSON text. */
    /* Input has paused after this long. Shorter gaps are just the scheduler's doing. */
    PAUSE_MS = 10
};

/* In seconds, for input that trickles without ever pausing. */
#define DEFAULT_MOST_DELAY 0.5

struct batten_input {
    batten_input_options options; /* Of its pointers, only those for progress stay valid. */
    char *name;                   /* NULL if the stream's errors name their file themselves. */
    batten_schema *schema;
    uint64_t done, total; /* Bytes of JSON, or else rows. The total is 0 if it is unknown. */
    struct ArrowArrayStream stream;

    batten_json_reader *json; /* If this is set, `stream` is not, and `file` or `pipe` is. */
    bt_file *file;
    batten_pipe pipe;
    bt_buffer text; /* A batch is fed whole, which lets every core parse a part of it. */
    bool has_ended;
    batten_error failure; /* Of reading. It waits until the records before it are handed over. */
};

static batten_status input_new(const batten_input_options *options, batten_input **out,
                               batten_error *err) {
    *out = bt_alloc_zeroed(1, sizeof **out);
    if (!*out) return bt_no_memory(err);
    return bt_options_copy(&(*out)->options, sizeof(*out)->options, options, err);
}

/* Ends the opening: passes `status` on, and leaves `*input` NULL if it is a failure. */
static batten_status finish_opening(batten_status status, batten_input **input, batten_error *err) {
    if (status == BATTEN_OK && !(*input)->json)
        status = bt_stream_schema(&(*input)->stream, &(*input)->schema, err);
    if (status == BATTEN_OK) return BATTEN_OK;
    batten_input_close(*input);
    *input = NULL;
    return status;
}

void batten_input_close(batten_input *input) {
    if (!input) return;
    bt_stream_release(&input->stream);
    batten_json_reader_free(input->json);
    batten_schema_release(input->schema);
    bt_release(input->file);
    bt_buffer_release(&input->text);
    bt_free(input->name);
    bt_free(input);
}

static batten_status start_json(batten_input *input, const char *name, batten_error *err) {
    input->name = bt_strdup(name);
    if (!input->name || !bt_buffer_new(BATCH_BYTES, &input->text)) return bt_no_memory(err);
    input->schema = batten_schema_retain(input->options.schema);
    batten_json_options options = {sizeof options, .exact_schema = input->schema != NULL,
                                   .name = name};
    return batten_json_reader_new(&options, &input->json, err);
}

static batten_status start_scan(batten_input *input, const batten_dataset *dataset,
                                const batten_selection *given, batten_error *err) {
    batten_selection selection = {0};
    BT_TRY(bt_options_copy(&selection, sizeof selection, given, err));
    int64_t rows = batten_dataset_num_rows(dataset);
    const batten_index *range = selection.rows;
    if (range && range->start >= 0 && range->stop >= range->start)
        rows = BT_MIN(range->stop, rows) - BT_MIN(range->start, rows);
    input->total = selection.filter ? 0 : (uint64_t)rows;
    batten_scanner *scanner;
    BT_TRY(batten_dataset_scan(dataset, given, &scanner, err));
    return batten_scanner_export(scanner, &input->stream, err);
}

/* What cannot be read as one file may be a folder or a pattern, so that is left to the dataset. */
static batten_file_type open_and_detect(batten_input *input, const batten_filesystem *filesystem,
                                        const char *path) {
    uint8_t start[START_SIZE];
    size_t size;
    batten_file_info info;
    if (bt_file_open(filesystem, path, BATTEN_OPEN_READ, &input->file, NULL) != BATTEN_OK ||
        bt_file_info(input->file, &info, NULL) != BATTEN_OK ||
        bt_file_read_some(input->file, 0, start, sizeof start, &size, NULL) != BATTEN_OK)
        return BATTEN_FILE_UNKNOWN;
    batten_file_type type = batten_file_type_of_start((batten_bytes){start, size}, path);
    if (type == BATTEN_FILE_JSON) input->total = info.size;
    return type;
}

static batten_status start_path(batten_input *input, const char *path, batten_error *err) {
    const batten_input_options *options = &input->options;
    batten_dataset_options reading = {0};
    BT_TRY(bt_options_copy(&reading, sizeof reading, options->dataset, err));
    batten_file_type type = open_and_detect(input, reading.filesystem, path);
    if (type == BATTEN_FILE_JSON) return start_json(input, path, err);
    if (type == BATTEN_FILE_NPY || type == BATTEN_FILE_NPZ) {
        batten_npy_options numpy = {sizeof numpy, reading.filesystem, options->progress,
                                    options->progress_context, .column_name = options->column_name};
        return batten_npy_read(path, &numpy, &input->stream, err);
    }
    reading.struct_size = sizeof reading;
    reading.checksums = BATTEN_CHECKSUMS_ALWAYS;
    batten_dataset *dataset;
    BT_TRY(batten_dataset_open(path, &reading, &dataset, err));
    batten_status status = start_scan(input, dataset, NULL, err);
    batten_dataset_release(dataset);
    return status;
}

static batten_status start_pipe(batten_input *input, const batten_pipe *given, batten_error *err) {
    batten_pipe *pipe = &input->pipe;
    BT_TRY(bt_options_copy(pipe, sizeof *pipe, given, err));
    const char *name = pipe->name ? pipe->name : "the pipe";
    if (!pipe->read || (pipe->type != BATTEN_FILE_JSON && pipe->type != BATTEN_FILE_ARROW_STREAM))
        return bt_fail(err, BATTEN_INVALID, "%s: a pipe must read JSON or an Arrow stream", name);
    if (pipe->type == BATTEN_FILE_JSON) return start_json(input, name, err);
    if (!(input->name = bt_strdup(name))) return bt_no_memory(err);
    return bt_in_file(batten_stream_open(pipe->read, pipe->context, &input->stream, err), name,
                      err);
}

batten_status batten_input_open(const char *path, const batten_input_options *options,
                                batten_input **out, batten_error *err) {
    batten_status status = input_new(options, out, err);
    return finish_opening(status == BATTEN_OK ? start_path(*out, path, err) : status, out, err);
}

batten_status batten_input_of_dataset(const batten_dataset *dataset,
                                      const batten_selection *selection,
                                      const batten_input_options *options, batten_input **out,
                                      batten_error *err) {
    batten_status status = input_new(options, out, err);
    if (status == BATTEN_OK) status = start_scan(*out, dataset, selection, err);
    return finish_opening(status, out, err);
}

batten_status batten_input_of_pipe(const batten_pipe *pipe, const batten_input_options *options,
                                   batten_input **out, batten_error *err) {
    batten_status status = input_new(options, out, err);
    return finish_opening(status == BATTEN_OK ? start_pipe(*out, pipe, err) : status, out, err);
}

const batten_schema *batten_input_schema(const batten_input *input) {
    return input->schema;
}

int64_t batten_input_line(const batten_input *input) {
    return input->json ? batten_json_reader_line(input->json) : 0;
}

/* Reads on after the `held` bytes of the batch so far. */
static batten_status read_text(batten_input *input, size_t held, size_t *size, batten_error *err) {
    uint8_t *into = (uint8_t *)input->text.data + held;
    size_t room = BT_MIN(BATCH_BYTES - held, READ_SIZE);
    if (input->file) return bt_file_read_some(input->file, input->done, into, room, size, err);
    int failure = input->pipe.read(input->pipe.context, into, room, size);
    if (failure == 0) return BATTEN_OK;
    bt_error_set(err, BATTEN_IO, "%s", strerror(failure));
    err->system_errno = failure;
    return BATTEN_IO;
}

/* Reads until the input pauses or ends, or a batch is full. `*held` is set on failure too. */
static batten_status read_batch(batten_input *input, size_t *held, batten_error *err) {
    const batten_pipe *pipe = &input->pipe;
    double most_delay = pipe->most_delay > 0 ? pipe->most_delay : DEFAULT_MOST_DELAY;
    *held = 0;
    for (double deadline = 0; *held < BATCH_BYTES;) {
        size_t size;
        BT_TRY(read_text(input, *held, &size, err));
        input->has_ended = size == 0;
        if (input->has_ended) break;
        *held += size;
        input->done += size;
        if (!pipe->is_ready) continue;
        double now = (double)bt_now_microseconds() / 1e6;
        if (deadline == 0) deadline = now + most_delay;
        if (now >= deadline || !pipe->is_ready(pipe->context, PAUSE_MS)) break;
    }
    return BATTEN_OK;
}

/* What was read before a failure is fed too. */
static void feed_batch(batten_input *input) {
    size_t size;
    (void)read_batch(input, &size, &input->failure);
    (void)batten_json_reader_feed(input->json, input->text.data, size, &input->failure);
    if (input->has_ended) batten_json_reader_end_input(input->json);
}

static batten_status next_records(batten_input *input, const batten_schema *schema,
                                  batten_array **out, batten_error *err) {
    for (;;) {
        BT_TRY(batten_json_reader_next(input->json, schema, out, err));
        if (*out || input->has_ended) return BATTEN_OK;
        if (input->failure.status != BATTEN_OK) {
            if (err) *err = input->failure;
            return input->failure.status;
        }
        BT_TRY(bt_check_interrupt(err));
        feed_batch(input);
    }
}

batten_status batten_input_next(batten_input *input, const batten_schema *so_far,
                                batten_array **out, batten_error *err) {
    *out = NULL;
    batten_status status =
        input->json ? next_records(input, input->schema ? input->schema : so_far, out, err)
                    : bt_stream_next(&input->stream, input->schema, out, err);
    if (status != BATTEN_OK) return input->name ? bt_in_file(status, input->name, err) : status;
    if (*out && !input->json) input->done += (uint64_t)(*out)->length;
    const batten_input_options *options = &input->options;
    if (*out && options->progress && input->total > 0)
        options->progress(options->progress_context, BT_MIN(input->done, input->total),
                          input->total);
    return BATTEN_OK;
}
