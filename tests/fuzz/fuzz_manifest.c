/* An input is the manifest of a folder of real parts. The folder is opened when half of the lines
 * are there, and refreshed when all are. A line needs no checksum, so none hides the parser.
 * Some inputs are given checksums here, and those are also tried as a checkpoint. */
#include <stdlib.h>

#include "batten/maintain.h"
#include "commit/folder/checkpoint.h"
#include "support/exercise.h"
#include "support/shelf.h"

#define FOLDER "/fuzz"

static void use_folder(const batten_dataset *dataset) {
    batten_array *row;
    exercise_rows(dataset);
    if (succeeds(batten_dataset_row(dataset, -1, &row, &fuzz_error))) exercise_array(row);
    batten_dataset_release(dataset);
}

static void use_checkpoint(batten_bytes text) {
    bt_manifest *manifest;
    bt_keys keys = {0};
    bt_vec again = {0};
    if (bt_manifest_new(FOLDER "/" BT_MANIFEST_NAME, &manifest, NULL) != BATTEN_OK) return;
    if (bt_checkpoint_parse(text, manifest, &keys, NULL) == BATTEN_OK && manifest->rows > 0) {
        if (bt_manifest_segment_of(manifest, manifest->rows - 1)->rows <= 0) abort();
        if (bt_manifest_term_of(manifest, manifest->rows / 2) == BT_NO_TERM) abort();
        bt_keys_remove_rows(&keys, &(bt_span){0, 1}, 1, true);
        (void)bt_keys_contain(&keys, bt_text("a"), &(bool){false}, NULL);
        (void)bt_checkpoint_print(manifest, &keys, &again, NULL);
    }
    bt_vec_free(&again);
    bt_keys_free(&keys);
    bt_release(manifest);
}

static void use_manifest(const uint8_t *data, size_t size) {
    const char *name = size % 5 == 0 ? BT_PLAIN_MANIFEST_NAME : BT_MANIFEST_NAME;
    batten_dataset_options options = fuzz_options(size);
    batten_dataset *early, *late;
    shelf_stock("folder");
    shelf_confine(FOLDER);
    shelf_remove(BT_MANIFEST_NAME);
    shelf_put(name, (batten_bytes){data, size / 2});
    bool is_open = succeeds_on(FOLDER, batten_dataset_open(FOLDER, &options, &early, &fuzz_error));
    batten_follower *follower = NULL;
    if (is_open && size % 4 == 3) exercise_follower(&follower, early);
    shelf_put(name, (batten_bytes){data, size});
    if (follower) exercise_follower(&follower, early);
    batten_follower_close(follower);
    if (succeeds_on(FOLDER, is_open ? batten_dataset_refresh(early, &late, &fuzz_error)
                                    : batten_dataset_open(FOLDER, &options, &late, &fuzz_error))) {
        use_folder(late);
    }
    batten_dataset_release(early);
    batten_maintain_options checking = {sizeof checking, 1, options.filesystem};
    if (size % 4 == 0) (void)succeeds(batten_verify(FOLDER, &checking, NULL, &fuzz_error));
    batten_table *history;
    if (size % 4 == 1 && succeeds(batten_history(FOLDER, &checking, &history, &fuzz_error)))
        batten_table_release(history);
    if (size % 4 == 2 &&
        succeeds(batten_dataset_open_version(FOLDER, 1, &options, &early, &fuzz_error)))
        use_folder(early);
    batten_clear_file_cache();
    shelf_remove(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bt_vec sealed = {0};
    if (size % 2 == 1) seal_lines((batten_bytes){data, size}, &sealed);
    if (sealed.size > 0) {
        use_checkpoint(bt_vec_bytes(&sealed));
        use_manifest(sealed.data, sealed.size);
    } else {
        use_manifest(data, size);
    }
    bt_vec_free(&sealed);
    return 0;
}
