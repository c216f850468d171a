/* Columns whose values come from one ordered list: ordered dictionaries, and polars' Enum.
 *
 * An ordered dictionary has that list as its entries. But each batch has a dictionary of its own,
 * appended Arrow files have none, and Parquet keeps one only for text. So Batten also notes the
 * list in the field's metadata, for categories of text or integers. polars has such a note already,
 * and reads any value that it lacks as null.
 *
 * A note is each category in order, as its length in bytes, a ';' and its text. An empty note
 * marks an ordered dictionary whose batches were found to disagree. */
#ifndef BT_METADATA_CATEGORIES_H
#define BT_METADATA_CATEGORIES_H

#include "metadata/addition.h"

/* Whether any field has, or should get, a list of categories. */
bool bt_has_categories(const batten_schema *schema);
/* Whether any field should get one, and has none yet. */
bool bt_lacks_category_note(const batten_schema *schema);

/* May replace `*schema`. A list grows where the rows bring a longer one in the same order. Where
 * they bring another order or an unlisted value, the field loses its list and its order. */
batten_status bt_categories_combine(batten_schema **schema, const bt_addition *addition,
                                    batten_error *err);

/* `schema` with each column that has a list as an ordered dictionary that can hold it. */
batten_status bt_categories_schema(const batten_schema *schema, batten_schema **out,
                                   batten_error *err);
/* `rows` under `schema`, with the whole list as the dictionary of each column that has both. The
 * other columns must have their types already, and every value must be listed. */
batten_status bt_categories_encode(const batten_array *rows, const batten_schema *schema,
                                   batten_array **out, batten_error *err);

#endif
