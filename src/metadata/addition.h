/* Rows that are about to join others, in a writer or in a dataset of several files. */
#ifndef BT_METADATA_ADDITION_H
#define BT_METADATA_ADDITION_H

#include "cast/census.h"

typedef struct bt_addition {
    const batten_schema *schema; /* What they came with. NULL if they were built from records. */
    const batten_array *rows;    /* NULL for a file, whose values are not looked at. */
    int64_t rows_before;
    bool follows_commit; /* Some of the rows before them are already stored. */
    bool is_rereading;   /* They are read from the very table that they join. */
    bool keeps_types;    /* They are part of one table, whose types are to be stored as they are. */
    bt_vec *warning;     /* Says what could not be kept, if anything. */
    bt_census *census;   /* Of a file's values, if there is one. */
} bt_addition;

/* Adds a clause to a warning. Takes the arguments of printf() after the vec. */
#define bt_warning_add(warning, ...)                                                               \
    (bt_vec_append((warning), "; ", (warning)->size > 0 ? 2 : 0),                                  \
     bt_vec_printf((warning), __VA_ARGS__))

#endif
