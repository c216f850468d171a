#include "ipc/read.h"

#include "array/take.h"
#include "array/trim.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "ipc/cache.h"
#include "ipc/decode.h"
#include "ipc/dictionaries.h"
#include "ipc/index.h"

enum {
    PARALLEL_MIN_SIZE = 256 << 10,
    /* Rows that are a smaller share of a decoded batch are copied, so as not to keep it alive. */
    COPY_BELOW_ONE_IN = 8,
    /* The kernel maps pages around each one that is touched. */
    MAPPED_AROUND = 2 << 20,
    /* A scan's user may gather the views of this many steps before it touches them. */
    STEPS_HELD = 32
};

/* The rows that are wanted from one batch, and the arrays that hold them. */
typedef struct batch_read {
    const bt_row_range *ranges;
    size_t count;
    int64_t rows;
    bt_array_list results;
} batch_read;

typedef struct reading {
    const bt_ipc_reader *reader;
    const bt_read_request *request;
    bt_ipc_call call;
    bool validates_whole; /* Validating any row costs as much as validating all. */
    batch_read *batches;
} reading;

typedef struct decoded_batch {
    batten_array *array;
    bool is_validated;
    uint64_t copied_size;
} decoded_batch;

static bool is_validated_whole(const batten_schema *schema) {
    bt_layout layout = bt_layout_of(schema);
    if (layout == BT_LAYOUT_DICTIONARY) return false;
    if (layout == BT_LAYOUT_RUN_END || layout == BT_LAYOUT_LIST_VIEW ||
        layout == BT_LAYOUT_DENSE_UNION) {
        return true;
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        if (is_validated_whole(schema->children[i])) return true;
    }
    return false;
}

static bool is_wholly_read(const reading *read, const batch_read *wanted) {
    if (read->request->is_scan || read->validates_whole) return true;
    return wanted->rows == bt_reader_batch_rows(&read->reader->base, wanted->ranges->batch) &&
           !bt_is_row_lookup(read->request);
}

static batten_status decode_batch(reading *read, const batch_read *wanted, decoded_batch *out,
                                  batten_error *err) {
    int64_t batch = wanted->ranges->batch;
    const bt_ipc_reader *reader = read->reader;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    bt_ipc_lookup lookup = {reader, &read->call, batch};
    bt_ipc_message message;
    bt_ipc_batch_memory *memory = bt_sparse_array_at(&reader->memory->batches, (size_t)batch);
    if (!memory) return bt_no_memory(err);
    bt_ipc_body body = {
        .call = &read->call,
        .layout = reader->layout,
        .message = &message,
        .source = reader->base.source,
        .offset = (uint64_t)(block.offset + block.header_size),
        .checked = &memory->checked,
        .is_projected = read->request->projection != NULL,
        .is_wholly_read = is_wholly_read(read, wanted),
        .find_dictionary = bt_ipc_find_dictionary,
        .context = &lookup,
    };
    bt_buffer header;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, true, &header, &message, err));
    if (message.length != bt_reader_batch_rows(&reader->base, batch)) {
        BT_TRY_OR_DONE(
            bt_corrupt(err, "its row count is not what it was when the file was opened"));
    }

    status = bt_ipc_decode_batch(&body, read->request->projection, read->request->schema,
                                 &out->array, err);
    out->copied_size = body.copied_size;
done:
    bt_buffer_release(&body.bytes);
    bt_buffer_release(&header);
    return status;
}

static bool will_be_revisited(const reading *read, const batch_read *wanted, int64_t batch_rows) {
    const bt_row_range *last = &wanted->ranges[wanted->count - 1];
    if (read->request->is_scan) return last->start + last->count < batch_rows;
    return wanted->rows < batch_rows || bt_is_row_lookup(read->request);
}

static batten_status get_batch(reading *read, const batch_read *wanted, decoded_batch *out,
                               batten_error *err) {
    int64_t batch = wanted->ranges->batch;
    bt_ipc_batch_memory *memory = bt_sparse_array_at(&read->reader->memory->batches, (size_t)batch);
    if (!memory) return bt_no_memory(err);
    bt_cache_slot *slot = &memory->decoded;
    const bt_projection *projection = read->request->projection;
    bt_span all = {0, bt_reader_batch_rows(&read->reader->base, batch)};
    bool keeps = will_be_revisited(read, wanted, all.count);
    batten_array *kept = bt_ipc_cache_find(slot, projection);
    if (kept) {
        if (!keeps && read->request->is_scan) bt_cache_drop(slot);
        *out = (decoded_batch){.is_validated = true, .copied_size = 1};
        batten_status status = BATTEN_OK;
        if (kept->schema == read->request->schema) {
            out->array = batten_array_retain(kept);
        } else {
            status = bt_array_relabel(kept, read->request->schema, &out->array, err);
        }
        batten_array_release(kept);
        return status;
    }
    BT_TRY(decode_batch(read, wanted, out, err));
    if (out->copied_size == 0 && !read->validates_whole) return BATTEN_OK;
    BT_TRY(bt_ipc_validate_rows(out->array, all, read->call.options.threads, err));
    out->is_validated = true;
    if (!keeps) return BATTEN_OK;
    bool is_mapped = read->reader->base.source->mapping.data != NULL;
    uint64_t size = is_mapped ? out->copied_size : batten_array_size(out->array);
    return bt_ipc_cache_add(slot, projection, out->array, size, err);
}

