#include "format_api/reader.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/search.h"
#include "batten/config.h"

#define VISIT_BYTES (64 * BT_MIB)

bt_read_options bt_read_defaults(void) {
    return (bt_read_options){
        .int96_unit = BATTEN_NANOSECONDS,
        .max_footer_bytes = INT32_MAX,
        .max_decoded_bytes = batten_memory_limit(),
    };
}

void bt_zones_release(bt_zones *zones) {
    bt_buffer_release(&zones->row_starts);
    bt_buffer_release(&zones->null_counts);
    bt_release(zones->lower);
    bt_release(zones->upper);
    *zones = (bt_zones){0};
}

void bt_reader_end(bt_reader *reader) {
    bt_release(reader->source);
    bt_buffer_release(&reader->footer);
    bt_release(reader->schema);
    bt_shared_vec_release(&reader->start_storage);
}

batten_status bt_reader_number_rows(bt_reader *reader, const bt_reader *previous, bt_vec *ends,
                                    batten_error *err) {
    bt_shared_vec *starts = &reader->start_storage;
    BT_TRY(bt_shared_vec_continue(previous ? &previous->start_storage : NULL, ends, starts, err));
    reader->continues = previous != NULL;
    reader->row_starts = BT_VEC_ITEMS(starts, const int64_t);
    reader->batch_count = (int64_t)BT_VEC_COUNT(starts, int64_t) - 1;
    BT_ASSERT(reader->batch_count >= 0 && reader->row_starts[0] == 0);
    return BATTEN_OK;
}

int64_t bt_reader_batch_of(const bt_reader *reader, int64_t row) {
    BT_ASSERT(row >= 0 && row < bt_reader_rows(reader));
    return (int64_t)bt_last_at_most(reader->row_starts, (size_t)reader->batch_count, row);
}

batten_status bt_check_overlap(const char *parts, uint64_t total, uint64_t size,
                               batten_error *err) {
    enum { MAX_OVERLAP = 64 };
    if (total / MAX_OVERLAP <= size) return BATTEN_OK;
    return bt_fail(err, BATTEN_LIMIT, "%s overlap more than %d times", parts, MAX_OVERLAP);
}

batten_status bt_reader_check_row_count(const bt_reader *reader, batten_error *err) {
    enum { MAX_ROWS_PER_BYTE = 65536 };
    uint64_t rows = (uint64_t)bt_reader_rows(reader);
    if (rows <= UINT32_MAX || !reader->source || rows / MAX_ROWS_PER_BYTE <= reader->source->size) {
        return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_LIMIT,
                   "%s: it claims %" PRIu64 " rows in %" PRIu64
                   " bytes, which is too many to go through; rows can still be read by number",
                   reader->source->file->path, rows, reader->source->size);
}

static batten_status visit_range(const bt_reader *reader, bt_row_range range, bool ends_batch,
                                 bt_rows_visitor visit, void *context, batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    bt_read_request request = {
        .schema = reader->schema, .ranges = &range, .range_count = 1, .is_scan = true};
    bt_array_list arrays = {0};
    batten_status status = reader->ops->read(reader, &request, &arrays, err);
    status = bt_in_file(status, reader->source->file->path, err);
    for (size_t i = 0; i < arrays.count && status == BATTEN_OK; i++) {
        status = visit(context, arrays.items[i], ends_batch && i + 1 == arrays.count, err);
    }
    bt_array_list_free(&arrays);
    return status;
}

batten_status bt_reader_visit(const bt_reader *reader, int64_t rows, bt_rows_visitor visit,
                              void *context, batten_error *err) {
    BT_TRY(bt_reader_check_row_count(reader, err));
    for (int64_t batch = 0; batch < reader->batch_count && reader->row_starts[batch] < rows;
         batch++) {
        int64_t held = bt_reader_batch_rows(reader, batch);
        int64_t wanted = BT_MIN(held, rows - reader->row_starts[batch]);
        uint64_t size;
        BT_TRY(bt_in_file(reader->ops->estimate_size(reader, batch, NULL, &size, err),
                          reader->source->file->path, err));
        int64_t steps = (int64_t)(size / VISIT_BYTES) + 1, step = held / steps + (held % steps > 0);
        for (bt_row_range range = {batch}; range.start < wanted; range.start += range.count) {
            range.count = BT_MIN(step, wanted - range.start);
            BT_TRY(visit_range(reader, range, range.start + range.count == wanted, visit, context,
                               err));
        }
    }
    return BATTEN_OK;
}
