#include "writer/store/settings.h"

#include <errno.h>
#include <stdarg.h>

#include "commit/folder/load.h"
#include "format/format.h"
#include "format_api/annotation.h"

static batten_status check_options(const batten_writer_options *options, batten_error *err) {
    const char *wrong = NULL;
    if ((unsigned)options->format > BATTEN_FORMAT_ARROW_STREAM) wrong = "format";
    if ((unsigned)options->compression > BATTEN_COMPRESSION_BROTLI) wrong = "compression";
    if (options->encodings > (BATTEN_ENCODING_DELTA | BATTEN_ENCODING_BYTE_STREAM_SPLIT))
        wrong = "encodings";
    if ((unsigned)options->optimize_for > BATTEN_ACCESS_TAKE) wrong = "optimize_for";
    if (options->threads < 0) wrong = "threads";
    if (options->batch_rows < 0) wrong = "batch_rows";
    if ((unsigned)options->merge > BATTEN_MERGE_NEVER) wrong = "merge";
    if (!(options->flush_every >= 0)) wrong = "flush_every";
    if (wrong) return bt_fail(err, BATTEN_INVALID, "the option `%s` is out of range", wrong);
    if (!options->schema || options->schema->type == BATTEN_TYPE_STRUCT) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "the schema must be a struct of columns");
}

/* The slashes that start a path, or follow its scheme, do not count. */
static bool has_empty_name(const char *path) {
    const char *after_scheme = strstr(path, "://");
    if (after_scheme) path = after_scheme + 1;
    return strstr(path + strspn(path, "/"), "//") != NULL;
}

static batten_status find_object_path(bt_settings *settings, const char *path, batten_error *err) {
    const batten_filesystem *filesystem = settings->filesystem;
    bool is_whole = settings->purpose == BT_WRITE_WHOLE;
    /* Asking costs requests, so a name such as "a.parquet" is believed where it can be written. */
    if (!settings->is_folder && filesystem->create_object &&
        !(is_whole && bt_format_from_path(path) != BATTEN_FORMAT_AUTO)) {
        batten_file_info info;
        BT_TRY(bt_path_info(filesystem, path, &info, &(bool){false}, err));
        settings->is_folder = info.is_folder;
    }
    if (settings->is_folder && settings->purpose == BT_COMPACT && filesystem->path_info)
        BT_TRY(bt_path_info(filesystem, path, &(batten_file_info){0}, NULL, err));
    if (settings->is_folder && !filesystem->create_object) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "this object store takes only whole files, since a folder's commits need it "
                       "to create an object only if the name is free");
    }
    bool has_log = settings->is_folder && (!is_whole || path[strlen(path) - 1] == '/');
    if (has_log && has_empty_name(path)) {
        return bt_fail(
            err, BATTEN_INVALID,
            "the path has two slashes in a row, and some stores cannot list such a folder");
    }
    if (!settings->is_folder && !is_whole) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "an object store takes only whole files, so one object cannot be appended "
                       "to or changed; a folder can: end the path in '/'");
    }
    BT_TRY(bt_path_resolve(filesystem, path, &settings->path, err));
    size_t size = strlen(settings->path);
    if (size > 1 && settings->path[size - 1] == '/' && settings->path[size - 2] != '/')
        settings->path[size - 1] = '\0';
    return BATTEN_OK;
}

static batten_status find_path(bt_settings *settings, const char *path, batten_error *err) {
    const batten_filesystem *filesystem = settings->filesystem;
    if (*path == '\0') return bt_fail(err, BATTEN_INVALID, "the path is empty");
    settings->is_folder = path[strlen(path) - 1] == '/' || settings->partition_by;
    if (bt_is_object_store(filesystem)) return find_object_path(settings, path, err);
    batten_file_info info;
    bool exists;
    BT_TRY(bt_path_info(filesystem, path, &info, settings->purpose == BT_COMPACT ? NULL : &exists,
                        err));
    settings->is_folder |= info.is_folder;
    settings->has_made_folder = settings->is_folder && settings->purpose != BT_COMPACT && !exists;
    if (settings->is_folder)
        BT_TRY(bt_folder_make(filesystem, path, settings->durability.syncs, err));
    return bt_path_resolve(filesystem, path, &settings->path, err);
}

