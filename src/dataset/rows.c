#include "dataset/rows.h"

#include <inttypes.h>

void bt_spans_append(bt_vec *spans, bt_span span) {
    bt_span *last = spans->size > 0 ? (bt_span *)(void *)(spans->data + spans->size) - 1 : NULL;
    if (last && last->start + last->count == span.start) {
        last->count += span.count;
    } else if (span.count > 0) {
        bt_vec_append(spans, &span, sizeof span);
    }
}

bool bt_spans_are_ordered(const bt_span *spans, size_t count, int64_t row_count) {
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].start < end || spans[i].count <= 0) return false;
        end = bt_span_end(spans[i]);
    }
    return end <= row_count;
}

bt_span bt_span_overlap(bt_span rows, bt_span bounds) {
    int64_t start = BT_MAX(rows.start, bounds.start);
    int64_t stop = BT_MIN(rows.start + rows.count, bounds.start + bounds.count);
    return (bt_span){start, BT_MAX(stop - start, 0)};
}

static int64_t cut_end(int64_t end, int64_t length, bool is_backward) {
    if (end < 0) return BT_MAX(end + length, is_backward ? -1 : 0);
    return BT_MIN(end, length - is_backward);
}

batten_status bt_stride_of(batten_index index, int64_t length, const char *noun, bt_stride *out,
                           batten_error *err) {
    if (index.step == 0) {
        *out = (bt_stride){index.start < 0 ? index.start + length : index.start, 1, 1};
        if (out->start >= 0 && out->start < length) return BATTEN_OK;
        return bt_fail(err, BATTEN_OUT_OF_RANGE,
                       "%s %" PRId64 " is out of range: there are %" PRId64, noun, index.start,
                       length);
    }
    bool is_backward = index.step < 0;
    int64_t start = cut_end(index.start, length, is_backward);
    int64_t stop = cut_end(index.stop, length, is_backward);
    int64_t distance = is_backward ? start - stop : stop - start;
    int64_t pace = is_backward ? -BT_MAX(index.step, -INT64_MAX) : index.step;
    int64_t count = distance > 0 ? (distance - 1) / pace + 1 : 0;
    *out = (bt_stride){count > 0 ? start : 0, count, count > 1 ? index.step : 1};
    return BATTEN_OK;
}
