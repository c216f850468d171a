/* Writing dictionaries. A stream replaces one whenever it changes.
 *
 * A file has two kinds of reader. One goes through its messages in order, as a stream, and needs
 * the values before the batches that use them. The other goes by the footer, which may not list a
 * replacement, and in which polars refuses deltas. So new values are written as deltas that the
 * footer does not list. A dictionary that grew is written once more at the end, whole, and the
 * footer lists that. The
 * first dictionary stays exactly as it came, so its batches keep their indices. */
#include "array/dictionary.h"
#include "array/take.h"
#include "array/trim.h"
#include "ipc/write.h"

typedef struct dictionary {
    batten_array *latest; /* The values of the latest batch. */
    bt_vec mapping; /* Their indices in the file, as int64s; empty while those are the same. */
    bt_array_list chunks; /* End to end, they are the file's dictionary. */
    int64_t length;
    bt_dictionary_merger merger;
    bt_vec positions;   /* For each of the merger's entries, its index in the file. */
    bt_ipc_block block; /* The latest message. */
    bool ends_in_delta;
} dictionary;

struct bt_ipc_sent {
    bool unifies;
    size_t count;
    dictionary dictionaries[];
};

static void destroy_sent(void *object) {
    bt_ipc_sent *sent = object;
    for (size_t i = 0; i < sent->count; i++) {
        dictionary *state = &sent->dictionaries[i];
        batten_array_release(state->latest);
        bt_vec_free(&state->mapping);
        bt_array_list_free(&state->chunks);
        bt_dictionary_merger_free(&state->merger);
        bt_vec_free(&state->positions);
    }
}

batten_status bt_ipc_sent_new(const bt_ipc_layout *layout, bool unifies, bt_ipc_sent **out,
                              batten_error *err) {
    *out =
        bt_shared_new(sizeof **out + layout->dictionary_count * sizeof(dictionary), destroy_sent);
    if (!*out) return bt_no_memory(err);
    (*out)->unifies = unifies;
    (*out)->count = layout->dictionary_count;
    return BATTEN_OK;
}

static bool is_same_buffer(const bt_buffer *a, const bt_buffer *b) {
    return a->size == b->size &&
           (a->data == b->data || bt_bytes_equal(bt_buffer_bytes(a), bt_buffer_bytes(b)));
}

/* Whether two arrays of one type are laid out alike, byte for byte. */
static bool is_same_array(const batten_array *a, const batten_array *b) {
    if (a == b) return true;
    bool is_same = a->length == b->length && a->offset == b->offset &&
                   a->block_count == b->block_count && is_same_buffer(&a->validity, &b->validity) &&
                   is_same_buffer(&a->offsets, &b->offsets) &&
                   is_same_buffer(&a->values, &b->values);
    for (size_t i = 0; is_same && i < a->block_count; i++)
        is_same = is_same_buffer(&a->blocks[i], &b->blocks[i]);
    for (size_t i = 0; is_same && i < a->schema->child_count; i++)
        is_same = is_same_array(a->children[i], b->children[i]);
    return is_same;
}

static batten_status write_values(const bt_ipc_output *output, size_t index,
                                  const batten_array *values, bool is_delta, batten_error *err) {
    const bt_ipc_dictionary *target = &output->layout->dictionaries[index];
    dictionary *state = &output->sent->dictionaries[index];
    bt_ipc_message message = {.kind = BT_IPC_DICTIONARY_BATCH,
                              .length = values->length,
                              .dictionary_id = target->id,
                              .is_delta = is_delta};
    batten_array *trimmed;
    BT_TRY(bt_array_trim(values, (bt_span){0, values->length}, &trimmed, err));
    batten_status status =
        bt_ipc_write_message(output, message, &target->values, &trimmed, &state->block, err);
    state->ends_in_delta = is_delta;
    batten_array_release(trimmed);
    return status;
}

static batten_status write_whole(const bt_ipc_output *output, size_t index, batten_error *err) {
    const bt_array_list *chunks = &output->sent->dictionaries[index].chunks;
    batten_array *values;
    BT_TRY(bt_array_concat(chunks->items[0]->schema, chunks->items, chunks->count, &values, err));
    batten_status status = write_values(output, index, values, false, err);
    batten_array_release(values);
    return status;
}

/* Gives the merger the first dictionary. That may hold a value twice, so a value's number in the
 * merger can differ from its index in the file. */
