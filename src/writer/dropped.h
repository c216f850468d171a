/* The columns that other writers have dropped from a folder, for a writer under `flush_every`.
 *
 * Rows wait in its queue with a null for every column that it knew when it accepted them. Those
 * nulls must not bring a dropped column back. */
#ifndef BT_WRITER_DROPPED_H
#define BT_WRITER_DROPPED_H

#include "array/array.h"
#include "type/names.h"

/* Adds the columns of `known` that `stored` lacks. */
batten_status bt_note_dropped(bt_names *dropped, const batten_schema *known,
                              const batten_schema *stored, batten_error *err);

/* `rows` without those of the dropped columns that are all null. */
batten_status bt_without_dropped(const bt_names *dropped, const batten_array *rows,
                                 batten_array **out, batten_error *err);

#endif
