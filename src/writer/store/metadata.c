#include "writer/store/metadata.h"

#include "array/stream.h"
#include "batten/dataset.h"
#include "metadata/categories.h"
#include "metadata/pandas.h"

static batten_status note_categories_in(const batten_schema *schema, const batten_array *rows,
                                        batten_schema **out, batten_error *err) {
    bt_vec unheard = {0}; /* A note that was already wrong is no news of this writer's. */
    bt_addition own = {rows->schema, rows, .is_rereading = true, .keeps_types = true,
                       .warning = &unheard};
    *out = bt_retain(schema);
    batten_status status = bt_categories_combine(out, &own, err);
    bt_vec_free(&unheard);
    if (status != BATTEN_OK) bt_release(*out);
    return status;
}

batten_status bt_note_categories(const batten_array *rows, batten_array **out, batten_error *err) {
    *out = NULL;
    batten_schema *noted;
    BT_TRY(note_categories_in(rows->schema, rows, &noted, err));
    batten_status status = bt_array_relabel(rows, noted, out, err);
    bt_release(noted);
    return status;
}

static batten_status open_stored(const char *path, const batten_filesystem *filesystem,
                                 batten_dataset **out, batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .checksums = BATTEN_CHECKSUMS_ALWAYS,
                                      .filesystem = filesystem};
    return batten_dataset_open(path, &options, out, err);
}

batten_status bt_note_stored_categories(const bt_settings *settings, const batten_schema *stored,
                                        batten_schema **out, batten_error *err) {
    if (!bt_lacks_category_note(stored)) {
        *out = bt_retain(stored);
        return BATTEN_OK;
    }
    batten_dataset *dataset;
    batten_array *row = NULL;
    BT_TRY(open_stored(settings->path, settings->filesystem, &dataset, err));
    batten_status status = batten_dataset_row(dataset, 0, &row, err);
    if (status == BATTEN_OK) status = note_categories_in(stored, row, out, err);
    bt_release(row);
    batten_dataset_release(dataset);
    return status;
}

batten_status bt_describe_with(const bt_settings *settings, const batten_schema *schema,
                               bt_addition addition, batten_schema **out, batten_error *err) {
    bt_vec warning = {0};
    addition.warning = &warning;
    batten_status status = bt_foreign_metadata_combine(schema, &addition, out, err);
    if (status == BATTEN_OK && warning.size > 0)
        bt_warn(settings, "%.*s", (int)BT_MIN(warning.size, 4 * BT_KIB),
                (const char *)warning.data);
    bt_vec_free(&warning);
    return status;
}

typedef struct labelling {
    batten_schema *schema; /* A struct of the one column. */
    bt_range_index range;  /* What is left of it. */
} labelling;

static batten_status next_labels(void *context, batten_array **out, batten_error *err) {
    enum { ROWS_AT_A_TIME = 1 << 20 };
    labelling *state = context;
    bt_range_index *range = &state->range;
    *out = NULL;
    if (range->length == 0) return BATTEN_OK;
    batten_array plan = {state->schema->children[0], BT_MIN(range->length, ROWS_AT_A_TIME)};
    int64_t *numbers = bt_buffer_new((size_t)plan.length * sizeof *numbers, &plan.values);
    if (!numbers) return bt_no_memory(err);
    for (int64_t i = 0; i < plan.length; i++, range->length--) {
        numbers[i] = range->start;
        (void)bt_add(range->start, range->step, &range->start); /* Only the unused last can wrap. */
    }
    batten_array *labels = NULL;
    batten_status status = bt_array_new(&plan, &labels, err);
    if (status == BATTEN_OK)
        status = bt_array_new(&(batten_array){state->schema, plan.length, .children = &labels}, out,
                              err);
    bt_release(labels);
    bt_array_plan_release(&plan);
    return status;
}

static void end_labelling(void *context) {
    labelling *state = context;
    bt_release(state->schema);
    bt_free(state);
}

batten_status bt_range_index_as_column(const batten_schema *stored, int64_t rows,
                                       batten_schema **schema, struct ArrowArrayStream *labels,
                                       batten_error *err) {
    *schema = NULL;
    bt_range_index range;
    bool found;
    BT_TRY(bt_pandas_range(stored, &range, &found, err));
    if (!found || range.length != rows) return BATTEN_OK;
    batten_schema *wider = bt_retain(stored);
    labelling *state = bt_alloc_zeroed(1, sizeof *state);
    batten_status status = state ? bt_pandas_add_index_column(&wider, err) : bt_no_memory(err);
    if (status == BATTEN_OK) {
        state->range = range;
        batten_schema plan = {.type = BATTEN_TYPE_STRUCT,
                              .child_count = 1,
                              .children = &wider->children[wider->child_count - 1]};
        status = bt_schema_new(&plan, &state->schema, err);
    }
    if (status == BATTEN_OK) {
        status = bt_stream_export(state->schema, next_labels, state, end_labelling, labels, err);
    } else {
        bt_free(state);
    }
    if (status == BATTEN_OK) *schema = bt_retain(wider);
    bt_release(wider);
    return status;
}
