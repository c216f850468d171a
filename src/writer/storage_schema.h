/* Which schema a writer's rows are stored under. */
#ifndef BT_WRITER_STORAGE_SCHEMA_H
#define BT_WRITER_STORAGE_SCHEMA_H

#include "writer/store/settings.h"

/* `schema` as the layout can store it: a nameless struct that is never null, and with dictionaries
 * decoded if it is appended to an Arrow file. `schema` itself, retained, if it is so already. */
batten_status bt_storage_schema(const bt_settings *settings, const batten_schema *schema,
                                batten_schema **out, batten_error *err);
/* The same for a new file, with the writer's metadata added. */
batten_status bt_storage_schema_of_new_file(const bt_settings *settings,
                                            const batten_schema *schema, batten_schema **out,
                                            batten_error *err);

/* Checks the declared schema, if any, and the metadata against those of a resumed file. */
batten_status bt_storage_schema_check_resumed(const bt_settings *settings,
                                              const batten_schema *stored, batten_error *err);

#endif