static batten_status name_keys(const batten_writer_options *options, batten_schema **out,
                               batten_error *err) {
    size_t count = options->partition_count;
    batten_schema **keys = (batten_schema **)bt_alloc_zeroed(count, sizeof *keys);
    if (!keys) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        batten_schema plan = {options->partition_by[i], BATTEN_TYPE_NULL, .nullable = true};
        status = bt_schema_new(&plan, &keys[i], err);
    }
    batten_schema model = {.type = BATTEN_TYPE_STRUCT};
    if (status == BATTEN_OK) status = bt_schema_with_children(&model, keys, count, out, err);
    bt_schemas_free(keys, count);
    return status;
}

static batten_status look_for_log(const batten_filesystem *filesystem, const char *path, bool *out,
                                  batten_error *err) {
    *out = false;
    if (*path == '\0' || !filesystem->path_info) return BATTEN_OK;
    return bt_log_exists(filesystem, path, out, err);
}

/* Partitions that are written whole appear by a rename, so only their folder's parent is made. */
static batten_status find_new_partitions(bt_settings *settings, const char *path,
                                         batten_error *err) {
    if (*path == '\0') return bt_fail(err, BATTEN_INVALID, "the path is empty");
    char *folder = bt_strdup(path), *parent = bt_path_folder(path);
    batten_status status;
    BT_TRY_OR_DONE(folder && parent ? BATTEN_OK : bt_no_memory(err));
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/';) folder[--size] = '\0';
    bool exists = true;
    batten_file_info info;
    if (!bt_is_object_store(settings->filesystem))
        BT_TRY_OR_DONE(bt_path_info(settings->filesystem, parent, &info, &exists, err));
    if (!exists)
        BT_TRY_OR_DONE(
            bt_folder_make(settings->filesystem, parent, settings->durability.syncs, err));
    status = bt_path_resolve(settings->filesystem, folder, &settings->path, err);
done:
    bt_free(parent);
    bt_free(folder);
    return status;
}

static batten_status copy_column_options(bt_settings *settings,
                                         const batten_writer_options *options, batten_error *err) {
    bt_column_options *columns = bt_alloc_zeroed(1, sizeof *columns);
    if (!columns) return bt_no_memory(err);
    settings->encoding.columns = settings->columns = columns;
    BT_TRY(bt_column_options_init(columns, options->compression, options->column_options,
                                  options->column_option_count, err));
    settings->encoding.compression = columns->common.compression;
    return options->schema ? bt_column_options_check_names(columns, options->schema, err)
                           : BATTEN_OK;
}

batten_status bt_settings_init(bt_settings *settings, const char *path, bt_purpose purpose,
                               const batten_writer_options *given, batten_error *err) {
    batten_writer_options options;
    BT_TRY(bt_options_copy(&options, sizeof options, given, err));
    BT_TRY(check_options(&options, err));
    *settings = (bt_settings){
        .purpose = purpose,
        .format = options.format,
        .encoding = {options.compression, options.encodings, options.threads,
                     .access = options.optimize_for},
        .reading = bt_read_defaults(),
        .batch_rows = options.batch_rows,
        .no_overwrite = options.no_overwrite,
        .has_if_version = options.has_if_version,
        .if_version = options.if_version,
        .merges = purpose == BT_APPEND &&
                  (options.merge == BATTEN_MERGE_DEFAULT ? options.flush_every > 0
                                                         : options.merge == BATTEN_MERGE_ALWAYS),
        .flush_every = purpose == BT_APPEND ? options.flush_every : 0,
        .durability = {.syncs = !options.no_sync},
        .declared = bt_retain(options.schema),
        .warn = options.warn,
        .warn_context = options.warn_context,
    };
    /* A rewrite must not give damaged values a fresh checksum. */
    settings->reading.checksums = BATTEN_CHECKSUMS_ALWAYS;
    settings->reading.threads = options.threads;
    BT_TRY(copy_column_options(settings, &options, err));
    batten_schema metadata = {.type = BATTEN_TYPE_STRUCT,
                              .metadata = options.metadata,
                              .metadata_count = options.metadata_count};
    BT_TRY(bt_schema_new(&metadata, &settings->metadata, err));
    BT_TRY(bt_filesystem_copy(options.filesystem, &settings->filesystem, err));
    if (options.partition_count == 0) return find_path(settings, path, err);
    BT_TRY(name_keys(&options, &settings->partition_by, err));
    bool has_log = true;
    if (purpose == BT_WRITE_WHOLE) BT_TRY(look_for_log(settings->filesystem, path, &has_log, err));
    return has_log ? find_path(settings, path, err) : find_new_partitions(settings, path, err);
}

