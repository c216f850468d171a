#include "array/dictionary_merger.h"

#include "codec/checksum.h"

/* Appends bytes that only equal values share. */
static void append_key(const batten_array *array, int64_t index, bt_vec *key) {
    if (bt_is_union(array->schema->type))
        bt_vec_append_byte(key, array->values.data[array->offset + index]);
    array = bt_array_resolve(array, &index);
    bool is_null = bt_array_is_null(array, index);
    bt_vec_append_byte(key, is_null);
    if (is_null) return;
    const batten_schema *schema = array->schema;
    if (schema->type == BATTEN_TYPE_BOOL) {
        bt_vec_append_byte(key, bt_bit(array->values.data, array->offset + index));
    } else if (schema->type == BATTEN_TYPE_STRUCT) {
        for (size_t i = 0; i < schema->child_count; i++)
            append_key(array->children[i], array->offset + index, key);
    } else if (schema->child_count > 0) {
        bt_span list = bt_array_list_at(array, index);
        bt_vec_append(key, &list.count, sizeof list.count);
        for (int64_t i = 0; i < list.count && !key->failed; i++)
            append_key(array->children[0], list.start + i, key);
    } else {
        batten_bytes value = bt_array_bytes_at(array, index);
        bt_vec_append(key, &value.size, sizeof value.size);
        bt_vec_append(key, value.data, value.size);
    }
}

typedef struct bt_dictionary_slot {
    uint64_t hash;
    int64_t entry; /* Plus one; 0 in an empty slot. */
} slot;

static batten_status make_room(bt_dictionary_merger *merger, batten_error *err) {
    if (2 * BT_VEC_COUNT(&merger->entries, bt_run) < merger->slot_count) return BATTEN_OK;
    size_t count = BT_MAX(4 * merger->slot_count, 64);
    slot *slots = bt_alloc_zeroed(count, sizeof *slots);
    if (!slots) return bt_no_memory(err);
    for (size_t i = 0; i < merger->slot_count; i++) {
        if (merger->slots[i].entry == 0) continue;
        size_t at = merger->slots[i].hash & (count - 1);
        while (slots[at].entry != 0) at = (at + 1) & (count - 1);
        slots[at] = merger->slots[i];
    }
    bt_free(merger->slots);
    merger->slots = slots;
    merger->slot_count = count;
    return BATTEN_OK;
}

/* Sets `*entry` to the value's number, adding it if it is new. `keys` is scratch space. */
static batten_status find_or_add(bt_dictionary_merger *merger, bt_run value, bt_vec *keys,
                                 int64_t *entry, batten_error *err) {
    BT_TRY(make_room(merger, err));
    keys->size = 0;
    append_key(value.array, value.start, keys);
    BT_TRY(bt_vec_check(keys, err));
    size_t size = keys->size, mask = merger->slot_count - 1;
    uint64_t hash = bt_hash(keys->data, size, 0);
    size_t at = hash & mask;
    for (; merger->slots[at].entry != 0; at = (at + 1) & mask) {
        if (merger->slots[at].hash != hash) continue;
        *entry = merger->slots[at].entry - 1;
        bt_run known = BT_VEC_ITEMS(&merger->entries, bt_run)[*entry];
        keys->size = size;
        append_key(known.array, known.start, keys);
        BT_TRY(bt_vec_check(keys, err));
        if (keys->size == 2 * size && memcmp(keys->data, keys->data + size, size) == 0)
            return BATTEN_OK;
    }
    *entry = (int64_t)BT_VEC_COUNT(&merger->entries, bt_run);
    bt_vec_append(&merger->entries, &value, sizeof value);
    BT_TRY(bt_vec_check(&merger->entries, err));
    merger->slots[at] = (slot){hash, *entry + 1};
    return BATTEN_OK;
}

batten_status bt_dictionary_merge(bt_dictionary_merger *merger, const batten_array *values,
                                  const int64_t **mapping, batten_error *err) {
    /* Batches mostly share a dictionary, and a take goes back and forth among a few. */
    bt_array_list *sources = &merger->sources;
    for (size_t i = sources->count; i > 0 && sources->count - i < 64; i--) {
        if (sources->items[i - 1] != values) continue;
        *mapping = BT_VEC_ITEMS(&merger->mappings, int64_t *)[i - 1];
        return BATTEN_OK;
    }
    int64_t *entries = bt_alloc_zeroed((size_t)values->length, sizeof *entries);
    if (entries) bt_vec_append(&merger->mappings, (const void *)&entries, sizeof entries);
    if (!entries || merger->mappings.failed) {
        bt_free(entries);
        return bt_no_memory(err);
    }
    *mapping = entries;
    bt_vec keys = {0};
    batten_status status = bt_array_list_push(sources, bt_retain(values), err);
    for (int64_t i = 0; i < values->length && status == BATTEN_OK; i++) {
        status = find_or_add(merger, (bt_run){values, i, 1}, &keys, &entries[i], err);
    }
    bt_vec_free(&keys);
    return status;
}

void bt_dictionary_merger_free(bt_dictionary_merger *merger) {
    for (size_t i = 0; i < BT_VEC_COUNT(&merger->mappings, int64_t *); i++) {
        bt_free(BT_VEC_ITEMS(&merger->mappings, int64_t *)[i]);
    }
    bt_array_list_free(&merger->sources);
    bt_vec_free(&merger->entries);
    bt_vec_free(&merger->mappings);
    bt_free(merger->slots);
    *merger = (bt_dictionary_merger){0};
}

batten_status bt_dictionary_remap(const batten_array *array, bt_span rows, const int64_t *mapping,
                                  uint8_t *out, batten_error *err) {
    batten_type type = array->schema->index_type;
    size_t width = bt_types[type].value_width;
    int64_t largest = width == 8 ? INT64_MAX : ((int64_t)1 << (8 * width - bt_is_signed(type))) - 1;
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t row = rows.start + i;
        int64_t index = bt_array_is_null(array, row) ? 0 : mapping[bt_array_integer_at(array, row)];
        if (index > largest) {
            return bt_fail(err, BATTEN_LIMIT,
                           "the dictionaries together have too many values for %s indices",
                           bt_types[type].name);
        }
        bt_store_integer(out, width, i, index);
    }
    return BATTEN_OK;
}
