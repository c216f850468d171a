/* Reading a writer's committed rows as any reader would: the last of them, or a search for a value
 * of one field on behalf of a census (cast/census.h). */
#ifndef BT_WRITER_STORE_STORED_VALUES_H
#define BT_WRITER_STORE_STORED_VALUES_H

#include "batten/dataset.h"
#include "format_api/find_value.h"
#include "writer/store/settings.h"

batten_status bt_open_stored(const bt_settings *settings, batten_dataset **out, batten_error *err);
/* `*out` is NULL if there are no rows. A file must exist, but a folder may be new. */
batten_status bt_read_last_row(const bt_settings *settings, batten_array **out, batten_error *err);

/* Starts with only `settings` set. The rows are those that are committed when it is first used. */
typedef struct bt_stored_values {
    const bt_settings *settings;
    batten_dataset *dataset;
    bt_value_finder finder;
} bt_stored_values;

/* A bt_value_search, whose context is a bt_stored_values. */
batten_status bt_stored_values_search(void *context, const bt_path *path, bool *found,
                                      batten_error *err);
/* Closes what it opened. It may be used again, for the rows that are committed then. */
void bt_stored_values_close(bt_stored_values *stored);

#endif
