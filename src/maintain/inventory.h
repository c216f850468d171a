/* Which files make up a source that may be damaged. None of them is opened. */
#ifndef BT_MAINTAIN_INVENTORY_H
#define BT_MAINTAIN_INVENTORY_H

#include "dataset/dataset.h"
#include "maintain/report.h"

/* Starts as {0}. */
typedef struct bt_inventory {
    /* Its fragments have only their locations and, if a manifest lists them, their parts. */
    batten_dataset *files;
    bool is_folder;
    bt_manifest *manifest; /* The folder's own, or NULL. */
    bool is_manifest_whole;
} bt_inventory;

/* Reports damage to the manifest, and files that no commit covers. Whatever the outcome, end the
 * inventory with bt_inventory_free(). */
batten_status bt_inventory_take(const char *path, const batten_dataset_options *options,
                                bt_report *report, bt_inventory *out, batten_error *err);
void bt_inventory_free(bt_inventory *inventory);

#endif
