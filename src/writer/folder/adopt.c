#include "writer/folder/adopt.h"

#include "batten/dataset.h"
#include "dataset/hive.h"
#include "format_api/fault.h"
#include "io/path.h"

/* Whether the file lies in one folder for each key, in their order. */
static batten_status has_keys(const char *file, const batten_schema *keys, bool *out,
                              batten_error *err) {
    bt_vec folder = {0};
    *out = true;
    for (size_t i = 0; i < keys->child_count && *out && !folder.failed; i++) {
        folder.size = 0;
        bt_hive_append_folder(keys->children[i]->name, bt_text(""), &folder);
        if (folder.failed) break;
        const char *slash = strchr(file, '/');
        *out = slash && strncmp(file, (const char *)folder.data, folder.size - 1) == 0;
        if (slash) file = slash + 1;
    }
    *out = *out && !strchr(file, '/');
    batten_status status = bt_vec_check(&folder, err);
    bt_vec_free(&folder);
    return status;
}

static batten_status add_part(const bt_settings *settings, const char *path, bt_commit *commit,
                              bool *is_own, batten_error *err) {
    bt_part plan = {bt_path_below(settings->path, path)};
    bt_part_name name;
    BT_TRY(has_keys(plan.file, settings->partition_by, is_own, err));
    *is_own = *is_own && bt_part_name_parse(path, &name);
    if (!*is_own) return BATTEN_OK;
    /* Later parts are named for their commits, which must not take these files' numbers. */
    commit->version = BT_MAX(commit->version, name.version);
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    const bt_part *part;
    BT_TRY(bt_file_open(settings->filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_status status;
    BT_TRY_OR_DONE(bt_snapshot_open(file, &settings->reading, &snapshot, err));
    *is_own = bt_schema_lookup(snapshot->reader->schema, BT_HIVE_RECORD_KEY) != NULL;
    plan.rows = bt_reader_rows(snapshot->reader);
    BT_TRY_OR_DONE(bt_part_measure(&plan, file, err));
    BT_TRY_OR_DONE(bt_part_new(&plan, &part, err));
    status = bt_commit_add_part(commit, part, err);
done:
    bt_release(snapshot);
    bt_release(file);
    return status;
}

batten_status bt_folder_adopt(const bt_settings *settings, bt_log *log, batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .filesystem = settings->filesystem};
    batten_dataset *dataset;
    batten_error failure;
    batten_status status = batten_dataset_open(settings->path, &options, &dataset, &failure);
    if (bt_is_fault(status) || status == BATTEN_SCHEMA) return BATTEN_OK;
    BT_TRY(bt_pass_on(status, &failure, err));
    bt_commit commit = {.kind = BT_COMMIT_WRITE,
                        .schema = bt_retain(batten_dataset_schema(dataset)),
                        .partition_by = bt_retain(settings->partition_by)};
    bool is_own = batten_dataset_format(dataset) != BATTEN_FORMAT_AUTO;
    for (size_t i = 0; is_own && i < batten_dataset_num_files(dataset); i++)
        BT_TRY_OR_DONE(add_part(settings, batten_dataset_file(dataset, i), &commit, &is_own, err));
    if (is_own) status = log->ops->create(log, &commit, err);
done:
    bt_commit_free(&commit);
    batten_dataset_release(dataset);
    return status;
}
