/* An input is a Parquet file of Batten's that has lost its footer. Verifying it rebuilds one from
 * the signposts and the records of edits. Their checksums are put right, and so is the offset at
 * which an edit's record says that it lies. */
#include "codec/checksum.h"
#include "parquet/signpost.h"
#include "support/exercise.h"

enum { TAG_SIZE = 4, HEAD_SIZE = 8 };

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!bt_bytes_start_with((batten_bytes){data, size}, bt_text(BT_PQ_MAGIC))) return 0;
    uint8_t *file = bt_alloc(size);
    REQUIRE(file);
    memcpy(file, data, size);
    seal_signposts(file, size);
    exercise_file((batten_bytes){file, size});
    bt_free(file);
    return 0;
}
