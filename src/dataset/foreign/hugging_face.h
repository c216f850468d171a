/* Folders of Hugging Face's `datasets` library, whose `map` and `filter` leave `cache-*.arrow`
 * files beside the data. `save_to_disk` lists the data files in `state.json`. The library's own
 * cache has no such list. */
#ifndef BT_DATASET_FOREIGN_HUGGING_FACE_H
#define BT_DATASET_FOREIGN_HUGGING_FACE_H

#include "dataset/foreign/table.h"

bool bt_hugging_face_is_cache(const char *name);
batten_status bt_hugging_face_find_saved(bt_foreign_table *table, batten_error *err);
batten_status bt_hugging_face_find_uncached(bt_foreign_table *table, batten_error *err);

#endif
