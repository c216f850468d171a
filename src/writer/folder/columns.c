#include "writer/folder/columns.h"

#include "array/stream.h"

static batten_status fill_spool(bt_column_dealer *dealer, int64_t rows, batten_error *err) {
    bt_draft *draft = &dealer->spool_writer.draft;
    bt_batcher batcher = bt_batcher_for(draft->settings->format, 0, true, bt_draft_write, draft);
    batten_status status = BATTEN_OK;
    for (int64_t done = 0; done < rows && status == BATTEN_OK;) {
        batten_array *next = NULL;
        status = bt_row_feed_next(dealer->source, rows - done, &next, err);
        if (status == BATTEN_OK) status = bt_batcher_add(&batcher, next, err);
        if (status == BATTEN_OK) done += next->length;
        bt_release(next);
    }
    if (status == BATTEN_OK) status = bt_batcher_flush(&batcher, err);
    bt_batcher_clear(&batcher);
    return status;
}

batten_status bt_column_dealer_open(bt_column_dealer *dealer, const bt_part_writer *writer,
                                    const bt_manifest *manifest, bt_row_feed *source,
                                    batten_error *err) {
    *dealer = (bt_column_dealer){source, {writer->settings, writer->folder}};
    if (manifest->segment_count == manifest->part_count) return BATTEN_OK;
    bt_part_writer *spool = &dealer->spool_writer;
    BT_TRY(bt_part_writer_open(spool, bt_text(""), NULL, source->schema, err));
    BT_TRY(fill_spool(dealer, manifest->rows, err));
    return bt_part_writer_read_back(spool, &dealer->spool, err);
}

/* Reads all the part's next rows that lie in one batch of the spool. */
static batten_status read_spool(bt_column_dealer *dealer, batten_error *err) {
    const bt_reader *reader = dealer->spool->reader;
    const bt_part_segments *part = dealer->part;
    int64_t batch =
        bt_reader_batch_of(reader, part->segments[dealer->segment]->first_row + dealer->dealt);
    int64_t batch_start = reader->row_starts[batch], batch_end = reader->row_starts[batch + 1];
    bt_vec ranges = {0};
    for (; dealer->segment < part->count; dealer->segment++, dealer->dealt = 0) {
        const bt_segment *segment = part->segments[dealer->segment];
        int64_t start = segment->first_row + dealer->dealt;
        if (start >= batch_end) break;
        bt_row_range range = {batch, start - batch_start,
                              BT_MIN(segment->rows - dealer->dealt, batch_end - start)};
        bt_vec_append(&ranges, &range, sizeof range);
        dealer->dealt += range.count;
        if (dealer->dealt < segment->rows) break;
    }
    bt_read_request request = {.schema = reader->schema,
                               .ranges = BT_VEC_ITEMS(&ranges, bt_row_range),
                               .range_count = BT_VEC_COUNT(&ranges, bt_row_range)};
    batten_status status = bt_vec_check(&ranges, err);
    if (status == BATTEN_OK) status = reader->ops->read(reader, &request, &dealer->ready, err);
    bt_vec_free(&ranges);
    return status;
}

static batten_status next_from_spool(bt_column_dealer *dealer, batten_array **out,
                                     batten_error *err) {
    if (dealer->next_ready == dealer->ready.count) {
        bt_array_list_free(&dealer->ready);
        dealer->next_ready = 0;
        if (dealer->segment == dealer->part->count) return BATTEN_OK;
        BT_TRY(read_spool(dealer, err));
    }
    *out = bt_retain(dealer->ready.items[dealer->next_ready++]);
    return BATTEN_OK;
}

static batten_status next_rows(void *context, batten_array **out, batten_error *err) {
    bt_column_dealer *dealer = context;
    *out = NULL;
    if (dealer->spool) {
        BT_TRY(next_from_spool(dealer, out, err));
    } else if (dealer->dealt < dealer->part->part->rows) {
        BT_TRY(
            bt_row_feed_next(dealer->source, dealer->part->part->rows - dealer->dealt, out, err));
        dealer->dealt += (*out)->length;
    }
    batten_status status = *out ? bt_bounds_add(dealer->bounds, *out, err) : BATTEN_OK;
    if (status == BATTEN_OK) return status;
    bt_release(*out);
    *out = NULL;
    return status;
}

static void end_part(void *context) {
    bt_array_list_free(&((bt_column_dealer *)context)->ready);
}

static void close_feed(bt_column_dealer *dealer) {
    bt_row_feed_free(&dealer->feed);
    dealer->feed = (bt_row_feed){0};
    bt_stream_release(&dealer->stream);
}

batten_status bt_column_dealer_start(bt_column_dealer *dealer, const bt_part_segments *part,
                                     bt_bounds *bounds, batten_error *err) {
    close_feed(dealer);
    dealer->part = part;
    dealer->bounds = bounds;
    dealer->segment = dealer->next_ready = 0;
    dealer->dealt = 0;
    const batten_schema *schema =
        dealer->spool ? dealer->spool->reader->schema : dealer->source->schema;
    BT_TRY(bt_stream_export(schema, next_rows, dealer, end_part, &dealer->stream, err));
    return bt_row_feed_open(&dealer->feed, &dealer->stream, err);
}

batten_status bt_column_dealer_finish(bt_column_dealer *dealer, batten_error *err) {
    return bt_row_feed_finish(dealer->source, err);
}

void bt_column_dealer_free(bt_column_dealer *dealer) {
    close_feed(dealer);
    bt_release(dealer->spool);
    if (dealer->spool_writer.settings) bt_part_writer_discard(&dealer->spool_writer);
}
