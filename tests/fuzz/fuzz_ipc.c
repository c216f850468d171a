/* An input is an Arrow file or stream. It is also read as if from a pipe. */
#include "batten/stream.h"
#include "support/exercise.h"

static int read_from(void *context, void *into, size_t size, size_t *done) {
    batten_bytes *rest = context;
    *done = BT_MIN(size, rest->size);
    bt_copy(into, bt_bytes_take(rest, *done), *done);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    batten_bytes content = {data, size};
    struct ArrowArrayStream stream;
    exercise_file(content);
    fuzz_may_lack_memory = true;
    if (succeeds(batten_stream_open(read_from, &content, &stream, &fuzz_error))) {
        exercise_stream(&stream);
    }
    fuzz_may_lack_memory = false;
    return 0;
}
