/* Which rows a loader's samples are, in the few bytes of a saved state.
 *
 * The evidence is that of handles (dataset/identity.h). It names no path, so a dataset may move. */
#ifndef BT_LOADER_IDENTITY_H
#define BT_LOADER_IDENTITY_H

#include "batten/loader.h"
#include "loader/samples.h"

/* Sets the state's hashes. */
batten_status bt_identify_samples(const batten_dataset *dataset, const bt_samples *samples,
                                  batten_loader_state *state, batten_error *err);
/* BATTEN_STALE unless `saved` is of the same rows as `own`, which is of this dataset. */
batten_status bt_check_samples(const batten_dataset *dataset, const batten_loader_state *own,
                               const batten_loader_state *saved, batten_error *err);

#endif