static batten_status copy_rows(const batten_array *batch, batch_read *wanted, batten_error *err) {
    bt_run *runs = bt_alloc_zeroed(wanted->count, sizeof *runs);
    if (!runs) return bt_no_memory(err);
    for (size_t i = 0; i < wanted->count; i++) {
        runs[i] = (bt_run){batch, wanted->ranges[i].start, wanted->ranges[i].count};
    }
    batten_array *rows;
    batten_status status = bt_array_take(batch->schema, runs, wanted->count, &rows, err);
    bt_free(runs);
    return status == BATTEN_OK ? bt_array_list_push(&wanted->results, rows, err) : status;
}

static batten_status take_rows(const reading *read, const decoded_batch *batch, batch_read *wanted,
                               batten_error *err) {
    if (batch->copied_size > 0 && !read->request->is_scan &&
        wanted->rows < batch->array->length / COPY_BELOW_ONE_IN) {
        return copy_rows(batch->array, wanted, err);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        bt_span span = {wanted->ranges[i].start, wanted->ranges[i].count};
        if (!batch->is_validated) {
            BT_TRY(bt_ipc_validate_rows(batch->array, span, read->call.options.threads, err));
        }
        batten_array *rows;
        BT_TRY(bt_array_trim_keeping_shared(batch->array, span, &rows, err));
        BT_TRY(bt_array_list_push(&wanted->results, rows, err));
    }
    return BATTEN_OK;
}

static batten_status read_batch(void *context, size_t index, batten_error *err) {
    reading *read = context;
    batch_read *wanted = &read->batches[index];
    decoded_batch batch = {0};
    batten_status status = get_batch(read, wanted, &batch, err);
    if (status == BATTEN_OK) status = take_rows(read, &batch, wanted, err);
    batten_array_release(batch.array);
    int64_t number = wanted->ranges->batch;
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, number,
                             bt_ipc_batch_block(read->reader, number).offset, err);
}

/* Groups the ranges by batch, and returns the number of groups. */
static size_t group_by_batch(const bt_read_request *request, batch_read *batches) {
    size_t count = 0;
    for (size_t i = 0; i < request->range_count; i++) {
        const bt_row_range *range = &request->ranges[i];
        if (i == 0 || range->batch != range[-1].batch) batches[count++].ranges = range;
        batches[count - 1].count++;
        batches[count - 1].rows += range->count;
    }
    return count;
}

static bt_extent extent_of_batches(const reading *read, size_t count) {
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        bt_ipc_block block = bt_ipc_batch_block(read->reader, read->batches[i].ranges->batch);
        start = BT_MIN(start, (uint64_t)block.offset);
        end = BT_MAX(end, bt_ipc_block_end(block));
    }
    return (bt_extent){start, end - start};
}

/* A scan's views are touched after the call that made them, so each step unmaps the earlier ones.
 */
static void forget_last_step(const bt_ipc_reader *reader, bt_extent step) {
    bt_lock(reader);
    bt_extent last = reader->memory->scanned;
    reader->memory->scanned = step;
    bt_unlock(reader);
    if (last.size == 0) return;
    uint64_t around = BT_MIN(last.offset, MAPPED_AROUND + STEPS_HELD * last.size);
    bt_source_forget(reader->base.source, (bt_extent){last.offset - around, last.size + around});
}

static batten_status collect(batch_read *batches, size_t count, batten_status status,
                             bt_array_list *out, batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        bt_array_list *results = &batches[i].results;
        for (size_t j = 0; status == BATTEN_OK && j < results->count; j++) {
            status = bt_array_list_push(out, batten_array_retain(results->items[j]), err);
        }
        bt_array_list_free(results);
    }
    return status;
}

batten_status bt_ipc_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                          batten_error *err) {
    if (request->range_count == 0) return BATTEN_OK;
    reading read = {
        .reader = (const bt_ipc_reader *)base,
        .request = request,
        .call.options = base->options,
        .validates_whole = is_validated_whole(request->schema),
        .batches = bt_alloc_zeroed(request->range_count, sizeof(batch_read)),
    };
    if (!read.batches) return bt_no_memory(err);
    size_t count = group_by_batch(request, read.batches);
    bt_extent span = extent_of_batches(&read, count);
    if (request->is_scan) forget_last_step(read.reader, span);
    int threads = span.size < PARALLEL_MIN_SIZE ? 1 : base->options.threads;
    uint64_t began = bt_cache_time();
    batten_status status = bt_parallel_for(threads, count, read_batch, &read, err);
    bt_cache_evict(began);
    status = collect(read.batches, count, status, out, err);
    bt_free(read.batches);
    return status;
}
