/* A dataset's batches by number, and how they are stored. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "base/utf8.h"
#include "batten/builder.h"
#include "dataset/read/read.h"

/* A manifest does not count batches, so a part is opened for that, once. */
static batten_status count_batches(const batten_dataset *dataset, size_t index, int64_t *out,
                                   batten_error *err) {
    bt_fragment *fragment = &dataset->fragments[index];
    *out = fragment->batches >= 0 ? fragment->batches : atomic_load(&fragment->counted_batches) - 1;
    if (*out >= 0) return BATTEN_OK;
    bt_opened file;
    BT_TRY(bt_check_interrupt(err));
    BT_TRY(bt_fragment_open(dataset, index, &file, err));
    *out = file.reader->batch_count;
    atomic_store(&fragment->counted_batches, *out + 1);
    bt_opened_release(&file);
    return BATTEN_OK;
}

batten_status batten_dataset_num_batches(const batten_dataset *dataset, int64_t *out,
                                         batten_error *err) {
    *out = 0;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        int64_t count;
        BT_TRY(count_batches(dataset, i, &count, err));
        *out += count;
    }
    return BATTEN_OK;
}

/* A fragment and the number of its first batch. Starts as {0}. */
typedef struct batch_walk {
    size_t fragment;
    int64_t first;
} batch_walk;

/* Opens the file that holds a batch, and makes `*batch` its number within that file. */
static batten_status open_batch(const batten_dataset *dataset, batch_walk *walk, int64_t *batch,
                                bt_opened *out, batten_error *err) {
    int64_t total = 0, given = *batch;
    if (given < 0) BT_TRY(batten_dataset_num_batches(dataset, &total, err));
    int64_t wanted = given + total;
    if (wanted < walk->first) *walk = (batch_walk){0};
    for (; walk->fragment < dataset->fragment_count && wanted >= 0; walk->fragment++) {
        int64_t count;
        BT_TRY(count_batches(dataset, walk->fragment, &count, err));
        *batch = wanted - walk->first;
        if (*batch < count) return bt_fragment_open(dataset, walk->fragment, out, err);
        walk->first += count;
    }
    return bt_fail(err, BATTEN_OUT_OF_RANGE,
                   "%s: batch %" PRId64 " is out of range: there are %" PRId64,
                   dataset->origins->path, given, given < 0 ? total : walk->first);
}

static batten_status find_batch(const batten_dataset *dataset, int64_t batch, bt_span *out,
                                batten_error *err) {
    bt_opened file;
    BT_TRY(open_batch(dataset, &(batch_walk){0}, &batch, &file, err));
    bt_span rows = {file.reader->row_starts[batch], bt_reader_batch_rows(file.reader, batch)};
    *out = bt_span_overlap(rows, (bt_span){0, file.fragment->rows});
    out->start = file.fragment->first_row + BT_MIN(out->start, file.fragment->rows);
    bt_opened_release(&file);
    return BATTEN_OK;
}

batten_status batten_dataset_batch_rows(const batten_dataset *dataset, int64_t batch, int64_t *out,
                                        batten_error *err) {
    bt_span rows = {0};
    batten_status status = find_batch(dataset, batch, &rows, err);
    *out = rows.count;
    return status;
}

batten_status batten_dataset_batch(const batten_dataset *dataset, int64_t batch, batten_table **out,
                                   batten_error *err) {
    *out = NULL;
    bt_span rows;
    BT_TRY(find_batch(dataset, batch, &rows, err));
    return batten_dataset_slice(dataset, (batten_index){rows.start, rows.start + rows.count, 1},
                                out, err);
}

