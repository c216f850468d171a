#include "maintain/target.h"

#include "format/format.h"
#include "format_api/fault.h"

batten_dataset_options bt_source_options(const batten_maintain_options *options) {
    return (batten_dataset_options){
        .struct_size = sizeof(batten_dataset_options),
        .checksums = BATTEN_CHECKSUMS_ALWAYS,
        .threads = options->threads,
        .filesystem = options->filesystem,
    };
}

/* A note is not worth failing for. */
static void take_note(void *context, const char *message) {
    const bt_notes *notes = context;
    (void)bt_report_add(notes->report, bt_finding_in(BATTEN_FINDING_NOTE, notes->path), NULL, "%s",
                        message);
}

batten_writer_options bt_target_options(const batten_maintain_options *options, bt_notes *notes) {
    return (batten_writer_options){
        .struct_size = sizeof(batten_writer_options),
        .compression = options->compression,
        .threads = options->threads,
        .batch_rows = options->batch_rows,
        .no_sync = options->no_sync,
        .filesystem = options->filesystem,
        .warn = take_note,
        .warn_context = notes,
        .optimize_for = options->optimize_for,
        .column_options = options->column_options,
        .column_option_count = options->column_option_count,
    };
}

/* Whether `inner` is `outer` or lies in it. */
static bool lies_within(const char *inner, const char *outer) {
    size_t size = strlen(outer);
    while (size > 0 && outer[size - 1] == '/') size--;
    return strncmp(inner, outer, size) == 0 && (inner[size] == '\0' || inner[size] == '/');
}

static bool is_local(const batten_filesystem *filesystem) {
    return !filesystem || filesystem == batten_local_filesystem();
}

/* Folders that do not exist yet are left as they are written. */
static batten_status resolve(const batten_filesystem *filesystem, const char *path, char **out,
                             batten_error *err) {
    batten_error fault;
    batten_status status = bt_path_resolve(filesystem, path, out, &fault);
    if (status != BATTEN_IO) return bt_pass_on(status, &fault, err);
    char *folder = bt_path_folder(path), *resolved = NULL;
    if (!folder) return bt_no_memory(err);
    size_t known = strncmp(path, folder, strlen(folder)) == 0 ? strlen(folder) : 0;
    status = strcmp(folder, path) != 0 ? resolve(filesystem, folder, &resolved, err)
                                       : bt_pass_on(status, &fault, err);
    if (status == BATTEN_OK) {
        *out = bt_path_join(resolved, path + known + strspn(path + known, "/"));
        if (!*out) status = bt_no_memory(err);
    }
    bt_free(resolved);
    bt_free(folder);
    return status;
}

batten_status bt_target_check(const char *source, const char *target,
                              const batten_maintain_options *given,
                              batten_maintain_options *options, batten_error *err) {
    BT_TRY(bt_options_copy(options, sizeof *options, given, err));
    if (options->filesystem != options->target_filesystem &&
        !(is_local(options->filesystem) && is_local(options->target_filesystem))) {
        return BATTEN_OK;
    }
    char *from = NULL, *to = NULL;
    batten_status status;
    BT_TRY_OR_DONE(resolve(options->filesystem, source, &from, err));
    BT_TRY_OR_DONE(resolve(options->filesystem, target, &to, err));
    if (lies_within(to, from) || (options->overwrite && lies_within(from, to))) {
        status = bt_fail(err, BATTEN_INVALID, "%s: the target must lie apart from the source, %s",
                         target, source);
    }
done:
    bt_free(from);
    bt_free(to);
    return status;
}

batten_status bt_target_open(const batten_maintain_options *options, const batten_schema *schema,
                             batten_format fallback, bt_notes *notes, batten_writer **out,
                             batten_error *err) {
    const char *path = notes->path;
    batten_writer_options writing = bt_target_options(options, notes);
    writing.schema = schema;
    writing.no_overwrite = !options->overwrite;
    writing.filesystem = options->target_filesystem;
    writing.format = options->format;
    if (writing.format == BATTEN_FORMAT_AUTO) writing.format = bt_format_from_path(path);
    if (writing.format == BATTEN_FORMAT_AUTO) {
        if (bt_names_another_format(path)) {
            return bt_fail(
                err, BATTEN_INVALID,
                "%s: the name is of another format, but the target would be Parquet or Arrow",
                path);
        }
        bool is_folder = bt_path_name(path)[0] == '\0'; /* Whose parts are never streams. */
        writing.format =
            is_folder && fallback == BATTEN_FORMAT_ARROW_STREAM ? BATTEN_FORMAT_ARROW : fallback;
    }
    return batten_writer_open_whole(path, &writing, out, err);
}

batten_status bt_target_count(const char *path, const batten_filesystem *filesystem,
                              batten_report *totals, batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options, .filesystem = filesystem};
    batten_dataset *dataset;
    BT_TRY(batten_dataset_open(path, &options, &dataset, err));
    totals->files = (int64_t)batten_dataset_num_files(dataset);
    totals->rows = batten_dataset_num_rows(dataset);
    batten_status status = batten_dataset_num_batches(dataset, &totals->batches, err);
    batten_dataset_release(dataset);
    return status;
}
