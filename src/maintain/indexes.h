/* Checking what no checksum covers, but filters and reads by row rely on. */
#ifndef BT_MAINTAIN_INDEXES_H
#define BT_MAINTAIN_INDEXES_H

#include "format_api/reader.h"

/* Reads the range by way of its offset indexes, and compares its values with the statistics of its
 * batch and pages, and with its Bloom filters. Passes at once in a format that has none. */
batten_status bt_check_indexes(const bt_reader *reader, bt_row_range range, batten_error *err);

#endif
