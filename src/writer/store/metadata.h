/* What a writer does to keep other libraries' metadata true: see metadata/foreign.h. */
#ifndef BT_WRITER_STORE_METADATA_H
#define BT_WRITER_STORE_METADATA_H

#include "metadata/foreign.h"
#include "writer/store/settings.h"

/* `rows`, with the order of any ordered dictionary noted in their schema. That comes first, since
 * the storage schema may have no dictionaries. */
batten_status bt_note_categories(const batten_array *rows, batten_array **out, batten_error *err);
/* The same for the schema of stored rows, by a look at the first of them. */
batten_status bt_note_stored_categories(const bt_settings *settings, const batten_schema *stored,
                                        batten_schema **out, batten_error *err);

/* bt_foreign_metadata_combine(), with the warning passed on to the writer's caller. */
batten_status bt_describe_with(const bt_settings *settings, const batten_schema *schema,
                               bt_addition addition, batten_schema **out, batten_error *err);

/* Whether pandas keeps the labels of these rows as a range, which more rows would invalidate. */
batten_status bt_has_range_index(const batten_schema *stored, int64_t rows, bool *out,
                                 batten_error *err);
/* Rewrites such a file with the labels in a column, as pandas stores any other index. */
batten_status bt_store_range_index(const char *path, batten_format format,
                                   const batten_writer_options *options, batten_error *err);

#endif
