/* An input is filter expressions, one a line. They must select the same rows from a Parquet file,
 * whose statistics and Bloom filters prune the read, as from a table of the same values. An input
 * that is no filter is tried as the name of a column, which may have dots and wildcards. */
#include "support/exercise.h"
#include "support/shelf.h"

enum { MAX_EXPRESSIONS = 4 };

static batten_dataset *file, *table;

static void open_sample(void) {
    batten_table *rows;
    file = shelf_open("types.parquet");
    REQUIRE(succeeds(batten_dataset_read(file, NULL, &rows, &fuzz_error)));
    REQUIRE(succeeds(batten_dataset_from_table(rows, &table, &fuzz_error)));
    batten_table_release(rows);
}

/* Sets a bit for each row that passes. The sample has fewer than 64, and their ids count from 0. */
static batten_status select_ids(const batten_dataset *dataset, const batten_filter *filter,
                                uint64_t *ids) {
    batten_field_path column = {(const char *[]){"id"}, 1};
    batten_selection selection = {sizeof selection, &column, 1, filter};
    batten_table *rows;
    batten_status status = batten_dataset_read(dataset, &selection, &rows, &fuzz_error);
    if (!succeeds(status)) return status;
    for (int64_t i = 0, index; i < batten_table_num_rows(rows); i++) {
        const batten_array *chunk = batten_table_locate(rows, i, &index);
        batten_value id = batten_value_field_at(batten_array_at(chunk, index), 0);
        *ids |= UINT64_C(1) << batten_value_int(id);
    }
    batten_table_release(rows);
    return BATTEN_OK;
}

static void select_column(const char *name) {
    batten_selection selection = {sizeof selection, &(batten_field_path){&name, 1}, 1};
    batten_table *rows;
    if (succeeds(batten_dataset_read(table, &selection, &rows, &fuzz_error)))
        batten_table_release(rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!file) open_sample();
    batten_bytes rest = {data, size};
    char *expressions[MAX_EXPRESSIONS];
    size_t count = 0;
    do {
        expressions[count++] = copy_text(take_until(&rest, '\n'));
    } while (rest.size > 0 && count < MAX_EXPRESSIONS);

    batten_filter *filter;
    if (succeeds(
            batten_filter_parse((const char *const *)expressions, count, &filter, &fuzz_error))) {
        uint64_t pruned = 0, matched = 0;
        REQUIRE(select_ids(file, filter, &pruned) == select_ids(table, filter, &matched));
        REQUIRE(pruned == matched);
        batten_filter_free(filter);
    } else {
        select_column(expressions[0]);
    }
    while (count > 0) bt_free(expressions[--count]);
    return 0;
}
