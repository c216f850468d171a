/* Which fields of some data have a value.
 *
 * A field is "vacant" if it has none: it is all null, lies within lists that are all empty, or
 * belongs to data without rows. Its type is then an accident, such as the float64 that NumPy gives
 * to `[]` and pandas to an empty column, and widening lets it give way to the type of real values.
 *
 * Finding out may mean reading files. So a census is asked only where two types differ, and it
 * remembers each field that turned out to have a value. When in doubt it says that there is one. */
#ifndef BT_CAST_CENSUS_H
#define BT_CAST_CENSUS_H

#include "array/array.h"
#include "type/names.h"

/* Looks for a value at `path`, in data that the census was not shown. */
typedef batten_status (*bt_value_search)(void *context, const bt_path *path, bool *found,
                                         batten_error *err);

/* Starts as {0}, or with its first two members set. */
typedef struct bt_census {
    bt_value_search search;
    void *context;
    bt_names paths;          /* Of the fields that are known to have a value. */
    batten_schema *complete; /* A schema with nothing left to learn, whose rows need no look. */
} bt_census;

/* Notes the fields that have a value in `rows`, whose schema is the root. */
batten_status bt_census_add(bt_census *census, const batten_array *rows, batten_error *err);
/* With no census, every field has a value. */
batten_status bt_census_has_value(bt_census *census, const bt_path *path, bool *out,
                                  batten_error *err);
/* Whether it knows of a value without searching. */
bool bt_census_knows_value(const bt_census *census, const bt_path *path);
/* Notes the fields that `other` knows to have a value. */
batten_status bt_census_learn(bt_census *census, const bt_census *other, batten_error *err);
void bt_census_free(bt_census *census);

/* Whether `array`, which lies at `root`, has a value at `path`, which is `root` or leads on from
 * it. */
bool bt_array_has_value(const batten_array *array, const bt_path *root, const bt_path *path);

#endif
