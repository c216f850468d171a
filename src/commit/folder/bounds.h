/* The least and the greatest value of a part's columns, kept in the manifest so that a filter need
 * not open the parts that it rules out.
 *
 * They are one string of base64, which is decoded only when a filter asks. Each field in it is
 * named by a hash of its path and type, so the bounds need no schema, and those of a field that has
 * since been widened simply go unused. docs/on-disk.md gives the bytes. */
#ifndef BT_COMMIT_FOLDER_BOUNDS_H
#define BT_COMMIT_FOLDER_BOUNDS_H

#include "batten/filter.h"
#include "commit/folder/part.h"
#include "format_api/reader.h"

/* The bounds of the rows seen so far. Starts as {0}. */
typedef struct bt_bounds {
    bt_vec fields;
} bt_bounds;

/* Takes in a struct array. All of them must have one type. */
batten_status bt_bounds_add(bt_bounds *bounds, const batten_array *rows, batten_error *err);
/* The text for a bt_part; end it with bt_free(). It also has those of `inherited`, the text of a
 * part that held the same rows or more, that speak of fields of `schema`. */
batten_status bt_bounds_print(const bt_bounds *bounds, const char *inherited,
                              const batten_schema *schema, char **out, batten_error *err);
void bt_bounds_free(bt_bounds *bounds);

/* One zone, for all the part's rows, or none if the manifest has no bounds for `field` with values
 * of `type`. Release `*out` after a failure too. */
batten_status bt_part_zones(const bt_part *part, batten_field_path field, const batten_schema *type,
                            bt_zones *out, batten_error *err);

#endif
