/* Scanners: a query's rows, a bounded amount at a time. */
#include "array/stream.h"
#include "dataset/query.h"

struct batten_scanner {
    bt_query *query;
    bt_cursor cursor;
    /* As a stream: the table whose chunks are being handed out. */
    batten_table *table;
    size_t next_chunk;
};

batten_status batten_dataset_scan(const batten_dataset *dataset, const batten_selection *selection,
                                  batten_scanner **out, batten_error *err) {
    *out = NULL;
    bt_query *query = NULL;
    BT_TRY(bt_query_new(dataset, selection, &query, err));
    batten_scanner *scanner = bt_alloc_zeroed(1, sizeof *scanner);
    if (!scanner) {
        bt_release(query);
        return bt_no_memory(err);
    }
    scanner->query = query;
    scanner->cursor = bt_cursor_over(query, query->rows);
    *out = scanner;
    return BATTEN_OK;
}

const batten_schema *batten_scanner_schema(const batten_scanner *scanner) {
    return scanner->query->kept.schema;
}

batten_status batten_scanner_next(batten_scanner *scanner, batten_table **out, batten_error *err) {
    *out = NULL;
    const bt_query *query = scanner->query;
    bt_cursor *cursor = &scanner->cursor;
    bt_array_list arrays = {0};
    batten_status status = BATTEN_OK;
    int64_t position = 0;
    for (bool is_done = false; status == BATTEN_OK && arrays.count == 0;) {
        if (is_done) return BATTEN_OK;
        position = bt_cursor_position(cursor);
        status = bt_cursor_read(cursor, true, &arrays, &is_done, err);
    }
    status = bt_table_finish(status, query->kept.schema, &arrays, out, err);
    if (status != BATTEN_OK) {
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
    bt_free(scanner);
}
