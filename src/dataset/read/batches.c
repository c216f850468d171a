/* A dataset's batches by number, and how they are stored.
 *
 * The batches of each file, and of each segment of a folder, are counted once. If they have been
 * merged by the time that they are read, the rows are divided evenly into as many batches. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/utf8.h"
#include "batten/builder.h"
#include "dataset/read/read.h"

/* A file or a segment, and the number of its first batch. Starts as {0}. */
typedef struct batch_walk {
    size_t fragment, segment;
    int64_t first_batch;
    /* Set by look_at(). */
    bt_span rows;
    int64_t batches;
} batch_walk;

static int64_t batch_of(const bt_opened *file, int64_t row) {
    return bt_reader_batch_of(file->reader, row - file->shift);
}

/* How many of the file's batches hold `rows`; 0 if the file does not hold them all. */
static int64_t batches_holding(const bt_opened *file, bt_span rows) {
    if (bt_span_end(rows) > bt_span_end(file->rows)) return 0;
    return batch_of(file, bt_span_end(rows) - 1) + 1 - batch_of(file, rows.start);
}

/* Records `count`, unless it is 0 or another was recorded first. Sets `*out` to the record. */
static batten_status record_count(const batten_dataset *dataset, const batch_walk *walk,
                                  int64_t count, int64_t *out, batten_error *err) {
    bt_fragment *fragment = &dataset->fragments[walk->fragment];
    bt_lock(dataset);
    if (!fragment->batch_counts)
        fragment->batch_counts = bt_alloc_zeroed(bt_fragment_segment_count(fragment), sizeof count);
    int64_t *counts = fragment->batch_counts;
    if (counts && counts[walk->segment] == 0) counts[walk->segment] = count;
    if (counts) *out = counts[walk->segment];
    bt_unlock(dataset);
    return counts ? BATTEN_OK : bt_no_memory(err);
}

/* A manifest does not count batches, so a part is opened for that. */
static batten_status count_segment(const batten_dataset *dataset, batch_walk *walk,
                                   batten_error *err) {
    BT_TRY(record_count(dataset, walk, 0, &walk->batches, err));
    if (walk->batches > 0 || walk->rows.count == 0) return BATTEN_OK;
    bt_opened file;
    BT_TRY(bt_check_interrupt(err));
    BT_TRY(bt_open_row(dataset, walk->rows.start, &file, err));
    int64_t count = BT_MAX(batches_holding(&file, walk->rows), 1);
    bt_opened_release(&file);
    return record_count(dataset, walk, count, &walk->batches, err);
}

static batten_status look_at(const batten_dataset *dataset, batch_walk *walk, batten_error *err) {
    const bt_fragment *fragment = &dataset->fragments[walk->fragment];
    walk->rows = (bt_span){fragment->first_row, fragment->rows};
    walk->batches = fragment->batches;
    if (fragment->failure) return bt_fragment_open(dataset, walk->fragment, &(bt_opened){0}, err);
    if (!bt_fragment_is_folder(fragment) || fragment->rows == 0) return BATTEN_OK;
    bt_segment segment = fragment->listing->manifest->segments[walk->segment];
    walk->rows = (bt_span){fragment->first_row + segment.first_row,
                           BT_MIN(segment.rows, fragment->rows - segment.first_row)};
    return count_segment(dataset, walk, err);
}

static void step_on(const batten_dataset *dataset, batch_walk *walk) {
    const bt_fragment *fragment = &dataset->fragments[walk->fragment];
    walk->first_batch += walk->batches;
    bool is_last = bt_span_end(walk->rows) == fragment->first_row + fragment->rows;
    walk->fragment += is_last;
    walk->segment = is_last ? 0 : walk->segment + 1;
}

batten_status batten_dataset_num_batches(const batten_dataset *dataset, int64_t *out,
                                         batten_error *err) {
    *out = 0;
    batch_walk walk = {0};
    for (; walk.fragment < dataset->fragment_count; step_on(dataset, &walk))
        BT_TRY(look_at(dataset, &walk, err));
    *out = walk.first_batch;
    return BATTEN_OK;
}

/* Moves to the file or segment that has the batch, and makes `*batch` its number within that. */
static batten_status walk_to(const batten_dataset *dataset, batch_walk *walk, int64_t *batch,
                             batten_error *err) {
    int64_t total = 0, given = *batch;
    if (given < 0) BT_TRY(batten_dataset_num_batches(dataset, &total, err));
    int64_t wanted = given + total;
    if (wanted < walk->first_batch) *walk = (batch_walk){0};
    for (; walk->fragment < dataset->fragment_count && wanted >= 0; step_on(dataset, walk)) {
        BT_TRY(look_at(dataset, walk, err));
        *batch = wanted - walk->first_batch;
        if (*batch < walk->batches) return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_OUT_OF_RANGE,
                   "%s: batch %" PRId64 " is out of range: there are %" PRId64,
                   dataset->origins->path, given, given < 0 ? total : walk->first_batch);
}

static bt_span even_share(bt_span rows, int64_t count, int64_t index) {
    int64_t size = rows.count / count, larger = rows.count % count;
    return (bt_span){rows.start + index * size + BT_MIN(index, larger), size + (index < larger)};
}

/* Finds a batch's rows, opens the file in which they start, and makes `*batch` the number of the
 * file's batch that holds the first. Release `*file` on failure too. */
static batten_status open_batch(const batten_dataset *dataset, batch_walk *walk, int64_t *batch,
                                bt_span *rows, bt_opened *file, batten_error *err) {
    BT_TRY(walk_to(dataset, walk, batch, err));
    bool is_as_counted;
    int64_t first = 0;
    if (bt_fragment_is_folder(&dataset->fragments[walk->fragment])) {
        BT_TRY(bt_open_row(dataset, walk->rows.start, file, err));
        first = batch_of(file, walk->rows.start);
        is_as_counted = batches_holding(file, walk->rows) == walk->batches;
    } else {
        BT_TRY(bt_fragment_open(dataset, walk->fragment, file, err));
        is_as_counted = walk->batches <= file->reader->batch_count &&
                        file->reader->row_starts[walk->batches] == walk->rows.count;
    }
    if (is_as_counted) {
        *batch += first;
        *rows = bt_span_overlap(bt_opened_batch_rows(file, *batch), walk->rows);
        return BATTEN_OK;
    }
    *rows = even_share(walk->rows, walk->batches, *batch);
    int64_t row = BT_MIN(rows->start, bt_span_end(walk->rows) - 1);
    if (walk->rows.count == 0)
        return bt_stale(file->fragment->location.path, "its batches changed", err);
    bt_opened_release(file);
    BT_TRY(bt_open_row(dataset, row, file, err));
    *batch = batch_of(file, row);
    return BATTEN_OK;
}

static batten_status find_batch(const batten_dataset *dataset, int64_t batch, bt_span *out,
                                batten_error *err) {
    bt_opened file = {0};
    batten_status status = open_batch(dataset, &(batch_walk){0}, &batch, out, &file, err);
    bt_opened_release(&file);
    return status;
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
    BT_TRY(bt_check_interrupt(err));
    bt_opened file = {0};
    bt_span rows;
    int64_t before = batten_builder_num_records(records);
    batten_status status;
    BT_TRY_OR_DONE(open_batch(dataset, walk, &batch, &rows, &file, err));
    const char *path = bt_opened_location(&file).path;
    status = bt_in_file(file.reader->ops->describe(file.reader, batch, with_pages, records, err),
                        path, err);
    for (int64_t i = before; i < batten_builder_num_records(records); i++) add_path(paths, path);
done:
    bt_opened_release(&file);
    return status;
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
