#include "io/staged_write.h"

#include "base/parallel.h"

/* This much fits a core's cache along with its source. */
#define COPY_STEP (64 * BT_KIB)
#define HALF_SIZE (BT_STAGE_SIZE / 2)

void bt_copy_observed(const batten_bytes *parts, size_t count, uint8_t *out,
                      bt_copy_observer observe, void *context) {
    for (size_t i = 0; i < count; i++) {
        for (batten_bytes rest = parts[i]; rest.size > 0;) {
            size_t size = BT_MIN(rest.size, COPY_STEP);
            memcpy(out, bt_bytes_take(&rest, size), size);
            observe(context, (batten_bytes){out, size});
            out += size;
        }
    }
}

typedef struct staging {
    bt_sink *sink;
    bt_parts unread;
    bt_copy_observer observe;
    void *context;
    uint8_t *filling, *writing; /* The two halves of the buffer. */
    size_t room, filled_size, writing_size;
} staging;

static void fill(staging *state) {
    for (state->filled_size = 0;;) {
        batten_bytes next = bt_parts_take(&state->unread, state->room - state->filled_size);
        if (next.size == 0) return;
        bt_copy_observed(&next, 1, state->filling + state->filled_size, state->observe,
                         state->context);
        state->filled_size += next.size;
    }
}

/* Task 0 runs on the calling thread, which alone may use the sink. */
static batten_status write_or_fill(void *context, size_t task, batten_error *err) {
    staging *state = context;
    if (task > 0) {
        fill(state);
        return BATTEN_OK;
    }
    for (batten_bytes rest = {state->writing, state->writing_size}; rest.size > 0;) {
        size_t size = BT_MIN(rest.size, BT_STAGE_STEP);
        BT_TRY(
            bt_sink_write(state->sink, &(batten_bytes){bt_bytes_take(&rest, size), size}, 1, err));
    }
    return BATTEN_OK;
}

batten_status bt_sink_write_staged(bt_sink *sink, const batten_bytes *parts, size_t count,
                                   int threads, bt_copy_observer observe, void *context,
                                   batten_error *err) {
    bt_buffer stage;
    uint8_t *bytes = bt_buffer_new(BT_STAGE_SIZE, &stage);
    if (!bytes) return bt_no_memory(err);
    staging state = {sink, {parts, parts + count}, observe, context, bytes, bytes + HALF_SIZE};
    /* Nothing is written while the first bytes are copied, so they are few. They end between two
     * numbers, where the later steps will start at round offsets of the file. */
    state.room =
        BT_STAGE_STEP - sink->position % BT_STAGE_STEP / sizeof(uint64_t) * sizeof(uint64_t);
    fill(&state);
    state.room = HALF_SIZE;
    batten_status status = BATTEN_OK;
    while (state.filled_size > 0 && status == BATTEN_OK) {
        uint8_t *filled = state.filling;
        state.filling = state.writing;
        state.writing = filled;
        state.writing_size = state.filled_size;
        status = bt_parallel_for(threads, 2, write_or_fill, &state, err);
    }
    bt_buffer_release(&stage);
    return status;
}
