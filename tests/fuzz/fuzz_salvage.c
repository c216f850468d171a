/* An input is a Parquet file that has lost its footer. Verifying it rebuilds one from Batten's
 * signposts and records of edits. Their checksums are put right, and so is the offset at which an
 * edit's record says that it lies. An input that still has a footer loses it here, and is salvaged
 * with its schema, as another library's file must be. */
#include "batten/maintain.h"
#include "codec/checksum.h"
#include "parquet/signpost.h"
#include "support/exercise.h"
#include "support/shelf.h"

#define PATH "/fuzz/input.bin"

enum { TAG_SIZE = 4, HEAD_SIZE = 8, TRAILER_SIZE = 8 };

static void seal_signposts(uint8_t *file, size_t size) {
    for (size_t at = 0; at + HEAD_SIZE <= size; at++) {
        if (memcmp(file + at, BT_PQ_END_EDIT_SIGNPOST, TAG_SIZE - 1) != 0) continue;
        size_t sealed = HEAD_SIZE + (size_t)bt_load_u32(file + at + TAG_SIZE);
        if (!bt_fits(at, sealed + sizeof(uint32_t), size)) continue;
        bool ends_edit = memcmp(file + at, BT_PQ_END_EDIT_SIGNPOST, TAG_SIZE) == 0;
        if (ends_edit && sealed >= HEAD_SIZE + sizeof(uint64_t))
            bt_store_u64(file + at + HEAD_SIZE, at);
        bt_store_u32(file + at + sealed, bt_crc32(0, file + at, sealed));
    }
}

/* False if the file does not open. */
static bool salvage_with_schema(batten_bytes content) {
    batten_dataset_options options = fuzz_options(content.size);
    batten_dataset *whole;
    shelf_put("input.bin", content);
    if (!succeeds(batten_dataset_open(PATH, &options, &whole, &fuzz_error))) return false;
    size_t lost = TRAILER_SIZE + (size_t)bt_load_u32(content.data + content.size - TRAILER_SIZE);
    shelf_put("input.bin", (batten_bytes){content.data, content.size - BT_MIN(lost, content.size)});
    batten_maintain_options checking = {sizeof checking, 1, options.filesystem,
                                        .schema = batten_dataset_schema(whole)};
    fuzz_may_lack_memory = true;
    (void)succeeds(batten_verify(PATH, &checking, NULL, &fuzz_error));
    fuzz_may_lack_memory = false;
    batten_dataset_release(whole);
    batten_clear_file_cache();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!bt_bytes_start_with((batten_bytes){data, size}, bt_text(BT_PQ_MAGIC))) return 0;
    uint8_t *file = bt_alloc(size);
    REQUIRE(file);
    memcpy(file, data, size);
    seal_signposts(file, size);
    if (!salvage_with_schema((batten_bytes){file, size})) exercise_file((batten_bytes){file, size});
    shelf_remove("input.bin");
    bt_free(file);
    return 0;
}