void bt_settings_free(bt_settings *settings) {
    if (settings->columns) bt_column_options_free(settings->columns);
    bt_free(settings->columns);
    bt_free(settings->path);
    bt_release(settings->filesystem);
    bt_release(settings->declared);
    bt_release(settings->metadata);
    bt_release(settings->partition_by);
}

batten_status bt_settings_adopt_format(bt_settings *settings, batten_format found,
                                       batten_error *err) {
    if (settings->format != BATTEN_FORMAT_AUTO && settings->format != found) {
        return bt_fail(err, BATTEN_INVALID, "its format is \"%s\", not \"%s\"",
                       bt_framing_of(found)->name, bt_framing_of(settings->format)->name);
    }
    settings->format = found;
    return bt_settings_choose_format(settings, err);
}

static batten_status check_arrow_options(const bt_settings *settings, batten_error *err) {
    batten_compression compression = settings->encoding.compression;
    if (compression > BATTEN_COMPRESSION_LZ4) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the Arrow formats have only zstd and lz4 compression");
    }
    if (compression > BATTEN_COMPRESSION_NONE && settings->encoding.access == BATTEN_ACCESS_TAKE) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the Arrow formats compress a batch's column as a whole, so `optimize_for` "
                       "\"take\" needs them uncompressed");
    }
    return bt_column_options_check_arrow(settings->columns, err);
}

batten_status bt_settings_choose_format(bt_settings *settings, batten_error *err) {
    if (settings->format == BATTEN_FORMAT_AUTO) {
        settings->format =
            settings->is_folder ? BATTEN_FORMAT_PARQUET : bt_format_from_path(settings->path);
    }
    if (settings->format == BATTEN_FORMAT_AUTO) {
        return bt_fail(err, BATTEN_INVALID,
                       "cannot tell the layout: end the path in .parquet, .arrow, .arrows or '/', "
                       "or give a format");
    }
    return settings->format == BATTEN_FORMAT_PARQUET ? BATTEN_OK
                                                     : check_arrow_options(settings, err);
}

batten_status bt_check_unbroken(const bt_settings *settings, batten_error *err) {
    if (!settings->durability.is_broken) return BATTEN_OK;
    bt_error_set(err, BATTEN_IO,
                 "a commit could not be made durable; open the file again to see what it holds");
    if (err) err->system_errno = EIO;
    return BATTEN_IO;
}

void bt_warn(const bt_settings *settings, const char *format, ...) {
    if (!settings->warn) return;
    batten_error warning;
    va_list arguments;
    va_start(arguments, format);
    bt_error_vset(&warning, BATTEN_OK, format, arguments);
    va_end(arguments);
    bt_error_name_file(&warning, settings->path);
    settings->warn(settings->warn_context, warning.message);
}

void bt_warn_of_lost_types(const bt_settings *settings, const batten_schema *schema) {
    const batten_schema *field = bt_find_unknown_arrow_type(schema);
    if (!field) return;
    bt_warn(settings,
            "field '%.100s' had a type that Arrow lacks, such as polars' Int128; its bytes are "
            "kept, but other libraries may now read them as binary",
            field->name);
}
