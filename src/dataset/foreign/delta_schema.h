/* The schema that a Delta table's log states, which is in Spark's JSON form. */
#ifndef BT_DATASET_FOREIGN_DELTA_SCHEMA_H
#define BT_DATASET_FOREIGN_DELTA_SCHEMA_H

#include "type/schema.h"

/* Every field is nullable, since a file may lack it. A type that is not known becomes the null
 * type, which matters only for a column that no file has. */
batten_status bt_delta_parse_schema(const char *text, batten_schema **out, batten_error *err);

#endif
