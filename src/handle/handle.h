/* What the serialized forms of datasets and pieces share. */
#ifndef BT_HANDLE_HANDLE_H
#define BT_HANDLE_HANDLE_H

#include "dataset/dataset.h"
#include "wire/wire.h"

void bt_put_options(bt_vec *out, const bt_access *access);
/* Release `out->filesystem`, on failure too. */
batten_status bt_get_access(bt_wire *wire, const batten_filesystem *filesystem, bt_access *out,
                            batten_error *err);

/* The files that these rows have in the source column; nothing if there is no such column. */
void bt_put_sources(bt_vec *out, const batten_dataset *dataset, bt_span rows);
batten_status bt_get_sources(bt_wire *wire, batten_dataset *dataset, bt_span rows,
                             batten_error *err);

/* A location apart from its path. */
void bt_put_keys_from(bt_vec *out, bt_location location);
bt_location bt_get_keys_from(bt_wire *wire, const char *path);

/* The identity of all rows of a fragment of files. */
batten_status bt_fragment_identity(const bt_fragment *fragment, bt_identity *out,
                                   batten_error *err);

/* An identity apart from its rows. */
void bt_put_identity(bt_vec *out, const bt_identity *identity);
bt_identity bt_get_identity(bt_wire *wire, bt_span rows);

/* Makes the fragment stand for the folder at its path, up to the end of the rows of its identity.
 * BATTEN_STALE if the folder no longer has those. */
batten_status bt_fragment_find_folder(const bt_access *access, bt_fragment *fragment,
                                      batten_error *err);

#endif
