/* What the serialized forms of datasets and pieces share. */
#ifndef BT_HANDLE_HANDLE_H
#define BT_HANDLE_HANDLE_H

#include "dataset/dataset.h"
#include "wire/wire.h"

void bt_put_options(bt_vec *out, const bt_read_options *options);
/* Release `out->filesystem`, on failure too. */
batten_status bt_get_access(bt_wire *wire, const batten_filesystem *filesystem, bt_access *out,
                            batten_error *err);

/* A location apart from its path. */
void bt_put_keys_from(bt_vec *out, bt_location location);
bt_location bt_get_keys_from(bt_wire *wire, const char *path);

/* Gives a dataset the parts of its folder that hold `rows`, if they still have this digest, and
 * else is BATTEN_STALE. `*first_row` becomes the number that the first of `rows` has among them. */
batten_status bt_dataset_relist(batten_dataset *dataset, bt_span rows, uint64_t digest,
                                int64_t *first_row, batten_error *err);

#endif
