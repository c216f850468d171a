/* An input is a Parquet file. */
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    batten_bytes content = {data, size};
    if (bt_bytes_start_with(content, bt_text("PAR"))) exercise_file(content);
    return 0;
}
