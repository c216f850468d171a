/* Scanners: a query's rows, a bounded amount at a time. */
#include "array/stream.h"
#include "dataset/read/column.h"
#include "dataset/read/query.h"

struct batten_scanner {
    bt_query *query;
    bt_cursor cursor;
    const batten_column *column; /* If set, its values are handed out, rather than rows. */
    bt_stride stride;            /* What is left of a column whose rows are not consecutive. */
    /* As a stream: the table whose chunks are being handed out. */
    batten_table *table;
    size_t next_chunk;
};

/* Takes `query` over, on failure too. */
static batten_status new_scanner(bt_query *query, batten_scanner **out, batten_error *err) {
    *out = bt_alloc(sizeof **out);
    if (!*out) {
        bt_release(query);
        return bt_no_memory(err);
    }
    **out = (batten_scanner){.query = query, .cursor = bt_cursor_over(query, query->rows)};
    return BATTEN_OK;
}

batten_status batten_dataset_scan(const batten_dataset *dataset, const batten_selection *selection,
                                  batten_scanner **out, batten_error *err) {
    *out = NULL;
    bt_query *query = NULL;
    BT_TRY(bt_query_new(dataset, selection, &query, err));
    return new_scanner(query, out, err);
}

batten_status batten_column_scan(const batten_column *column, batten_scanner **out,
                                 batten_error *err) {
    *out = NULL;
    bt_query *query = NULL;
    BT_TRY(bt_query_start(column->dataset, &query, err));
    query->kept.schema = batten_schema_retain(column->fields.schema);
    query->kept.projection = column->fields.projection;
    bool is_consecutive = column->rows.step == 1;
    query->rows = (bt_span){column->rows.start, is_consecutive ? column->rows.count : 0};
    BT_TRY(new_scanner(query, out, err));
    (*out)->column = batten_column_retain(column);
    if (!is_consecutive) (*out)->stride = column->rows;
    return BATTEN_OK;
}

const batten_schema *batten_scanner_schema(const batten_scanner *scanner) {
    return scanner->column ? scanner->column->schema : scanner->query->kept.schema;
}

/* Reads the stride's next rows within one batch. */
static batten_status read_strided(const bt_query *query, bt_stride *rest, bt_array_list *out,
                                  batten_error *err) {
    bt_opened file;
    BT_TRY(bt_open_row(query->dataset, rest->start, &file, err));
    int64_t row = rest->start;
    int64_t batch = bt_reader_batch_of(file.reader, row - file.shift);
    bt_span rows = bt_opened_batch_rows(&file, batch);
    int64_t last = rest->step > 0 ? bt_span_end(rows) - 1 : rows.start;
    uint64_t row_size;
    batten_status status = bt_fields_row_size(&file, &query->kept, batch, &row_size, err);
    bt_opened_release(&file);
    BT_TRY(status);

    bt_stride some = *rest;
    int64_t affordable = (int64_t)(BT_SCAN_BUDGET / BT_MAX(row_size, 64)) + 1;
    some.count = BT_MIN(BT_MIN(some.count, affordable), (last - row) / some.step + 1);
    BT_TRY(bt_read_stride(query->dataset, &query->kept, some, out, err));
    rest->count -= some.count;
    if (rest->count > 0) rest->start += some.count * rest->step;
    return BATTEN_OK;
}

batten_status batten_scanner_next(batten_scanner *scanner, batten_table **out, batten_error *err) {
    *out = NULL;
    const bt_query *query = scanner->query;
    bt_cursor *cursor = &scanner->cursor;
    bt_stride stride = scanner->stride;
    int64_t position = bt_cursor_position(cursor);
    bt_array_list arrays = {0};
    batten_status status =
        stride.count > 0 ? read_strided(query, &stride, &arrays, err) : BATTEN_OK;
    for (bool is_done = false; status == BATTEN_OK && arrays.count == 0;) {
        if (is_done) return BATTEN_OK;
        position = bt_cursor_position(cursor);
        status = bt_cursor_read(cursor, true, &arrays, &is_done, err);
    }
    status = scanner->column ? bt_column_table(status, scanner->column, &arrays, out, err)
                             : bt_table_finish(status, query->kept.schema, &arrays, out, err);
    if (status == BATTEN_OK) {
        scanner->stride = stride;
    } else {
        bt_cursor_free(cursor);
        *cursor = bt_cursor_over(query, (bt_span){position, cursor->stop - position});
    }
    return bt_in_dataset(status, query->dataset, err);
}

static batten_status next_chunk(void *state, batten_array **out, batten_error *err) {
    batten_scanner *scanner = state;
    *out = NULL;
    if (!scanner->table) {
        scanner->next_chunk = 0;
        BT_TRY(batten_scanner_next(scanner, &scanner->table, err));
        if (!scanner->table) return BATTEN_OK;
    }
    *out = batten_array_retain(batten_table_chunk(scanner->table, scanner->next_chunk++));
    if (scanner->next_chunk >= batten_table_num_chunks(scanner->table)) {
        batten_table_release(scanner->table);
        scanner->table = NULL;
    }
    return BATTEN_OK;
}

static void end_stream(void *state) {
    batten_scanner_close(state);
}

batten_status batten_scanner_export(batten_scanner *scanner, struct ArrowArrayStream *out,
                                    batten_error *err) {
    return bt_stream_export(batten_scanner_schema(scanner), next_chunk, scanner, end_stream, out,
                            err);
}

void batten_scanner_close(batten_scanner *scanner) {
    if (!scanner) return;
    batten_table_release(scanner->table);
    bt_cursor_free(&scanner->cursor);
    bt_release(scanner->query);
    batten_column_release(scanner->column);
    bt_free(scanner);
}
