/* Splitting a column of records into one column for each key. */
#ifndef BT_BUILDER_RECORDS_H
#define BT_BUILDER_RECORDS_H

#include "builder/column.h"

typedef struct bt_field_nodes {
    const batten_schema *schema; /* NULL for a new field. */
    size_t key;                  /* BT_NO_NAME if no record has this one. */
    bt_nodes nodes;
} bt_field_nodes;

/* Fills `fields` with a bt_field_nodes for each field of the struct `model`, and then one for each
 * new key. A record that lacks a key is null there. The caller frees them, on failure too. */
batten_status bt_split_records(bt_finisher *finisher, const bt_column *column,
                               const batten_schema *model, bt_vec *fields);

#endif