/* A path is text only if it is UTF-8; other bytes are shown as \xNN. */
static void add_path(batten_builder *builder, const char *path) {
    bt_vec text = {0};
    bool is_text = bt_utf8_is_valid((const uint8_t *)path, strlen(path));
    for (const uint8_t *byte = (const uint8_t *)path; *byte && !is_text; byte++) {
        bt_vec_printf(&text, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
    }
    batten_bytes shown = is_text || text.failed ? bt_text(path) : bt_vec_bytes(&text);
    batten_builder_string_sized(builder, (const char *)shown.data, shown.size);
    bt_vec_free(&text);
}

/* The records, with the paths as a first column. */
static batten_status join_paths(const batten_array *records, const batten_array *paths,
                                batten_table **out, batten_error *err) {
    const batten_schema *model = records->schema;
    size_t count = model->type == BATTEN_TYPE_STRUCT ? model->child_count : 0;
    batten_schema **fields = bt_alloc_zeroed(count + 1, sizeof *fields), *schema = NULL;
    batten_array **columns = bt_alloc_zeroed(count + 1, sizeof *columns), *joined = NULL;
    batten_status status;
    BT_TRY_OR_DONE(fields && columns ? BATTEN_OK : bt_no_memory(err));
    fields[0] = batten_schema_retain(paths->schema);
    columns[0] = batten_array_retain(paths);
    for (size_t i = 0; i < count; i++) {
        fields[i + 1] = batten_schema_retain(model->children[i]);
        BT_TRY_OR_DONE(bt_array_child(records, i, &columns[i + 1], err));
    }
    batten_schema plan = {.type = BATTEN_TYPE_STRUCT, .child_count = count + 1, .children = fields};
    BT_TRY_OR_DONE(bt_schema_new(&plan, &schema, err));
    batten_array rows = {.schema = schema, .length = paths->length, .children = columns};
    BT_TRY_OR_DONE(bt_array_new(&rows, &joined, err));
    status = batten_table_new(schema, &joined, 1, out, err);
done:
    batten_array_release(joined);
    batten_schema_release(schema);
    bt_arrays_free(columns, count + 1);
    bt_schemas_free(fields, count + 1);
    return status;
}

static batten_status describe_batch(const batten_dataset *dataset, batch_walk *walk, int64_t batch,
                                    bool with_pages, batten_builder *records, batten_builder *paths,
                                    batten_error *err) {
    bt_opened file;
    BT_TRY(bt_check_interrupt(err));
    BT_TRY(open_batch(dataset, walk, &batch, &file, err));
    const char *path = file.fragment->location.path;
    int64_t before = batten_builder_num_records(records);
    batten_status status = file.reader->ops->describe(file.reader, batch, with_pages, records, err);
    for (int64_t i = before; i < batten_builder_num_records(records); i++) add_path(paths, path);
    bt_opened_release(&file);
    return bt_in_file(status, path, err);
}

batten_status batten_dataset_layout(const batten_dataset *dataset, const batten_index *batches,
                                    bool with_pages, batten_table **out, batten_error *err) {
    *out = NULL;
    batten_builder *records = NULL, *paths = NULL;
    batten_array *record_array = NULL, *path_array = NULL;
    batten_schema *path_field = NULL;
    int64_t total = 0;
    bt_stride wanted;
    batch_walk walk = {0};
    batten_status status;
    if (!dataset->table) BT_TRY(batten_dataset_num_batches(dataset, &total, err));
    BT_TRY_OR_DONE(bt_stride_of(batches ? *batches : (batten_index){0, total, 1}, total, "batch",
                                &wanted, err));
    BT_TRY_OR_DONE(batten_builder_new(&records, err));
    BT_TRY_OR_DONE(batten_builder_new(&paths, err));
    for (int64_t i = 0; i < wanted.count; i++) {
        int64_t batch = wanted.start + i * wanted.step;
        BT_TRY_OR_DONE(describe_batch(dataset, &walk, batch, with_pages, records, paths, err));
    }
    batten_schema plan = {.name = "file", .type = BATTEN_TYPE_STRING, .nullable = true};
    BT_TRY_OR_DONE(bt_schema_new(&plan, &path_field, err));
    BT_TRY_OR_DONE(batten_builder_finish(records, NULL, &record_array, err));
    BT_TRY_OR_DONE(batten_builder_finish(paths, path_field, &path_array, err));
    status = join_paths(record_array, path_array, out, err);
done:
    batten_array_release(path_array);
    batten_array_release(record_array);
    batten_schema_release(path_field);
    batten_builder_free(paths);
    batten_builder_free(records);
    return bt_in_dataset(status, dataset, err);
}
