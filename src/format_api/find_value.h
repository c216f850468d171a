/* Searching a file for a value of one field, on behalf of a census (cast/census.h). */
#ifndef BT_FORMAT_API_FIND_VALUE_H
#define BT_FORMAT_API_FIND_VALUE_H

#include "format_api/reader.h"

/* Reads the field's column until it meets a value at `path`, which it usually does in the first
 * row. */
batten_status bt_reader_find_value(const bt_reader *reader, const bt_path *path, bool *found,
                                   batten_error *err);

/* Whether `path` is a column that the file lacks. In a partitioned folder, it may then be a key,
 * whose values are in the names of folders. */
bool bt_may_be_partition_key(const bt_reader *reader, const bt_path *path);

#endif
