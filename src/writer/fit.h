/* Bringing new rows and a writer's schema together: the schema widens, and the rows are cast. */
#ifndef BT_WRITER_FIT_H
#define BT_WRITER_FIT_H

#include "builder/builder.h"
#include "writer/store/settings.h"

/* The schema of one commit, as its rows arrive. */
typedef struct bt_fit {
    const bt_settings *settings;
    bt_census *census;     /* Of the stored rows and the commit's. */
    batten_schema *schema; /* Retained. NULL while none is known. */
    int64_t stored_rows, added_rows;
} bt_fit;

/* Starts another commit, after `stored_rows` rows of `schema`, which may be NULL. */
void bt_fit_reset(bt_fit *fit, const batten_schema *schema, int64_t stored_rows);

/* Takes the schema of a stream without rows, unless there is one. */
batten_status bt_fit_schema(bt_fit *fit, const batten_schema *schema, batten_error *err);
/* Widens the schema for `rows`, and casts them to it. Rows that `are_built` from records have the
 * writer's own metadata, and none of their own. `*out` stays NULL if they add nothing, not even a
 * schema. Reset the commit after a failure. */
batten_status bt_fit_rows(bt_fit *fit, const batten_array *rows, bool are_built, batten_array **out,
                          batten_error *err);
/* How to finish records that are to be fitted next. */
bt_finish_options bt_fit_finish_options(const bt_fit *fit, bool may_borrow);

/* Whether `wider` differs from `narrow` only in new fields, in new nulls, and in types for fields
 * of the null type. No value then changes, so a cast to it cannot fail on one. */
bool bt_keeps_value_types(const batten_schema *narrow, const batten_schema *wider);

#endif
