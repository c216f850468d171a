/* Other libraries restate a file's columns in its metadata, and trust that over the schema. */
#ifndef BT_WRITER_FOREIGN_METADATA_H
#define BT_WRITER_FOREIGN_METADATA_H

#include "type/schema.h"

/* `wider`, without what its metadata says of the columns as they were in `narrow`. It is `wider`
 * itself, retained, if the two have one type. */
batten_status bt_foreign_metadata_revise(const batten_schema *narrow, const batten_schema *wider,
                                         batten_schema **out, batten_error *err);

#endif
