#include "dataset/open/table_reader.h"

typedef struct table_reader {
    bt_reader reader;
    batten_table *table;
} table_reader;

static const batten_array *chunk_of(const bt_reader *reader, int64_t batch) {
    return batten_table_chunk(((const table_reader *)reader)->table, (size_t)batch);
}

static batten_status read_range(const bt_reader *reader, const bt_read_request *request,
                                bt_row_range range, batten_array **out, batten_error *err) {
    const batten_array *chunk = chunk_of(reader, range.batch);
    if (!request->projection) return batten_array_slice(chunk, range.start, range.count, out, err);
    batten_array *projected = NULL;
    BT_TRY(bt_project_array(chunk, request->projection, request->schema, &projected, err));
    batten_status status = batten_array_slice(projected, range.start, range.count, out, err);
    batten_array_release(projected);
    return status;
}

static batten_status read_ranges(const bt_reader *reader, const bt_read_request *request,
                                 bt_array_list *out, batten_error *err) {
    for (size_t i = 0; i < request->range_count; i++) {
        batten_array *rows = NULL;
        BT_TRY(read_range(reader, request, request->ranges[i], &rows, err));
        BT_TRY(bt_array_list_push(out, rows, err));
    }
    return BATTEN_OK;
}

static batten_status estimate_size(const bt_reader *reader, int64_t batch,
                                   const bt_projection *projection, uint64_t *out,
                                   batten_error *err) {
    (void)projection, (void)err;
    *out = batten_array_size(chunk_of(reader, batch));
    return BATTEN_OK;
}

static void end_reader(void *object) {
    table_reader *reader = object;
    batten_table_release(reader->table);
    bt_reader_end(&reader->reader);
}

static void end_snapshot(void *object) {
    bt_release(((bt_snapshot *)object)->reader);
}

batten_status bt_snapshot_of_table(const batten_table *table, bt_snapshot **out,
                                   batten_error *err) {
    static const bt_reader_ops operations = {.read = read_ranges, .estimate_size = estimate_size};
    *out = NULL;
    bt_snapshot *snapshot = bt_shared_new(sizeof *snapshot, end_snapshot);
    table_reader *reader = snapshot ? bt_shared_new(sizeof *reader, end_reader) : NULL;
    if (!reader) {
        bt_release(snapshot);
        return bt_no_memory(err);
    }
    snapshot->reader = &reader->reader;
    reader->table = batten_table_retain(table);
    reader->reader.ops = &operations;
    reader->reader.schema = batten_schema_retain(batten_table_schema(table));
    bt_vec ends = {0};
    int64_t rows = 0;
    bt_vec_append(&ends, &rows, sizeof rows);
    for (size_t i = 0; i < batten_table_num_chunks(table); i++) {
        rows += batten_table_chunk(table, i)->length;
        bt_vec_append(&ends, &rows, sizeof rows);
    }
    batten_status status = bt_reader_number_rows(&reader->reader, NULL, &ends, err);
    if (status == BATTEN_OK) *out = bt_retain(snapshot);
    bt_release(snapshot);
    return status;
}
