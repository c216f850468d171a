/* Opening datasets, for the first time or again. */
#ifndef BT_DATASET_OPEN_OPEN_H
#define BT_DATASET_OPEN_OPEN_H

#include "dataset/dataset.h"

batten_status bt_dataset_from_buffer(const bt_access *access, const bt_buffer *bytes,
                                     const char *name, batten_dataset **out, batten_error *err);
/* Wraps a caller's bytes, or copies them if there is no `release`. */
batten_status bt_buffer_from_caller(batten_bytes bytes, void (*release)(void *), void *context,
                                    bt_buffer *out, batten_error *err);

#endif
