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
    size_t count = batten_table_num_chunks(table);
    table_reader *reader = bt_shared_new(sizeof *reader, end_reader);
    bt_snapshot *snapshot = bt_shared_new(sizeof *snapshot, end_snapshot);
    int64_t *row_starts = bt_alloc_zeroed(count + 1, sizeof *row_starts);
    if (!reader || !snapshot || !row_starts) {
        bt_release(reader);
        bt_release(snapshot);
        bt_free(row_starts);
        return bt_no_memory(err);
    }
    for (size_t i = 0; i < count; i++) {
        row_starts[i + 1] = row_starts[i] + batten_table_chunk(table, i)->length;
    }
    reader->table = batten_table_retain(table);
    reader->reader = (bt_reader){.ops = &operations,
                                 .schema = batten_schema_retain(batten_table_schema(table)),
                                 .batch_count = (int64_t)count,
                                 .row_starts = row_starts};
    snapshot->reader = &reader->reader;
    *out = snapshot;
    return BATTEN_OK;
}
