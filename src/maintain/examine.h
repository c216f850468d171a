/* Finding out which batches of a source are sound. Verify and recover differ only in what they do
 * with those. */
#ifndef BT_MAINTAIN_EXAMINE_H
#define BT_MAINTAIN_EXAMINE_H

#include "maintain/damaged_file.h"

/* Goes through all the files, and fills in the report. */
batten_status bt_examine(bt_examination *exam, batten_error *err);

#endif
