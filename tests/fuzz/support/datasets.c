/* The ways of reading a dataset. */
#include "batten/maintain.h"
#include "commit/file/snapshot.h"
#include "support/exercise.h"
#include "support/shelf.h"

enum { MAX_DECODED_BYTES = 1 << 18, MAX_FIELDS = 4, MAX_FILTERS = 3, MAX_ROWS_TO_FILTER = 1 << 16 };
enum { MAX_FOLLOWER_STEPS = 8 };

batten_dataset_options fuzz_options(size_t size) {
    return (batten_dataset_options){
        .struct_size = sizeof(batten_dataset_options),
        .checksums = size % 7 == 0 ? BATTEN_CHECKSUMS_ALWAYS : BATTEN_CHECKSUMS_NEVER,
        .threads = 1,
        .filesystem = shelf_filesystem(size),
        .max_decoded_bytes = MAX_DECODED_BYTES,
    };
}

static bool expect_rows(batten_status status, batten_table **table, int64_t count) {
    if (!succeeds(status)) return false;
    REQUIRE(batten_table_num_rows(*table) == count);
    exercise_table(*table);
    return true;
}

bool exercise_rows(const batten_dataset *dataset) {
    batten_table *table;
    return expect_rows(batten_dataset_read(dataset, NULL, &table, &fuzz_error), &table,
                       batten_dataset_num_rows(dataset));
}

void exercise_column(const batten_column *column) {
    static const batten_index indices[] = {{.start = 1}, {1, 3, 1}, {INT64_MAX, INT64_MIN, -2}};
    int64_t rows = batten_column_length(column);
    batten_table *table;
    expect_rows(batten_column_read(column, &table, &fuzz_error), &table, rows);
    for (size_t i = 0; i < 2 && batten_column_schema(column)->child_count > 0; i++) {
        batten_array *value;
        if (succeeds(batten_column_value(column, rows / 2, indices + i, 2 - (size_t)rows % 2,
                                         &value, &fuzz_error))) {
            exercise_array(value);
        }
    }
    batten_column_release(column);
}

static void access_at_random(const batten_dataset *dataset) {
    int64_t rows = batten_dataset_num_rows(dataset);
    int64_t taken[] = {rows - 1, rows / 3, 0, rows / 3, rows / 3 + rows / 16};
    batten_table *table;
    batten_array *row;
    batten_scanner *scanner;
    if (succeeds(batten_dataset_row(dataset, rows / 2, &row, &fuzz_error))) exercise_array(row);
    /* The first take picks its rows out of their pages, and the second decodes those whole. */
    for (int round = 0; round < 2; round++)
        expect_rows(batten_dataset_take(dataset, taken, 5, NULL, &table, &fuzz_error), &table, 5);
    batten_selection later_rows = {sizeof later_rows, .rows = &(batten_index){-11, -1, 1}};
    if (!succeeds(batten_dataset_scan(dataset, &later_rows, &scanner, &fuzz_error))) return;
    if (succeeds(batten_scanner_next(scanner, &table, &fuzz_error)) && table) exercise_table(table);
    batten_scanner_close(scanner);
}

static const char *operand_for(const batten_schema *field) {
    switch (field->type) {
    case BATTEN_TYPE_BOOL: return "true";
    case BATTEN_TYPE_DATE32:
    case BATTEN_TYPE_DATE64:
    case BATTEN_TYPE_TIMESTAMP: return "1970-01-03";
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64: return "00:00:03";
    case BATTEN_TYPE_DURATION: return "3s";
    default: return "3";
    }
}

/* Adds a condition on the first leaf that structs lead to from `field`. */
static bool add_condition(batten_filter *filter, const batten_schema *field,
                          batten_comparison comparison) {
    const char *names[BATTEN_MAX_DEPTH + 1] = {field->name};
    batten_field_path path = {names, 1};
    while (field->type == BATTEN_TYPE_STRUCT && field->child_count > 0) {
        field = field->children[0];
        names[path.depth++] = field->name;
    }
    const char *operand = operand_for(field);
    return succeeds(batten_filter_add_text(filter, path, comparison, &operand, 1, &fuzz_error));
}

