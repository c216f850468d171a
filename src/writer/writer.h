/* What the library's own code needs of a writer, beyond batten/writer.h. */
#ifndef BT_WRITER_WRITER_H
#define BT_WRITER_WRITER_H

#include "batten/writer.h"
#include "writer/store/change.h"

/* Makes the change as one commit, and tells how many rows it removed. */
batten_status bt_writer_change(batten_writer *writer, const bt_change *change, int64_t *removed,
                               batten_error *err);

/* The absolute path, for messages. */
const char *bt_writer_path(const batten_writer *writer);

#endif
