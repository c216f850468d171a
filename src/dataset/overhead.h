/* Telling when a log's small batches take far more room than their values. */
#ifndef BT_DATASET_OVERHEAD_H
#define BT_DATASET_OVERHEAD_H

#include "base/bytes.h"

/* batten_dataset_overhead() reports none below this, so a smaller file need not be measured. */
#define BT_LEAST_OVERHEAD (32 * BT_MIB)

#endif
