#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "encoding.h"
#include "urls.h"

enum {
    MAGIC_SIZE = 8,
    COPY_SIZE = 1 << 20,
    LARGEST_PIPE = 1 << 20,
    SIGNAL_CHECK_MS = 200,
    MAX_THREADS = 4096
};

/* Temporary files. */

static char *temporary_folder;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    (void)remove(path);
    return 0;
}

static void remove_temporaries(void) {
    (void)nftw(temporary_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static bool should_stop(void *context) {
    (void)context;
    return was_interrupted();
}

void stop_at_signals(void) {
    catch_signals();
    batten_set_interrupt_check(should_stop, NULL);
}

const char *temporary_path(const char *name) {
    static int count;
    text path = {0};
    if (!temporary_folder) {
        stop_at_signals();
        const char *parent = getenv("TMPDIR");
        if (!parent || !*parent) parent = "/tmp";
        text_format(&path, "%s/batten-XXXXXX", parent);
        if (!mkdtemp(path.data) || !(temporary_folder = realpath(path.data, NULL)))
            fail("%s: cannot make a temporary folder: %s", parent, strerror(errno));
        (void)atexit(remove_temporaries);
        text_cut(&path, 0);
    }
    text_format(&path, "%s/%d", temporary_folder, count++);
    call_by_name(path.data, name);
    return path.data;
}

/* Inputs. */

bool is_standard_stream(const char *operand) {
    return strcmp(operand, "-") == 0;
}

bool input_is_ready(void *context, int milliseconds) {
    const input *from = context;
    struct pollfd wanted = {.fd = from->descriptor, .events = POLLIN};
    return from->done < from->start_size || poll(&wanted, 1, milliseconds) > 0;
}

/* Waits in steps, because a signal may go to another thread. After one, it takes only what has
 * arrived already. */
static int read_descriptor(const input *from, void *into, size_t size, size_t *done) {
    struct pollfd wanted = {.fd = from->descriptor, .events = POLLIN};
    for (;;) {
        bool is_last_try = was_interrupted();
        if (poll(&wanted, 1, is_last_try ? 0 : SIGNAL_CHECK_MS) > 0) {
            ssize_t count = read(from->descriptor, into, size);
            *done = count > 0 ? (size_t)count : 0;
            if (count >= 0) return 0;
            if (errno != EINTR && errno != EAGAIN) return errno;
        }
        if (is_last_try) return ECANCELED;
    }
}

int input_read(void *context, void *into, size_t size, size_t *done) {
    input *from = context;
    int failure = 0;
    *done = 0;
    /* After a signal, what the pipe still holds is taken too: its writer believes that to be
     * logged. A writer that goes on must not keep this program alive, though. */
    if (!was_interrupted()) from->done_before_signal = from->done;
    if (from->done - from->done_before_signal > LARGEST_PIPE) return ECANCELED;
    if (from->done < from->start_size) {
        *done = SMALLER(size, from->start_size - from->done);
        memcpy(into, from->start + from->done, *done);
    } else if (!from->has_ended) {
        failure = read_descriptor(from, into, size, done);
        from->has_ended = !failure && *done == 0;
    }
    from->done += *done;
    return failure;
}

static _Noreturn void fail_to_read(const input *from, int failure) {
    if (was_interrupted()) finish(EXIT_FAILURE);
    fail("%s: %s", from->name, strerror(failure));
}

static batten_file_type type_so_far(const input *from, const char *path) {
    return batten_file_type_of_start((batten_bytes){from->start, from->start_size}, path);
}

bool input_is_dataset(const input *from) {
    return from->type <= (from->path ? BATTEN_FILE_ARROW_STREAM : BATTEN_FILE_ARROW);
}

void input_open(const char *operand, input *out) {
    struct stat info;
    *out = (input){.name = "standard input", .descriptor = STDIN_FILENO};
    if (!is_standard_stream(operand)) {
        *out = (input){.path = operand, .name = operand, .descriptor = -1};
        if (stat(operand, &info) != 0 || S_ISDIR(info.st_mode)) return; /* It may be a glob. */
        if (!S_ISREG(info.st_mode)) out->path = NULL;
        out->descriptor = open(operand, O_RDONLY | O_CLOEXEC);
    }
    if (out->descriptor < 0 || fstat(out->descriptor, &info) != 0) fail_to_read(out, errno);
    if (S_ISREG(info.st_mode)) out->size = (uint64_t)info.st_size;
    while (!out->has_ended && out->start_size < MAGIC_SIZE &&
           type_so_far(out, "") != BATTEN_FILE_JSON) {
        size_t count = 0;
        int failure = read_descriptor(out, out->start + out->start_size,
                                      sizeof out->start - out->start_size, &count);
        if (failure) fail_to_read(out, failure);
        out->start_size += count;
        out->has_ended = count == 0;
    }
    out->type = type_so_far(out, out->path);
}

const char *input_path(input *from) {
    if (from->path) return from->path;
    from->path = temporary_path(from->name);
    FILE *copy = fopen(from->path, "wb");
    uint8_t *bytes = allocate(COPY_SIZE, 1);
    bool is_kept = copy != NULL;
    for (size_t count = 1; is_kept && count > 0;) {
        int failure = input_read(from, bytes, COPY_SIZE, &count);
        if (failure || was_interrupted()) fail_to_read(from, failure);
        is_kept = fwrite(bytes, 1, count, copy) == count;
        if (count > 0) show_progress("reading", from->done, from->size);
    }
    if (!is_kept || fclose(copy) != 0)
        fail("%s: cannot keep a copy under TMPDIR: %s", from->name, strerror(errno));
    free(bytes);
    return from->path;
}

/* Datasets. */

batten_dataset_options reading_options(const arguments *given) {
    return (batten_dataset_options){
        .struct_size = sizeof(batten_dataset_options),
        .threads = (int)flag_number(given, FLAG_THREADS, 1, MAX_THREADS, 0),
        .int96_unit = (batten_int96_unit)LARGER(flag_choice(given, FLAG_INT96), 0)};
}

static bool is_convertible(const char *path) {
    input file;
    input_open(path, &file);
    return file.type == BATTEN_FILE_JSON || file.type == BATTEN_FILE_NPY ||
           batten_file_type_of_name(path) == BATTEN_FILE_NPZ;
}

static batten_dataset *open_paths(const char *const *paths, size_t count,
                                  batten_dataset_options *options) {
    /* The filesystem of URLs reads local paths too. */
    for (size_t i = 0; i < count && !options->filesystem; i++)
        options->filesystem = filesystem_of(paths[i]);
    batten_dataset *dataset;
    batten_status status =
        count == 1 ? batten_dataset_open(paths[0], options, &dataset, &last_error)
                   : batten_dataset_open_paths(paths, count, options, &dataset, &last_error);
    if (status == BATTEN_CORRUPT && count == 1 && is_convertible(paths[0]))
        fail("%s; 'batten convert' makes one of it", last_error.message);
    check(status);
    if (batten_dataset_is_cut(dataset))
        note("%s: the stream is cut short inside a batch, which is left out", paths[0]);
    for (size_t i = 0; i < batten_dataset_num_warnings(dataset); i++)
        note("%s", batten_dataset_warning(dataset, i));
    return dataset;
}

batten_dataset *open_path(const arguments *given, const char *path) {
    batten_dataset_options options = reading_options(given);
    return open_paths(&path, 1, &options);
}

batten_dataset *open_to_copy(const arguments *given, const char *path) {
    batten_dataset_options options = reading_options(given);
    options.checksums = BATTEN_CHECKSUMS_ALWAYS;
    return open_paths(&path, 1, &options);
}

const char *operand_path(const char *operand) {
    struct stat info;
    if (is_standard_stream(operand) && isatty(STDIN_FILENO))
        usage_error("standard input is a terminal; name a file, or pipe one in");
    if (!is_standard_stream(operand) &&
        (stat(operand, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
        return operand;
    input pipe;
    input_open(operand, &pipe);
    return input_path(&pipe);
}

static batten_dataset *open_version(const arguments *given) {
    if (given->operand_count > 1) usage_error("--at names a version of one folder");
    batten_dataset_options options = reading_options(given);
    options.filesystem = filesystem_of(given->operands[0]);
    batten_dataset *dataset;
    check(batten_dataset_open_version(given->operands[0],
                                      flag_number(given, FLAG_AT, 0, INT64_MAX, 0), &options,
                                      &dataset, &last_error));
    return dataset;
}

batten_dataset *open_operands(const arguments *given) {
    if (has_flag(given, FLAG_AT)) return open_version(given);
    const char **paths = allocate(given->operand_count, sizeof *paths);
    for (size_t i = 0; i < given->operand_count; i++) paths[i] = operand_path(given->operands[i]);
    batten_dataset_options options = reading_options(given);
    batten_dataset *dataset = open_paths(paths, given->operand_count, &options);
    free(paths);
    return dataset;
}

/* Targets. */

batten_file_type format_of_target(const arguments *given, const char *path) {
    return has_flag(given, FLAG_FORMAT) ? (batten_file_type)(flag_choice(given, FLAG_FORMAT) + 1)
                                        : batten_file_type_of_name(path);
}

static void show_warning(void *context, const char *message) {
    (void)context;
    note("warning: %s", message);
}

batten_writer_options writing_options(const arguments *given, const char *path) {
    if (format_of_target(given, path) > BATTEN_FILE_ARROW_STREAM)
        usage_error("%s writes only Parquet and Arrow; convert makes other formats",
                    given->command->name);
    size_t count;
    const batten_column_options *columns = column_options(given, &count);
    return (batten_writer_options){
        .struct_size = sizeof(batten_writer_options),
        .format = (batten_format)(flag_choice(given, FLAG_FORMAT) + 1),
        .optimize_for = (batten_access)LARGER(flag_choice(given, FLAG_OPTIMIZE_FOR), 0),
        .column_options = columns,
        .column_option_count = count,
        .threads = reading_options(given).threads,
        .batch_rows = flag_number(given, FLAG_BATCH_ROWS, 1, INT64_MAX, 0),
        .no_sync = has_flag(given, FLAG_NO_SYNC),
        .warn = show_warning};
}

batten_maintain_options maintain_options(const arguments *given, const char *target,
                                         const char *label) {
    batten_writer_options writing = writing_options(given, target);
    return (batten_maintain_options){.struct_size = sizeof(batten_maintain_options),
                                     .threads = writing.threads,
                                     .filesystem = filesystem_of(given->operands[0]),
                                     .target_filesystem =
                                         filesystem_of(given->operands[given->operand_count - 1]),
                                     .progress = show_progress,
                                     .progress_context = (void *)label,
                                     .optimize_for = writing.optimize_for,
                                     .column_options = writing.column_options,
                                     .column_option_count = writing.column_option_count,
                                     .batch_rows = writing.batch_rows,
                                     .no_sync = writing.no_sync,
                                     .format = writing.format,
                                     .overwrite = has_flag(given, FLAG_FORCE)};
}

batten_schema *model_schema(const arguments *given) {
    if (!has_flag(given, FLAG_LIKE)) return NULL;
    batten_dataset *model = open_to_copy(given, flag_text(given, FLAG_LIKE));
    batten_schema *schema = batten_schema_retain(batten_dataset_schema(model));
    batten_dataset_release(model);
    return schema;
}
