#include "format_api/find_value.h"

#include "base/interrupt.h"

/* Each read takes this many times the rows of the one before, up to a limit on its memory. */
enum { GROWTH = 64, MAX_ROWS = 1 << 18 };
/* After this many searches of one file, it pays to sample all its columns at once. */
enum { SEARCHES_BEFORE_SAMPLE = 16 };

static batten_status search_rows(bt_value_finder *finder, const bt_read_request *request,
                                 const bt_path *path, bool *found, batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    bt_array_list arrays = {0};
    batten_status status = finder->reader->ops->read(finder->reader, request, &arrays, err);
    for (size_t i = 0; status == BATTEN_OK && i < arrays.count; i++) {
        *found |= bt_array_has_value(arrays.items[i], NULL, path);
        status = bt_census_add(&finder->seen, arrays.items[i], err);
    }
    bt_array_list_free(&arrays);
    return status;
}

static batten_status search_column(bt_value_finder *finder, size_t column, const bt_path *path,
                                   bool *found, batten_error *err) {
    const bt_reader *reader = finder->reader;
    BT_TRY(bt_reader_check_row_count(reader, err));
    bt_projection projection = {1, &(bt_kept_child){column}};
    batten_schema *schema;
    BT_TRY(bt_project_schema(reader->schema, &projection, &schema, err));
    bt_row_range range = {0};
    bt_read_request request = {.projection = &projection,
                               .schema = schema,
                               .ranges = &range,
                               .range_count = 1,
                               .is_scan = true};
    batten_status status = BATTEN_OK;
    int64_t step = 1;
    /* A field that came late has its values at the end. */
    for (range.batch = reader->batch_count - 1; range.batch >= 0 && status == BATTEN_OK && !*found;
         range.batch--) {
        int64_t rows = bt_reader_batch_rows(reader, range.batch);
        for (range.start = 0; range.start < rows && status == BATTEN_OK && !*found;
             range.start += range.count) {
            range.count = BT_MIN(step, rows - range.start);
            step = BT_MIN(step * GROWTH, MAX_ROWS);
            status = search_rows(finder, &request, path, found, err);
        }
    }
    batten_schema_release(schema);
    return status;
}

/* Reads the last row of the columns that have no children, whose values are small. */
static batten_status search_last_row(bt_value_finder *finder, const bt_path *path, bool *found,
                                     batten_error *err) {
    const bt_reader *reader = finder->reader;
    int64_t row = bt_reader_rows(reader) - 1;
    if (row < 0) return BATTEN_OK;
    bt_kept_child *children = bt_alloc_zeroed(reader->schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    bt_projection projection = {0, children};
    for (size_t i = 0; i < reader->schema->child_count; i++) {
        if (reader->schema->children[i]->child_count == 0) children[projection.count++].child = i;
    }
    int64_t batch = bt_reader_batch_of(reader, row);
    bt_row_range range = {batch, row - reader->row_starts[batch], 1};
    batten_schema *schema;
    batten_status status = bt_project_schema(reader->schema, &projection, &schema, err);
    bt_read_request request = {.projection = &projection,
                               .schema = schema,
                               .ranges = &range,
                               .range_count = 1,
                               .is_scan = true};
    if (status == BATTEN_OK) status = search_rows(finder, &request, path, found, err);
    batten_schema_release(schema);
    bt_free(children);
    return status;
}

void bt_value_finder_free(bt_value_finder *finder) {
    bt_release(finder->reader);
    bt_census_free(&finder->seen);
    *finder = (bt_value_finder){0};
}

batten_status bt_assume_value_if_unreadable(batten_status status, bool *found) {
    if (status == BATTEN_NO_MEMORY || status == BATTEN_IO || status == BATTEN_INTERRUPTED)
        return status;
    *found |= status != BATTEN_OK;
    return BATTEN_OK;
}

batten_status bt_find_value(bt_value_finder *finder, const bt_reader *reader, const bt_path *path,
                            bool *found, batten_error *err) {
    *found = false;
    const bt_path *top = path;
    while (top && top->parent) top = top->parent;
    if (!top || !top->name) {
        *found = bt_reader_rows(reader) > 0;
        return BATTEN_OK;
    }
    size_t column = bt_find_child(reader->schema, top->name, 0);
    if (column == SIZE_MAX || reader->schema->children[column]->type == BATTEN_TYPE_NULL)
        return BATTEN_OK;
    if (finder->reader != reader) {
        bt_value_finder_free(finder);
        finder->reader = bt_retain(reader);
    }
    BT_TRY(bt_census_has_value(&finder->seen, path, found, err));
    if (*found) return BATTEN_OK;
    batten_status status = batten_schema_find(reader->schema, top->name, &column, NULL);
    if (status == BATTEN_OK && ++finder->searches == SEARCHES_BEFORE_SAMPLE)
        status = search_last_row(finder, path, found, err);
    if (status == BATTEN_OK && !*found) status = search_column(finder, column, path, found, err);
    return bt_assume_value_if_unreadable(status, found);
}

bool bt_may_be_partition_key(const bt_reader *reader, const bt_path *path) {
    return path && !path->parent && path->name &&
           bt_find_child(reader->schema, path->name, 0) == SIZE_MAX;
}
