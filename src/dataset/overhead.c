#include "dataset/overhead.h"

#include "dataset/dataset.h"
#include "type/field.h"

/* More than any format spends on one batch or part, and on each of its leaf columns. */
#define MOST_BATCH_OVERHEAD (16 * BT_KIB)
#define MOST_LEAF_OVERHEAD (4 * BT_KIB)

enum { SAMPLED_ROWS = 16, LEAST_RATIO = 10 };

static batten_status estimate_data(const batten_dataset *dataset, double *out, batten_error *err) {
    int64_t rows = batten_dataset_num_rows(dataset), count = BT_MIN(rows, SAMPLED_ROWS);
    *out = 0;
    for (int64_t i = 0; i < count; i++) {
        batten_array *row;
        BT_TRY(batten_dataset_row(dataset, rows / count * i, &row, err));
        *out += (double)batten_array_size(row) * (double)rows / (double)count;
        batten_array_release(row);
    }
    return BATTEN_OK;
}

batten_status batten_dataset_overhead(const batten_dataset *dataset, uint64_t *out,
                                      batten_error *err) {
    *out = 0;
    size_t files = batten_dataset_num_files(dataset);
    uint64_t size = 0;
    for (size_t i = 0; i < files; i++)
        size += (uint64_t)BT_MAX(batten_dataset_file_size(dataset, i), 0);
    if (size <= BT_LEAST_OVERHEAD) return BATTEN_OK;

    /* Large batches are ruled out without reading a value, or opening a folder's parts. */
    int64_t batches = (int64_t)files;
    if (files == 1) BT_TRY(batten_dataset_num_batches(dataset, &batches, err));
    size_t leaves = bt_count_leaves(batten_dataset_schema(dataset));
    if (batches == 0 ||
        size / (uint64_t)batches > MOST_BATCH_OVERHEAD + leaves * MOST_LEAF_OVERHEAD)
        return BATTEN_OK;

    double data;
    BT_TRY(estimate_data(dataset, &data, err));
    double overhead = (double)size - data;
    if (overhead > BT_LEAST_OVERHEAD && overhead > LEAST_RATIO * data) *out = (uint64_t)overhead;
    return BATTEN_OK;
}