/* Filters on one field. Any but the first is tested only for the rows that the one before left. */
static void filter_on(const batten_dataset *dataset, size_t index) {
    batten_schema *const *fields = batten_dataset_schema(dataset)->children;
    batten_filter *filter;
    batten_table *table;
    REQUIRE(succeeds(batten_filter_new(&filter, &fuzz_error)));
    batten_selection selection = {sizeof selection, .filter = filter,
                                  .rows = &(batten_index){0, MAX_ROWS_TO_FILTER, 1}};
    if (index > 0) (void)add_condition(filter, fields[index - 1], BATTEN_NOT_EQUAL);
    if (add_condition(filter, fields[index], index == 0 ? BATTEN_EQUAL : BATTEN_GREATER) &&
        succeeds(batten_dataset_read(dataset, &selection, &table, &fuzz_error))) {
        exercise_table(table);
    }
    batten_filter_free(filter);
}

static void use_fields(const batten_dataset *dataset) {
    const batten_schema *schema = batten_dataset_schema(dataset);
    for (size_t i = 0; i < BT_MIN(schema->child_count, MAX_FIELDS); i++) {
        const batten_schema *field = schema->children[i];
        batten_column *column;
        if (i < MAX_FILTERS) filter_on(dataset, i);
        if (succeeds(batten_dataset_column(dataset, field->name, &column, &fuzz_error))) {
            exercise_column(column);
        }
    }
}

static void describe(const batten_dataset *dataset) {
    batten_table *table;
    batten_piece **pieces;
    size_t count;
    exercise_schema(batten_schema_retain(batten_dataset_schema(dataset)));
    if (succeeds(
            batten_dataset_layout(dataset, &(batten_index){0, 1, 1}, true, &table, &fuzz_error))) {
        batten_table_release(table);
    }
    if (succeeds(batten_dataset_pieces(dataset, NULL, UINT64_C(1) << 44, &pieces, &count,
                                       &fuzz_error))) {
        for (size_t i = 0; i < count; i++) batten_piece_release(pieces[i]);
        batten_free((void *)pieces);
    }
}

bool exercise_dataset(const batten_dataset *dataset) {
    bool is_readable = exercise_rows(dataset);
    access_at_random(dataset);
    use_fields(dataset);
    describe(dataset);
    return is_readable;
}

void exercise_follower(batten_follower **follower, const batten_dataset *dataset) {
    if (!*follower && !succeeds(batten_dataset_follow(dataset, 0, follower, &fuzz_error))) return;
    for (int step = 0; step < MAX_FOLLOWER_STEPS; step++) {
        int64_t first_row;
        batten_array *rows;
        if (!succeeds(batten_follower_next(*follower, NULL, 0, &first_row, &rows, &fuzz_error)) ||
            !rows) {
            return;
        }
        REQUIRE(first_row >= 0);
        batten_array_release(rows);
    }
}

/* A writer parses more of a footer than a reader does. */
static void resume(const char *path, const batten_filesystem *filesystem) {
    bt_file *file;
    bt_snapshot *snapshot;
    bt_read_options options = bt_read_defaults();
    options.max_decoded_bytes = MAX_DECODED_BYTES;
    REQUIRE(succeeds(bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, &fuzz_error)));
    if (succeeds(bt_snapshot_open(file, &options, &snapshot, &fuzz_error))) {
        bt_encoder *encoder = NULL;
        uint64_t end;
        (void)succeeds(bt_encoder_resume(snapshot->reader, &(bt_encode_options){.threads = 1},
                                         &encoder, &end, &fuzz_error));
        REQUIRE(!encoder || end <= snapshot->info.size);
        bt_release(encoder);
        bt_release(snapshot);
    }
    bt_release(file);
}

/* This also salvages a file that has lost its footer. */
static void verify(const char *path, const batten_filesystem *filesystem) {
    batten_maintain_options options = {sizeof options, .threads = 1, .filesystem = filesystem};
    fuzz_may_lack_memory = true;
    (void)succeeds(batten_verify(path, &options, NULL, &fuzz_error));
    fuzz_may_lack_memory = false;
}

void exercise_file(batten_bytes content) {
    const char *path = "/fuzz/input.bin";
    batten_dataset_options options = fuzz_options(content.size);
    batten_dataset *dataset;
    shelf_put("input.bin", content);
    bool is_open = succeeds_on(path, batten_dataset_open(path, &options, &dataset, &fuzz_error));
    bool is_readable = is_open && exercise_dataset(dataset);
    if (is_open) resume(path, options.filesystem);
    if (is_readable || !is_open) verify(path, options.filesystem);
    batten_dataset_release(dataset);
    batten_clear_file_cache();
    shelf_remove("input.bin");
}