static batten_status start_merging(dictionary *state, batten_error *err) {
    const int64_t *entries;
    BT_TRY(bt_dictionary_merge(&state->merger, state->chunks.items[0], &entries, err));
    bt_vec_append_zeros(&state->positions,
                        BT_VEC_COUNT(&state->merger.entries, bt_run) * sizeof(int64_t));
    BT_TRY(bt_vec_check(&state->positions, err));
    for (int64_t i = state->length; i-- > 0;)
        BT_VEC_ITEMS(&state->positions, int64_t)[entries[i]] = i;
    return BATTEN_OK;
}

/* Sets `mapping` for `values`. `*added` is those that the file's dictionary lacked, or stays NULL.
 */
static batten_status merge(dictionary *state, const batten_array *values, batten_array **added,
                           batten_error *err) {
    if (!state->positions.data) BT_TRY(start_merging(state, err));
    const int64_t *entries;
    BT_TRY(bt_dictionary_merge(&state->merger, values, &entries, err));
    size_t known = BT_VEC_COUNT(&state->positions, int64_t);
    size_t fresh = BT_VEC_COUNT(&state->merger.entries, bt_run) - known;
    for (size_t i = 0; i < fresh; i++, state->length++) {
        bt_vec_append(&state->positions, &state->length, sizeof state->length);
    }
    BT_TRY(bt_vec_check(&state->positions, err));
    state->mapping.size = 0;
    for (int64_t i = 0; i < values->length; i++) {
        bt_vec_append(&state->mapping, &BT_VEC_ITEMS(&state->positions, int64_t)[entries[i]],
                      sizeof(int64_t));
    }
    BT_TRY(bt_vec_check(&state->mapping, err));
    if (fresh == 0) return BATTEN_OK;
    const bt_run *runs = BT_VEC_ITEMS(&state->merger.entries, bt_run);
    return bt_array_take(values->schema, runs + known, fresh, added, err);
}

static batten_status unify(const bt_ipc_output *output, size_t index, const batten_array *values,
                           batten_error *err) {
    dictionary *state = &output->sent->dictionaries[index];
    if (state->chunks.count == 0) {
        state->length = values->length;
        BT_TRY(bt_array_list_push(&state->chunks, batten_array_retain(values), err));
        return write_whole(output, index, err);
    }
    batten_array *added = NULL;
    BT_TRY(merge(state, values, &added, err));
    if (!added) return BATTEN_OK;
    BT_TRY(bt_array_list_push(&state->chunks, added, err));
    /* pyarrow refuses a delta whose values have dictionaries of their own. */
    if (bt_schema_contains(values->schema, BATTEN_TYPE_DICTIONARY))
        return write_whole(output, index, err);
    return write_values(output, index, added, true, err);
}

batten_status bt_ipc_send_dictionary(const bt_ipc_output *output, size_t index,
                                     const batten_array *array, bt_buffer *indices,
                                     batten_error *err) {
    dictionary *state = &output->sent->dictionaries[index];
    const batten_array *values = array->children[0];
    if (!state->latest || !is_same_array(values, state->latest)) {
        BT_TRY(output->sent->unifies ? unify(output, index, values, err)
                                     : write_values(output, index, values, false, err));
        batten_array_release(state->latest);
        state->latest = batten_array_retain(values);
    }
    if (state->mapping.size == 0) {
        *indices = bt_buffer_retain(&array->values);
        return BATTEN_OK;
    }
    uint8_t *mapped = bt_buffer_new((size_t)array->length * bt_value_width(array->schema), indices);
    if (!mapped) return bt_no_memory(err);
    return bt_dictionary_remap(array, (bt_span){0, array->length},
                               BT_VEC_ITEMS(&state->mapping, int64_t), mapped, err);
}

batten_status bt_ipc_finish_dictionaries(const bt_ipc_output *output, bt_vec *blocks,
                                         batten_error *err) {
    /* Backwards, since a dictionary inside another has the higher number and must be listed first.
     */
    for (size_t i = output->sent->count; i-- > 0;) {
        dictionary *state = &output->sent->dictionaries[i];
        if (state->ends_in_delta) BT_TRY(write_whole(output, i, err));
        if (state->latest) bt_vec_append(blocks, &state->block, sizeof state->block);
    }
    return bt_vec_check(blocks, err);
}
