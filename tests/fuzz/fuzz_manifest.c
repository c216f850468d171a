/* An input is the manifest of a folder of real parts. The folder is opened when half of the lines
 * are there, and refreshed when all are. A line needs no checksum, so none hides the parser. */
#include "batten/maintain.h"
#include "commit/folder/manifest.h"
#include "support/exercise.h"
#include "support/shelf.h"

#define FOLDER "/fuzz"

static void use_folder(const batten_dataset *dataset) {
    batten_array *row;
    exercise_rows(dataset);
    if (succeeds(batten_dataset_row(dataset, -1, &row, &fuzz_error))) exercise_array(row);
    batten_dataset_release(dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *name = size % 5 == 0 ? BT_PLAIN_MANIFEST_NAME : BT_MANIFEST_NAME;
    batten_dataset_options options = fuzz_options(size);
    batten_dataset *early, *late;
    shelf_stock();
    shelf_confine(FOLDER);
    shelf_remove(BT_MANIFEST_NAME);
    shelf_put(name, (batten_bytes){data, size / 2});
    bool is_open = succeeds_on(FOLDER, batten_dataset_open(FOLDER, &options, &early, &fuzz_error));
    shelf_put(name, (batten_bytes){data, size});
    if (succeeds_on(FOLDER, is_open ? batten_dataset_refresh(early, &late, &fuzz_error)
                                    : batten_dataset_open(FOLDER, &options, &late, &fuzz_error))) {
        use_folder(late);
    }
    batten_dataset_release(early);
    batten_maintain_options checking = {sizeof checking, 1, options.filesystem};
    if (size % 4 == 0) (void)succeeds(batten_verify(FOLDER, &checking, NULL, &fuzz_error));
    batten_clear_file_cache();
    shelf_remove(name);
    return 0;
}
