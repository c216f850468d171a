/* Keeping other libraries' metadata true. This folder is the only code that knows their keys.
 *
 * pandas, polars, Awkward, GeoParquet, Spark and others describe a table a second time, in its
 * key-value metadata, and trust that description over the schema and the values. It is written for
 * one set of columns and rows. So whoever changes either calls one of the functions below, which
 * correct what they can, and remove the rest with a warning or refuse the change.
 *
 * Each function sets `*out` to the schema that it was given, retained, if nothing had to change.
 * Metadata that does not parse is not ours to judge, and is left as it is. */
#ifndef BT_METADATA_FOREIGN_H
#define BT_METADATA_FOREIGN_H

#include "metadata/addition.h"

/* `after` has the metadata of `before`, but columns were added, dropped or retyped. */
batten_status bt_foreign_metadata_revise(const batten_schema *before, const batten_schema *after,
                                         batten_schema **out, batten_error *err);
/* The same where `after` only leaves fields out. It is cheap enough for every read. */
batten_status bt_foreign_metadata_select(const batten_schema *before, const batten_schema *after,
                                         batten_schema **out, batten_error *err);

/* `schema` has gained the columns of `added`, and takes over what that says of them. */
batten_status bt_foreign_metadata_adopt(const batten_schema *schema, const batten_schema *added,
                                        batten_schema **out, batten_error *err);

/* More rows join those that `schema` describes. Its types must hold them already, and change only
 * in that a dictionary may cease to be ordered. BATTEN_SCHEMA if the two cannot be one table. */
batten_status bt_foreign_metadata_combine(const batten_schema *schema, const bt_addition *addition,
                                          batten_schema **out, batten_error *err);
/* A store must write a new schema unless this holds, since metadata can change on its own. */
bool bt_same_type_and_metadata(const batten_schema *a, const batten_schema *b);
/* Whether two files of one type still need bt_foreign_metadata_combine(). */
bool bt_foreign_metadata_differs(const batten_schema *a, const batten_schema *b);

/* Only `count` of `total` rows are left, from `start` on and `step` apart. A `step` of 0 stands for
 * any other choice of rows. */
batten_status bt_foreign_metadata_keep_rows(const batten_schema *schema, int64_t total,
                                            int64_t start, int64_t count, int64_t step,
                                            batten_schema **out, batten_error *err);
/* An edit removes some of the stored rows. */
batten_status bt_foreign_metadata_remove_rows(const batten_schema *schema, batten_schema **out,
                                              batten_error *err);

#endif
