/* batten_recover(): copying the sound batches of a damaged source into a new file or folder. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "dataset/partition.h"
#include "dataset/read/read.h"
#include "format_api/fault.h"
#include "format_api/find_value.h"
#include "maintain/examine.h"
#include "maintain/losses.h"
#include "maintain/target.h"

typedef struct recovery {
    bt_examination exam;
    bt_inventory inventory;
    bt_snapshot *sibling;
    batten_format format; /* Of the first file that can be read. */
    bt_fields fields;
    bt_notes notes;
    const bt_fragment *last_copied;
    batten_writer *writer; /* NULL if no file has a schema to give. */
} recovery;

static batten_status open_sibling(recovery *job, const char *path, batten_error *err) {
    const bt_access *access = &job->inventory.files->access;
    bt_file *file;
    BT_TRY(bt_file_open(access->filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_status status = bt_snapshot_open(file, &access->options, &job->sibling, err);
    bt_release(file);
    BT_TRY(status);
    job->exam.sibling = job->sibling->reader;
    if (job->exam.sibling->format == BATTEN_FORMAT_PARQUET) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "%s: a sibling must be a Parquet file", path);
}

/* The first look at the files, which finds their schema. */
typedef struct survey {
    bt_examination exam;
    size_t next;      /* The file that is being looked at. */
    bt_census census; /* Of the files before it. */
} survey;

static batten_status search_earlier_files(void *context, const bt_path *path, bool *found,
                                          batten_error *err) {
    const survey *look = context;
    const bt_fragment *fragments = look->exam.inventory->files->fragments;
    batten_status status = BATTEN_OK;
    *found = false;
    for (size_t i = look->next; status == BATTEN_OK && i > 0 && !*found; i--) {
        bt_damaged_file damaged;
        bt_value_finder finder = {0};
        status = bt_damaged_file_open(&look->exam, &fragments[i - 1], &damaged, err);
        if (status == BATTEN_OK && damaged.reader)
            status = bt_find_value(&finder, damaged.reader, path, found, err);
        bt_value_finder_free(&finder);
        bt_damaged_file_free(&damaged);
    }
    return status;
}

/* A schema that cannot join the others is passed over here, and its file is left out later. */
static batten_status admit_schema(recovery *job, bt_census *census, const bt_damaged_file *damaged,
                                  batten_error *err) {
    batten_schema **schema = &job->inventory.files->schema, *widened;
    if (!*schema) {
        *schema = batten_schema_retain(damaged->reader->schema);
        return BATTEN_OK;
    }
    batten_error fault;
    batten_status status =
        bt_damaged_file_widen(damaged, (bt_typed_data){*schema, census}, &widened, &fault);
    if (status != BATTEN_OK)
        return status == BATTEN_SCHEMA ? BATTEN_OK : bt_pass_on(status, &fault, err);
    batten_schema_release(*schema);
    *schema = widened;
    return BATTEN_OK;
}

/* Finds one schema for all that can be read. The findings of this first look are dropped, since the
 * examination makes them again. */
static batten_status find_schema(recovery *job, batten_error *err) {
    batten_dataset *files = job->inventory.files;
    const bt_manifest *manifest = job->inventory.manifest;
    if (manifest && manifest->schema) files->schema = batten_schema_retain(manifest->schema);
    bool is_schema_final = files->schema && job->inventory.is_manifest_whole;
    survey look = {job->exam, .census = {search_earlier_files, &look}};
    batten_status status = bt_report_new(&look.exam.report, err);
    for (; status == BATTEN_OK && look.next < files->fragment_count; look.next++) {
        if (is_schema_final && job->format != BATTEN_FORMAT_AUTO) break;
        bt_damaged_file damaged;
        status = bt_damaged_file_open(&look.exam, &files->fragments[look.next], &damaged, err);
        if (status == BATTEN_OK && damaged.reader) {
            if (job->format == BATTEN_FORMAT_AUTO) job->format = damaged.format;
            if (!is_schema_final) status = admit_schema(job, &look.census, &damaged, err);
        }
        bt_damaged_file_free(&damaged);
        if (status == BATTEN_OK) status = bt_check_interrupt(err);
    }
    bt_census_free(&look.census);
    bt_release(look.exam.report);
    if (status != BATTEN_OK || !files->schema) return status;
    job->exam.schema = batten_schema_retain(files->schema);
    for (size_t i = 0; i < files->fragment_count; i++) {
        files->fragments[i].schema = batten_schema_retain(files->schema);
    }
    BT_TRY(bt_partition_add_columns(files, err));
    return bt_fields_select(files->schema, NULL, 0, &job->fields, err);
}

static batten_status copy_range(bt_examination *exam, const bt_damaged_file *damaged,
                                bt_row_range range, batten_error *err) {
    recovery *job = (recovery *)exam;
    const batten_dataset *files = job->inventory.files;
    bt_opened file = {files, damaged->fragment, .reader = damaged->reader,
                      .is_alike = bt_schema_same_type(damaged->reader->schema, files->schema)};
    BT_TRY(bt_reader_check_row_count(damaged->reader, err));
    if (job->last_copied != damaged->fragment) {
        job->last_copied = damaged->fragment;
        BT_TRY(bt_report_losses(exam->report, damaged->reader, files->schema, err));
    }
    bt_array_list arrays = {0};
    batten_status status = bt_fields_read(&file, &job->fields, &range, 1, true, &arrays, err);
    status = bt_in_file(status, damaged->file->path, err);
    for (size_t i = 0; status == BATTEN_OK && i < arrays.count; i++) {
        status = batten_writer_append_array(job->writer, arrays.items[i], err);
    }
    bt_array_list_free(&arrays);
    return status;
}

static batten_status check_anything_kept(const recovery *job, const char *source,
                                         batten_error *err) {
    const bt_report *report = job->exam.report;
    if (report->totals.rows == 0 && report->totals.damage_count > 0) {
        bt_error_set(err, report->worst.status, "%s; no row can be recovered",
                     report->worst.message);
        if (err) err->system_errno = report->worst.system_errno;
        return report->worst.status;
    }
    return job->writer ? BATTEN_OK : bt_corrupt(err, "%s: it holds no data file", source);
}

static batten_status read_back(const char *target, const batten_maintain_options *options,
                               batten_report *totals, batten_error *err) {
    batten_maintain_options checking = {.struct_size = sizeof checking,
                                        .threads = options->threads,
                                        .filesystem = options->target_filesystem};
    batten_report *found;
    batten_status status = batten_verify(target, &checking, &found, err);
    if (status == BATTEN_OK && found->rows != totals->rows) {
        status = bt_corrupt(err, "%s: it has %" PRId64 " rows, but %" PRId64 " were written",
                            target, found->rows, totals->rows);
    }
    if (status == BATTEN_OK) {
        totals->files = found->files;
        totals->batches = found->batches;
    }
    batten_report_release(found);
    return status;
}

batten_status batten_recover(const char *source, const char *target,
                             const batten_maintain_options *options, batten_report **report,
                             batten_error *err) {
    if (report) *report = NULL;
    batten_maintain_options known;
    BT_TRY(bt_target_check(source, target, options, &known, err));
    batten_dataset_options reading = bt_source_options(&known);
    recovery job = {.exam = {.options = &known,
                             .inventory = &job.inventory,
                             .visit = copy_range,
                             .is_recovery = true}};
    batten_status status;
    BT_TRY_OR_DONE(bt_report_new(&job.exam.report, err));
    job.exam.report->is_of_recovery = true;
    job.notes = (bt_notes){job.exam.report, target};
    BT_TRY_OR_DONE(bt_inventory_take(source, &reading, job.exam.report, &job.inventory, err));
    if (known.sibling) BT_TRY_OR_DONE(open_sibling(&job, known.sibling, err));
    BT_TRY_OR_DONE(find_schema(&job, err));
    if (job.fields.schema) {
        BT_TRY_OR_DONE(
            bt_target_open(&known, job.fields.schema, job.format, &job.notes, &job.writer, err));
    }
    BT_TRY_OR_DONE(bt_examine(&job.exam, err));
    BT_TRY_OR_DONE(check_anything_kept(&job, source, err));
    status = batten_writer_close(job.writer, err);
    job.writer = NULL;
    if (status == BATTEN_OK) status = read_back(target, &known, &job.exam.report->totals, err);
done:
    batten_writer_abandon(job.writer);
    bt_fields_free(&job.fields);
    batten_schema_release(job.exam.schema);
    bt_release(job.sibling);
    bt_inventory_free(&job.inventory);
    bt_report_finish(job.exam.report, status == BATTEN_OK, report);
    return status;
}
