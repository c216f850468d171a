#include "loader/loader.h"

#include <inttypes.h>

#include "loader/identity.h"
#include "loader/survey.h"

/* A block spans several pages, since those at its two ends are decoded for its neighbours too. */
#define BLOCK_SIZE (4 * BT_MIB)

int64_t bt_block_rows(uint64_t row_size) {
    /* A power of two, so that the order does not follow every small change of the estimate. */
    uint64_t rows = BT_MAX_BLOCK_ROWS;
    while (rows > 1 && rows * row_size > BLOCK_SIZE) rows /= 2;
    return (int64_t)rows;
}

/* The largest of the metadata's estimates at a few rows, which are spread over the dataset. */
static batten_status estimate_row_size(const batten_loader *loader, const bt_fields *fields,
                                       uint64_t *out, batten_error *err) {
    enum { PROBES = 8 };
    int64_t count = loader->samples.count, probes = BT_MIN(count, PROBES);
    *out = 1;
    for (int64_t i = 0; i < probes; i++) {
        int64_t row = bt_sample_row(&loader->samples, count / probes * i + count / probes / 2);
        bt_opened file;
        uint64_t size = 0;
        BT_TRY(bt_open_row(loader->dataset, row, &file, err));
        int64_t batch = bt_reader_batch_of(file.reader, row - file.shift);
        batten_status status = bt_fields_row_size(&file, fields, batch, &size, err);
        bt_opened_release(&file);
        BT_TRY(status);
        *out = BT_MAX(*out, size);
    }
    return BATTEN_OK;
}

static batten_status check_options(batten_loader_options *options, batten_error *err) {
    if (options->batch_size == 0) options->batch_size = 1;
    if (options->world_size == 0) options->world_size = 1;
    if (options->batch_size < 0 || options->world_size < 0)
        return bt_fail(err, BATTEN_INVALID, "batch_size and world_size must be positive");
    if (options->rank < 0 || options->rank >= options->world_size) {
        return bt_fail(err, BATTEN_INVALID,
                       "rank must be from 0 to %" PRId64 " for this world_size, not %" PRId64,
                       options->world_size - 1, options->rank);
    }
    if ((unsigned)options->shuffle > BATTEN_SHUFFLE_BLOCKS)
        return bt_fail(err, BATTEN_INVALID, "there is no shuffle %d", (int)options->shuffle);
    return BATTEN_OK;
}

static batten_status set_first_state(batten_loader *loader, const batten_loader_options *options,
                                     batten_error *err) {
    batten_loader_state *state = &loader->first_state;
    *state = (batten_loader_state){
        .seed = options->seed, .rows = loader->samples.count, .shuffle = options->shuffle};
    if (options->shuffle == BATTEN_SHUFFLE_BLOCKS) {
        /* Whole rows count, so that the order is the same whichever columns are loaded. */
        bt_fields all = {.schema = loader->dataset->schema};
        uint64_t row_size;
        BT_TRY(estimate_row_size(loader, &all, &row_size, err));
        state->block_rows = bt_block_rows(row_size);
    }
    return bt_identify_samples(loader->dataset, &loader->samples, state, err);
}

static batten_status set_up(batten_loader *loader, const batten_selection *given,
                            const batten_loader_options *options, batten_error *err) {
    const batten_dataset *dataset = loader->dataset;
    batten_selection selection;
    BT_TRY(bt_options_copy(&selection, sizeof selection, given, err));
    if (selection.rows)
        return bt_fail(err, BATTEN_INVALID, "a loader's selection has only columns and a filter");
    BT_TRY(bt_fields_select(dataset->schema, selection.columns, selection.column_count,
                            &loader->fields, err));
    loader->fields.prefers_views = true;
    BT_TRY(bt_batch_fields_list(loader->fields.schema, options->pad, &loader->columns, err));
    BT_TRY(bt_samples_find(dataset, selection.filter, &loader->samples, err));
    BT_TRY(bt_survey(dataset, &loader->samples, &loader->columns, err));
    BT_TRY(estimate_row_size(loader, &loader->fields, &loader->row_size, err));
    loader->share = (bt_share){.end = loader->samples.count,
                               .batch_size = options->batch_size,
                               .rank = options->rank,
                               .world_size = options->world_size,
                               .drop_last = options->drop_last};
    loader->kept = bt_arena_alloc(&loader->columns.arena, 1, sizeof *loader->kept);
    return loader->kept ? set_first_state(loader, options, err) : bt_no_memory(err);
}

static void end_loader(void *object) {
    batten_loader *loader = object;
    if (loader->kept) bt_release(*loader->kept);
    bt_batch_fields_free(&loader->columns);
    bt_samples_free(&loader->samples);
    bt_fields_free(&loader->fields);
    bt_release(loader->dataset);
}

batten_status batten_loader_new(const batten_dataset *dataset, const batten_selection *selection,
                                const batten_loader_options *options, batten_loader **out,
                                batten_error *err) {
    *out = NULL;
    batten_loader_options known;
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    BT_TRY(check_options(&known, err));
    batten_loader *loader = bt_shared_new(sizeof *loader, end_loader);
    if (!loader) return bt_no_memory(err);
    loader->dataset = bt_retain(dataset);
    batten_status status = set_up(loader, selection, &known, err);
    if (status == BATTEN_OK) *out = bt_retain(loader);
    bt_release(loader);
    return bt_in_dataset(status, dataset, err);
}

void batten_loader_release(const batten_loader *loader) {
    bt_release(loader);
}

int64_t batten_loader_num_batches(const batten_loader *loader) {
    return bt_share_batch_count(&loader->share);
}

size_t batten_loader_num_columns(const batten_loader *loader) {
    return bt_batch_field_count(&loader->columns);
}

const batten_loader_column *batten_loader_column_at(const batten_loader *loader, size_t index) {
    if (index >= batten_loader_num_columns(loader)) return NULL;
    return &bt_batch_field_at(&loader->columns, index)->column;
}

batten_loader_state batten_loader_first_state(const batten_loader *loader) {
    return loader->first_state;
}

batten_status batten_loader_check_state(const batten_loader *loader,
                                        const batten_loader_state *state, batten_error *err) {
    const batten_loader_state *own = &loader->first_state;
    BT_TRY(bt_in_dataset(bt_check_samples(loader->dataset, own, state, err), loader->dataset, err));
    if (state->shuffle != own->shuffle)
        return bt_fail(err, BATTEN_INVALID, "the state is of a loader with another shuffle");
    bool has_blocks = state->block_rows > 0 && state->block_rows <= BT_MAX_BLOCK_ROWS;
    bool blocks_fit = own->block_rows > 0 ? has_blocks : state->block_rows == 0;
    if (!blocks_fit || state->position < 0 || state->position > state->rows)
        return bt_fail(err, BATTEN_INVALID, "the state's position or block_rows is out of range");
    return BATTEN_OK;
}

batten_status batten_loader_advance(const batten_loader *loader, batten_loader_state *state,
                                    int64_t batches, batten_error *err) {
    BT_TRY(batten_loader_check_state(loader, state, err));
    bt_share share = bt_share_from(loader, state);
    int64_t left = bt_share_batch_count(&share);
    if (batches < 0 || batches > left) {
        return bt_fail(err, BATTEN_INVALID,
                       "%" PRId64 " batches cannot have been consumed: the pass has %" PRId64,
                       batches, left);
    }
    state->position = bt_share_position_after(&share, batches);
    state->terms = loader->first_state.terms;
    state->digest = loader->first_state.digest;
    return BATTEN_OK;
}
