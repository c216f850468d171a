/* Writing Awkward's tree of nodes anew, so that it is true of a schema and of rows that join it.
 * metadata/awkward.h describes nodes. */
#ifndef BT_METADATA_AWKWARD_TREE_H
#define BT_METADATA_AWKWARD_TREE_H

#include "codec/json.h"
#include "metadata/addition.h"

#define BT_AWKWARD_TREE_KEY "awkward_array_metadata"
#define BT_AWKWARD_NODE_KEY "awkward:node"

/* What has happened to a table since its tree was written. */
typedef struct bt_awkward_change {
    const batten_schema *before; /* The schema that the tree was written for. */
    const batten_schema *given;  /* Of new rows or new columns. NULL if there are neither. */
    const batten_array *rows;    /* Their values, if those are at hand. */
    bool adds_columns;
    bool is_first;   /* No values were stored in the given columns before. */
    bt_vec *warning; /* Hears of parameters that disagree. May be NULL. */
} bt_awkward_change;

/* Gives `*schema` a true tree, if it has one or has been handed any node. */
batten_status bt_awkward_tree_update(batten_schema **schema, const bt_awkward_change *change,
                                     batten_error *err);

/* Stored parameters stay. Where there are none, the given ones are taken. NULL if both are empty.
 * `name` is that of the column, or NULL for the rows as a whole. */
const bt_json *bt_awkward_choose_parameters(const bt_json *stored, const bt_json *given,
                                            const char *name, bt_vec *warning);

#endif
