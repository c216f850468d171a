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

/* If pandas keeps the labels of these rows as a range, gives the schema in which they are a last
 * column, as any other index is, and a stream of that column. Otherwise `*schema` stays NULL. */
batten_status bt_range_index_as_column(const batten_schema *stored, int64_t rows,
                                       batten_schema **schema, struct ArrowArrayStream *labels,
                                       batten_error *err);

#endif
