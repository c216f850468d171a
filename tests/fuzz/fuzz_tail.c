/* An input is the history of a live file, which is mostly zeros, as a list of steps:
 *
 *     offset (3 bytes), count (1 byte), that many bytes     writes them
 *     size (3 bytes), 0                                     sets the size; opens or refreshes
 *
 * Before most looks, the checksums of the descriptor and of the footer's stamp are put right.
 * Half of the inputs are also followed, which reads the history of their edits. */
#include "codec/checksum.h"
#include "commit/file/tail.h"
#include "support/exercise.h"
#include "support/shelf.h"

enum { MAX_SIZE = 1 << 21, MAX_LOOKS = 4, STEP_SIZE = 4, ENDING_SIZE = 64, DESCRIPTOR_CRC_AT = 32 };

#define PATH "/fuzz/live.bin"

static uint8_t file[MAX_SIZE + UINT8_MAX];

static void seal(size_t size) {
    if (size < ENDING_SIZE || memcmp(file + size - ENDING_SIZE, "BATTEN", 6) != 0) return;
    uint8_t *ending = file + size - ENDING_SIZE;
    bt_store_u32(ending + DESCRIPTOR_CRC_AT, bt_crc32(0, ending, DESCRIPTOR_CRC_AT));

    batten_format format = file[0] == 'P' ? BATTEN_FORMAT_PARQUET : BATTEN_FORMAT_ARROW;
    size_t end = size - bt_trailer_size(bt_framing_of(format)), length = bt_load_u32(file + end);
    if (length + BT_STAMP_SIZE > end) return;
    uint8_t *head = file + end - length, *raw = head - BT_STAMP_SIZE;
    bt_stamp stamp = {bt_load_u32(raw), bt_load_u32(raw + 4), bt_load_u32(raw + 8),
                      .data_end = bt_load_u64(raw + 16)};
    size_t closing_at = (size_t)stamp.head_size + stamp.entries_size;
    if (closing_at + stamp.closing_size > length) return;
    stamp.entries_crc = bt_crc32(0, head + stamp.head_size, stamp.entries_size);
    bt_stamp_fill(raw, &stamp, (batten_bytes){head, stamp.head_size},
                  (batten_bytes){head + closing_at, stamp.closing_size});
}

static void look(batten_dataset **known, const batten_dataset_options *options) {
    batten_dataset *dataset;
    if (!succeeds_on(PATH, *known ? batten_dataset_refresh(*known, &dataset, &fuzz_error)
                                  : batten_dataset_open(PATH, options, &dataset, &fuzz_error))) {
        return;
    }
    exercise_rows(dataset);
    batten_dataset_release(*known);
    *known = dataset;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    batten_dataset_options options = fuzz_options(size);
    batten_dataset *known = NULL;
    batten_follower *follower = NULL;
    batten_bytes rest = {data, size};
    size_t used = 0;
    const uint8_t *step;
    for (int looks = 0; looks < MAX_LOOKS && (step = bt_bytes_take(&rest, STEP_SIZE));) {
        size_t place = bt_load_u32(step) % MAX_SIZE, count = BT_MIN(step[3], rest.size);
        bt_copy(file + place, bt_bytes_take(&rest, count), count);
        used = BT_MAX(used, place + count);
        if (step[3] > 0) continue;
        if (size % 8 != 0) seal(place);
        shelf_put("live.bin", (batten_bytes){file, place});
        look(&known, &options);
        if (known && size % 2 == 1) exercise_follower(&follower, known);
        looks++;
    }
    batten_follower_close(follower);
    batten_dataset_release(known);
    batten_clear_file_cache();
    shelf_remove("live.bin");
    memset(file, 0, used);
    return 0;
}
