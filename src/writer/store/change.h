/* A change to what is stored, as its caller asks for it, whatever the layout. */
#ifndef BT_WRITER_STORE_CHANGE_H
#define BT_WRITER_STORE_CHANGE_H

#include "array/array.h"
#include "batten/arrow_c.h"
#include "batten/filter.h"

/* The rows of a stream, handed out in portions of any length. Starts as {0}. */
typedef struct bt_row_feed {
    struct ArrowArrayStream *stream; /* Borrowed. */
    batten_schema *given;            /* The stream's schema. */
    batten_schema *schema;           /* That of the rows that are handed out. */
    batten_array *rest;              /* What is left of the latest array. */
    int64_t taken;
} bt_row_feed;

batten_status bt_row_feed_open(bt_row_feed *feed, struct ArrowArrayStream *stream,
                               batten_error *err);
/* The stream's schema, with the order of any categories noted by a look at its first rows. */
batten_status bt_row_feed_describe(bt_row_feed *feed, batten_schema **out, batten_error *err);
/* Hands out the rows under `schema`. Rows outside its lists of categories are BATTEN_SCHEMA. */
void bt_row_feed_cast_to(bt_row_feed *feed, const batten_schema *schema);
/* The next rows, at least one and at most `most`. BATTEN_SCHEMA if there are no more. */
batten_status bt_row_feed_next(bt_row_feed *feed, int64_t most, batten_array **out,
                               batten_error *err);
/* BATTEN_SCHEMA if rows are left. */
batten_status bt_row_feed_finish(bt_row_feed *feed, batten_error *err);
void bt_row_feed_free(bt_row_feed *feed);

typedef enum bt_change_kind {
    BT_CHANGE_KEEP_LAST,
    BT_CHANGE_DELETE,
    BT_CHANGE_ADD_COLUMNS,
    BT_CHANGE_DROP_COLUMNS,
    BT_CHANGE_METADATA
} bt_change_kind;

typedef struct bt_change {
    bt_change_kind kind;
    int64_t keep;                  /* How many rows to keep. */
    const batten_filter *filter;   /* Which rows to delete. */
    bt_row_feed *added;            /* The new columns. */
    const batten_schema *schema;   /* With them, if the caller has worked that out; else NULL. */
    const char *const *dropped;    /* The names of columns to drop. */
    const batten_key_value *pairs; /* The metadata. A value with NULL data removes its key. */
    size_t count;                  /* Of `dropped` or `pairs`. */
    bool has_if_version;
    int64_t if_version;
} bt_change;

/* The schema after the change, with other libraries' metadata brought up to date. BATTEN_SCHEMA if
 * a column is missing, or exists already. */
batten_status bt_change_schema(const bt_change *change, const batten_schema *current,
                               batten_schema **out, batten_error *err);

#endif
