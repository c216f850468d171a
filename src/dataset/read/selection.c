#include "dataset/read/selection.h"

#include "dataset/read/numeric_keys.h"

static void end_query(void *object) {
    bt_query *query = object;
    bt_predicate_free(&query->predicate);
    bt_fields_free(&query->tested);
    bt_fields_free(&query->kept);
    bt_release(query->dataset);
}

batten_status bt_query_start(const batten_dataset *dataset, bt_query **out, batten_error *err) {
    bt_query *query = *out = bt_shared_new(sizeof *query, end_query);
    if (!query) return bt_no_memory(err);
    query->dataset = bt_retain(dataset);
    query->rows = (bt_span){0, dataset->rows};
    return BATTEN_OK;
}

static batten_status select_tested(bt_query *query, batten_error *err) {
    const bt_predicate *predicate = &query->predicate;
    if (predicate->count == 0) return BATTEN_OK;
    batten_field_path *paths = bt_alloc_zeroed(predicate->count, sizeof *paths);
    if (!paths) return bt_no_memory(err);
    for (size_t i = 0; i < predicate->count; i++) paths[i] = predicate->tests[i].field;
    batten_status status =
        bt_fields_select(query->dataset->schema, paths, predicate->count, &query->tested, err);
    bt_free(paths);
    return status;
}

static batten_status bind(bt_query *query, const batten_selection *given, batten_error *err) {
    const batten_schema *schema = query->dataset->schema;
    batten_selection selection;
    BT_TRY(bt_options_copy(&selection, sizeof selection, given, err));
    if (selection.rows) {
        if (selection.rows->step != 1) {
            return bt_fail(err, BATTEN_INVALID, "a selection's rows must have a step of 1");
        }
        bt_stride rows;
        BT_TRY(bt_stride_of(*selection.rows, query->dataset->rows, "row", &rows, err));
        query->rows = (bt_span){rows.start, rows.count};
    }
    BT_TRY(bt_fields_select(schema, selection.columns, selection.column_count, &query->kept, err));
    BT_TRY(bt_predicate_bind(selection.filter, schema, &query->predicate, err));
    BT_TRY(bt_check_numeric_keys(query->dataset, selection.filter, err));
    return select_tested(query, err);
}

batten_status bt_query_new(const batten_dataset *dataset, const batten_selection *selection,
                           bt_query **out, batten_error *err) {
    BT_TRY(bt_query_start(dataset, out, err));
    batten_status status = bind(*out, selection, err);
    if (status != BATTEN_OK) {
        bt_release(*out);
        *out = NULL;
    }
    return bt_in_dataset(status, dataset, err);
}
