/* A writer's batten_column_options, and what they come to for each leaf of a schema. */
#ifndef BT_FORMAT_API_COLUMN_OPTIONS_H
#define BT_FORMAT_API_COLUMN_OPTIONS_H

#include "batten/encoding.h"
#include "type/names.h"

/* Starts as {0}. */
typedef struct bt_column_options {
    batten_column_options common; /* Those given with no name. */
    bt_names names;
    bt_vec named; /* A batten_column_options for each of the names. */
} bt_column_options;

/* Copies and checks the caller's array. `compression` is the codec of columns that get no other. */
batten_status bt_column_options_init(bt_column_options *options, batten_compression compression,
                                     const batten_column_options *given, size_t count,
                                     batten_error *err);
void bt_column_options_free(bt_column_options *options);

/* Whether any option differs from its default. */
bool bt_column_options_are_set(const bt_column_options *options);
/* BATTEN_UNSUPPORTED names an option that only Parquet has. */
batten_status bt_column_options_check_arrow(const bt_column_options *options, batten_error *err);
/* BATTEN_SCHEMA for a name that is no field of `schema`, or a field that cannot have its options.
 */
batten_status bt_column_options_check_names(const bt_column_options *options,
                                            const batten_schema *schema, batten_error *err);

/* Appends the batten_column_options of each leaf of `schema`, in order. A dictionary is a leaf if
 * its values are. `options` may be NULL. What they leave unset is taken from `defaults`. */
batten_status bt_column_options_resolve(const bt_column_options *options,
                                        batten_column_options defaults, const batten_schema *schema,
                                        bt_vec *out, batten_error *err);

/* The `level` for bt_compress(). */
int bt_compression_level_of(const batten_column_options *options);

/* NULL if values of this type may have a Bloom filter. Otherwise it ends a sentence about their
 * column. */
const char *bt_why_no_bloom_filter(const batten_schema *type);

#endif
