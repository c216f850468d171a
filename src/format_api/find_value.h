/* Searching a file for a value of one field, on behalf of a census (cast/census.h). */
#ifndef BT_FORMAT_API_FIND_VALUE_H
#define BT_FORMAT_API_FIND_VALUE_H

#include "cast/census.h"
#include "format_api/reader.h"

/* What has been learnt of the file that was searched last, so that asking about each of thousands
 * of fields does not take as many reads. Starts as {0}. */
typedef struct bt_value_finder {
    const bt_reader *reader; /* Retained. */
    bt_census seen;
    size_t searches;
} bt_value_finder;

/* Reads the field's column until it meets a value at `path`, which it usually does in the first
 * row. */
batten_status bt_find_value(bt_value_finder *finder, const bt_reader *reader, const bt_path *path,
                            bool *found, batten_error *err);
/* It may be used again. */
void bt_value_finder_free(bt_value_finder *finder);

/* Ends a search. Data that is damaged or gone may well have had values, and its fault is reported
 * when it is asked for. Only failures that may pass, such as the system's, are passed on. */
batten_status bt_assume_value_if_unreadable(batten_status status, bool *found);

/* Whether `path` is a column that the file lacks. In a partitioned folder, it may then be a key,
 * whose values are in the names of folders. */
bool bt_may_be_partition_key(const bt_reader *reader, const bt_path *path);

#endif
