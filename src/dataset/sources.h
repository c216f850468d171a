/* The column that holds each row's file, for the option `source_column`.
 *
 * A folder's rows move to other parts when it is compacted, but a dataset's values never change.
 * So the paths are noted when the dataset is opened, and its handles and pieces carry them. */
#ifndef BT_DATASET_SOURCES_H
#define BT_DATASET_SOURCES_H

#include "dataset/dataset.h"

/* Consecutive rows of one file. They start where those of the source before them end. */
typedef struct bt_row_source {
    int64_t end;
    const char *path;
} bt_row_source;

static inline bool bt_has_source_column(const batten_dataset *dataset) {
    return dataset->access.source_column[0] != '\0';
}

static inline bool bt_is_source_column(const batten_dataset *dataset, const char *name) {
    return bt_has_source_column(dataset) && strcmp(dataset->access.source_column, name) == 0;
}

/* Its place among some of the dataset's columns, or SIZE_MAX. */
static inline size_t bt_find_source_column(const batten_dataset *dataset,
                                           const batten_schema *columns) {
    if (!bt_has_source_column(dataset)) return SIZE_MAX;
    return bt_find_child(columns, dataset->access.source_column, 0);
}

/* If the option is set, adds the column to a dataset that is otherwise ready. */
batten_status bt_add_source_column(batten_dataset *dataset, batten_error *err);
/* Notes the file of the next rows. It copies the path. */
batten_status bt_add_source(batten_dataset *dataset, bt_row_source source, batten_error *err);
/* The source of a row that is in range. Those of later rows follow it in memory. */
const bt_row_source *bt_source_of(const batten_dataset *dataset, int64_t row);

/* The column's values in these rows. */
batten_status bt_source_values(const batten_dataset *dataset, const batten_schema *column,
                               const bt_span *rows, size_t count, batten_array **out,
                               batten_error *err);

#endif
