/* Tables: chunks of rows under one schema, as batten/table.h describes them. */
#include "batten/table.h"

#include "array/check_views.h"
#include "array/stream.h"
#include "array/take.h"
#include "base/search.h"

struct batten_table {
    const batten_schema *schema;
    size_t count;
    batten_array **chunks;
    int64_t starts[]; /* count + 1 row numbers. The chunks follow. */
};

static void end_table(void *object) {
    batten_table *table = object;
    for (size_t i = 0; i < table->count; i++) bt_release(table->chunks[i]);
    bt_release(table->schema);
}

batten_status batten_table_new(const batten_schema *schema, batten_array *const *chunks,
                               size_t count, batten_table **out, batten_error *err) {
    *out = NULL;
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (!bt_schema_same_type(schema, chunks[i]->schema)) {
            return bt_fail(err, BATTEN_SCHEMA, "chunk %zu does not have the table's type", i);
        }
        if (!bt_add(rows, chunks[i]->length, &rows))
            return bt_fail(err, BATTEN_LIMIT, "too many rows for a table");
    }
    size_t size = sizeof **out + (count + 1) * sizeof(int64_t) + count * sizeof *chunks;
    batten_table *table = bt_shared_new(size, end_table);
    if (!table) return bt_no_memory(err);
    table->schema = bt_retain(schema);
    table->count = count;
    table->chunks = (batten_array **)(table->starts + count + 1);
    for (size_t i = 0; i < count; i++) {
        table->chunks[i] = bt_retain(chunks[i]);
        table->starts[i + 1] = table->starts[i] + chunks[i]->length;
    }
    *out = table;
    return BATTEN_OK;
}

batten_status batten_table_import(struct ArrowArrayStream *source, batten_table **out,
                                  batten_error *err) {
    *out = NULL;
    batten_schema *schema = NULL;
    bt_array_list chunks = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_stream_schema(source, &schema, err));
    for (;;) {
        batten_array *chunk;
        BT_TRY_OR_DONE(bt_stream_next(source, schema, &chunk, err));
        if (!chunk) break;
        BT_TRY_OR_DONE(bt_array_list_push(&chunks, chunk, err));
    }
    status = batten_table_new(schema, chunks.items, chunks.count, out, err);
done:
    bt_array_list_free(&chunks);
    bt_release(schema);
    bt_stream_release(source);
    return status;
}

typedef struct walk {
    const batten_table *table;
    size_t next;
} walk;

static batten_status next_chunk(void *state, batten_array **out, batten_error *err) {
    (void)err;
    walk *place = state;
    *out = bt_retain(batten_table_chunk(place->table, place->next));
    place->next += *out != NULL;
    return BATTEN_OK;
}

static void end_walk(void *state) {
    bt_release(((walk *)state)->table);
    bt_free(state);
}

batten_status batten_table_export(const batten_table *table, struct ArrowArrayStream *out,
                                  batten_error *err) {
    *out = (struct ArrowArrayStream){0};
    walk *place = bt_alloc(sizeof *place);
    if (!place) return bt_no_memory(err);
    *place = (walk){bt_retain(table), 0};
    return bt_stream_export(table->schema, next_chunk, place, end_walk, out, err);
}

batten_table *batten_table_retain(const batten_table *table) {
    return bt_retain(table);
}

void batten_table_release(const batten_table *table) {
    bt_release(table);
}

const batten_schema *batten_table_schema(const batten_table *table) {
    return table->schema;
}

int64_t batten_table_num_rows(const batten_table *table) {
    return table->starts[table->count];
}

uint64_t batten_table_size(const batten_table *table) {
    uint64_t size = 0;
    for (size_t i = 0; i < table->count; i++) size += batten_array_size(table->chunks[i]);
    return size;
}

size_t batten_table_num_chunks(const batten_table *table) {
    return table->count;
}

const batten_array *batten_table_chunk(const batten_table *table, size_t index) {
    return index < table->count ? table->chunks[index] : NULL;
}

const batten_array *batten_table_locate(const batten_table *table, int64_t row, int64_t *index) {
    if (row < 0 || row >= batten_table_num_rows(table)) return NULL;
    size_t chunk = bt_last_at_most(table->starts, table->count, row);
    *index = row - table->starts[chunk];
    return table->chunks[chunk];
}

batten_status batten_table_combine(const batten_table *table, batten_array **out,
                                   batten_error *err) {
    *out = NULL;
    if (table->count > 1) BT_TRY(bt_table_check_views(table, err));
    return bt_array_concat(table->schema, table->chunks, table->count, out, err);
}
