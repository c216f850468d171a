#include "ipc/dictionaries.h"

#include <stdlib.h>

#include "array/take.h"
#include "base/interrupt.h"
#include "base/lock.h"
#include "codec/checksum.h"
#include "ipc/decode.h"

static int compare_updates(const void *a, const void *b) {
    const bt_ipc_update *first = a, *second = b;
    if (first->dictionary != second->dictionary)
        return first->dictionary < second->dictionary ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static batten_status join_generation(const bt_ipc_reader *reader, bt_ipc_update *updates,
                                     size_t index, batten_error *err) {
    bt_ipc_update *update = &updates[index];
    bool follows = index > 0 && updates[index - 1].dictionary == update->dictionary;
    if (follows && !update->is_delta && reader->base.format == BATTEN_FORMAT_ARROW) {
        return bt_corrupt(err, "it replaces a dictionary, which only a stream may do");
    }
    bt_ipc_update before = {.generation = index, .has_total_digest = true};
    if (follows && update->is_delta) before = updates[index - 1];
    update->generation = before.generation;
    update->has_total_digest = before.has_total_digest && update->has_digest;
    update->total_digest = bt_hash(&update->digest, sizeof update->digest, before.total_digest);
    if (bt_add(before.total_length, update->length, &update->total_length)) return BATTEN_OK;
    return bt_corrupt(err, "the dictionary has more values than can be counted");
}

static batten_status in_update(batten_status status, const bt_ipc_update *update,
                               batten_error *err) {
    return bt_ipc_in_message(status, BT_IPC_DICTIONARY_BATCH, (int64_t)update->order,
                             update->block.offset, err);
}

batten_status bt_ipc_sort_updates(bt_ipc_reader *reader, batten_error *err) {
    bt_ipc_update *updates = BT_VEC_ITEMS(&reader->updates, bt_ipc_update);
    size_t count = BT_VEC_COUNT(&reader->updates, bt_ipc_update);
    if (count > 0) qsort(updates, count, sizeof *updates, compare_updates);
    for (size_t i = 0; i < count; i++) {
        BT_TRY(in_update(join_generation(reader, updates, i, err), &updates[i], err));
    }
    return BATTEN_OK;
}

const bt_ipc_update *bt_ipc_find_update(const bt_ipc_reader *reader, size_t dictionary,
                                        int64_t batch) {
    const bt_ipc_update *updates = BT_VEC_ITEMS(&reader->updates, bt_ipc_update);
    size_t low = 0, high = BT_VEC_COUNT(&reader->updates, bt_ipc_update);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const bt_ipc_update *update = &updates[middle];
        if (update->dictionary < dictionary ||
            (update->dictionary == dictionary && update->first_batch <= batch)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && updates[low - 1].dictionary == dictionary ? &updates[low - 1] : NULL;
}

static batten_status decode_update(const bt_ipc_lookup *outer, const bt_ipc_update *update,
                                   bt_array_list *out, batten_error *err) {
    const bt_ipc_reader *reader = outer->reader;
    bt_ipc_lookup lookup = {reader, outer->call, update->first_batch};
    bt_ipc_message message;
    bt_ipc_body body = {.call = outer->call,
                        .layout = reader->layout,
                        .message = &message,
                        .find_dictionary = bt_ipc_find_dictionary,
                        .context = &lookup};
    bt_buffer whole = {0};
    batten_array *values;
    size_t header_size = (size_t)update->block.header_size;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_source_get(reader->base.source, bt_ipc_block_extent(update->block), &whole, err));
    BT_TRY_OR_DONE(bt_ipc_block_parse(update->block, (batten_bytes){whole.data, header_size},
                                      BT_IPC_DICTIONARY_BATCH, &message, err));
    if (message.length != update->length) {
        BT_TRY_OR_DONE(bt_corrupt(err, "it has changed since the file was opened"));
    }
    body.bytes = bt_buffer_slice(&whole, header_size, message.body_size);
    if (outer->call->options.checksums != BATTEN_CHECKSUMS_NEVER) {
        BT_TRY_OR_DONE(bt_ipc_check_body(&message, bt_buffer_bytes(&body.bytes), err));
    }
    BT_TRY_OR_DONE(bt_ipc_decode_dictionary(&body, update->dictionary, &values, err));
    status = bt_array_list_push(out, values, err);
done:
    bt_buffer_release(&body.bytes);
    bt_buffer_release(&whole);
    return in_update(status, update, err);
}

static batten_status decode_generation(const bt_ipc_lookup *lookup, size_t first,
                                       batten_array **out, batten_error *err) {
    const bt_ipc_update *updates = BT_VEC_ITEMS(&lookup->reader->updates, bt_ipc_update);
    size_t count = BT_VEC_COUNT(&lookup->reader->updates, bt_ipc_update);
    bt_array_list arrays = {0};
    batten_status status;
    for (size_t i = first; i < count && updates[i].generation == first; i++) {
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(decode_update(lookup, &updates[i], &arrays, err));
    }
    const bt_ipc_dictionary *target =
        &lookup->reader->layout->dictionaries[updates[first].dictionary];
    status = bt_array_concat(target->values.fields->schema, arrays.items, arrays.count, out, err);
done:
    bt_array_list_free(&arrays);
    return status;
}

static batten_status get_generation(const bt_ipc_lookup *lookup, const bt_ipc_update *update,
                                    batten_array **out, batten_error *err) {
    bt_ipc_generation *kept = &lookup->reader->memory->generations[update->dictionary];
    bt_lock(lookup->reader);
    *out = kept->first_update == update->generation ? bt_retain(kept->values) : NULL;
    bt_unlock(lookup->reader);
    if (*out) return BATTEN_OK;

    batten_array *decoded;
    BT_TRY(decode_generation(lookup, update->generation, &decoded, err));
    /* If another thread was faster, its copy serves: batches then share one dictionary. */
    bt_lock(lookup->reader);
    batten_array *unused = decoded;
    if (!kept->values || kept->first_update != update->generation) {
        unused = kept->values;
        *kept = (bt_ipc_generation){update->generation, decoded};
    }
    *out = batten_array_retain(kept->values);
    bt_unlock(lookup->reader);
    batten_array_release(unused);
    return BATTEN_OK;
}

batten_status bt_ipc_find_dictionary(void *context, size_t index, batten_array **out,
                                     batten_error *err) {
    const bt_ipc_lookup *lookup = context;
    const bt_ipc_update *update = bt_ipc_find_update(lookup->reader, index, lookup->batch);
    *out = NULL;
    if (!update) return BATTEN_OK;
    batten_array *values;
    BT_TRY(get_generation(lookup, update, &values, err));
    if (values->length == update->total_length) {
        *out = values;
        return BATTEN_OK;
    }
    batten_status status = batten_array_slice(values, 0, update->total_length, out, err);
    batten_array_release(values);
    return status;
}
