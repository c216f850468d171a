#include "writer/folder/part_writer.h"

#include <inttypes.h>

#include "commit/folder/load.h"
#include "format_api/fault.h"
#include "writer/partition/split.h"

/* A merging writer soon replaces a part this small, but its line stays in the log for ever. */
#define SHORT_LIVED_PART (64 * BT_KIB)

static batten_status create_part(bt_part_writer *writer, batten_bytes partition,
                                 const bt_part *predecessor, bt_file **out, batten_error *err) {
    BT_ASSERT(!writer->draft.encoder);
    bt_log *log = writer->folder->log;
    *out = NULL;
    BT_TRY(bt_stage_add(&writer->stage, partition, writer->settings->format, predecessor, err));
    return log->ops->create_part(log, &writer->stage, out, err);
}

batten_status bt_part_writer_open(bt_part_writer *writer, batten_bytes partition,
                                  const bt_part *predecessor, const batten_schema *schema,
                                  batten_error *err) {
    bt_file *file;
    BT_TRY(create_part(writer, partition, predecessor, &file, err));
    batten_status status = bt_draft_open(&writer->draft, writer->settings, file, schema, err);
    bt_release(file);
    return status;
}

batten_status bt_part_writer_open_edited(bt_part_writer *writer, batten_bytes partition,
                                         const bt_part *predecessor, const bt_reader *source,
                                         const batten_schema *schema, const bt_edit *edit,
                                         batten_error *err) {
    bt_draft *draft = &writer->draft;
    bt_file *file;
    BT_TRY(create_part(writer, partition, predecessor, &file, err));
    batten_status status = bt_draft_open_for_edit(draft, writer->settings, file, source, schema,
                                                  (batten_bytes){0}, err);
    bt_release(file);
    BT_TRY(status);
    return bt_edit_apply(edit, source, draft->encoder, &draft->sink, err);
}

batten_status bt_part_writer_write(void *context, batten_array *const *chunks, size_t count,
                                   batten_error *err) {
    bt_part_writer *writer = context;
    for (size_t i = 0; i < count; i++) BT_TRY(bt_bounds_add(&writer->bounds, chunks[i], err));
    return bt_draft_write(&writer->draft, chunks, count, err);
}

bt_batcher bt_part_writer_batcher(bt_part_writer *writer) {
    const bt_settings *settings = writer->settings;
    return bt_batcher_for(settings->format, settings->batch_rows, true, bt_part_writer_write,
                          writer);
}

batten_status bt_part_writer_check_rows(const bt_part_writer *writer, int64_t rows,
                                        batten_error *err) {
    int64_t written = writer->draft.encoder->row_count;
    if (written == rows) return BATTEN_OK;
    return bt_corrupt(err, "its parts gave %" PRId64 " rows where its manifest says %" PRId64,
                      written, rows);
}

batten_status bt_part_writer_finish(bt_part_writer *writer, int64_t commits, const char *inherited,
                                    batten_error *err) {
    bt_draft *draft = &writer->draft;
    bt_staged_part *staged = bt_stage_part(&writer->stage, bt_stage_count(&writer->stage) - 1);
    bt_part *part = &staged->description;
    BT_TRY(bt_draft_finish(draft, err));
    *part = (bt_part){.rows = draft->encoder->row_count,
                      .bytes = (int64_t)draft->sink.position,
                      .commits = commits,
                      .has_sha256 = true};
    BT_TRY(bt_sha256_finish(&draft->hash, part->sha256, err));
    staged->schema = bt_retain(draft->encoder->schema);
    if (!writer->settings->merges || commits > 1 || draft->sink.position > SHORT_LIVED_PART) {
        char *bounds;
        BT_TRY(bt_bounds_print(&writer->bounds, inherited, staged->schema, &bounds, err));
        part->bounds = bounds;
    }
    bt_log *log = writer->folder->log;
    if (log->ops->finish_part) BT_TRY(log->ops->finish_part(log, draft->file, err));
    bt_draft_end(draft);
    bt_bounds_free(&writer->bounds);
    return BATTEN_OK;
}

batten_status bt_part_writer_read_back(bt_part_writer *writer, bt_snapshot **out,
                                       batten_error *err) {
    *out = NULL;
    BT_TRY(bt_draft_finish(&writer->draft, err));
    return bt_snapshot_open(writer->draft.file, &writer->settings->reading, out, err);
}

void bt_part_writer_discard(bt_part_writer *writer) {
    bt_stage_discard(&writer->stage, writer->settings->filesystem);
    bt_part_writer_free(writer);
}

void bt_part_writer_free(bt_part_writer *writer) {
    bt_draft_end(&writer->draft);
    bt_bounds_free(&writer->bounds);
    bt_stage_free(&writer->stage);
}

batten_status bt_folder_open_part(const bt_folder *folder, const bt_part *part, bt_file **out,
                                  batten_error *err) {
    const bt_log *log = folder->log;
    *out = NULL;
    char *path = bt_path_join(log->folder, part->file);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status = bt_part_open(part, log->filesystem, path, out, &failure);
    bt_free(path);
    if (bt_is_missing(status, &failure))
        BT_TRY(bt_part_check_listed(log->filesystem, folder->manifest, part, err));
    return bt_pass_on(status, &failure, err);
}

batten_status bt_folder_open_checked_part(const bt_folder *folder, const bt_part *part,
                                          bt_file **out, batten_error *err) {
    BT_TRY(bt_folder_open_part(folder, part, out, err));
    batten_status status = bt_part_check(part, *out, err);
    if (status == BATTEN_OK) return status;
    bt_release(*out);
    *out = NULL;
    return status;
}

batten_status bt_schema_of_parts(const batten_schema *schema, const batten_schema *partition_by,
                                 batten_schema **out, batten_error *err) {
    bt_split split = {0};
    batten_status status =
        partition_by ? bt_split_new(partition_by, schema, &split, err) : BATTEN_OK;
    *out = status == BATTEN_OK ? bt_retain(partition_by ? split.stored : schema) : NULL;
    bt_split_free(&split);
    return status;
}

batten_status bt_folder_check_version(const bt_folder *folder, int64_t version, batten_error *err) {
    const bt_manifest *manifest = folder->manifest;
    if (version > manifest->version)
        return bt_fail(err, BATTEN_STALE, "it has no version %" PRId64, version);
    if (version >= manifest->last.content) return BATTEN_OK;
    return bt_fail(err, BATTEN_STALE, "commit %" PRId64 " has changed it since version %" PRId64,
                   manifest->last.content, version);
}
