#include "commit/folder/keys.h"

#include "codec/sha256.h"

static void drop_index(bt_keys *keys) {
    bt_free(keys->slots);
    *keys = (bt_keys){keys->seen};
}

void bt_keys_clear(bt_keys *keys) {
    drop_index(keys);
    keys->seen.size = 0;
}

void bt_keys_free(bt_keys *keys) {
    drop_index(keys);
    bt_vec_free(&keys->seen);
}

batten_status bt_key_digest(batten_bytes key, bt_seen_key *out, batten_error *err) {
    bt_sha256 hash = {0};
    uint8_t digest[BT_SHA256_SIZE];
    bt_sha256_update(&hash, key.data, key.size);
    BT_TRY(bt_sha256_finish(&hash, digest, err));
    memcpy(out->digest, digest, sizeof out->digest);
    return BATTEN_OK;
}

/* The slot that holds this key, or else the empty one where it belongs. */
static size_t *slot_for(const bt_keys *keys, const bt_seen_key *key) {
    const bt_seen_key *seen = BT_VEC_ITEMS(&keys->seen, bt_seen_key);
    for (uint64_t probe = key->digest[0];; probe++) {
        size_t *slot = &keys->slots[probe % keys->slot_count];
        if (*slot == 0 || memcmp(seen[*slot - 1].digest, key->digest, sizeof key->digest) == 0)
            return slot;
    }
}

static batten_status update_index(bt_keys *keys, batten_error *err) {
    size_t count = BT_VEC_COUNT(&keys->seen, bt_seen_key);
    if (2 * count >= keys->slot_count) {
        drop_index(keys);
        keys->slots = bt_alloc_zeroed(4 * count + 1, sizeof *keys->slots);
        if (!keys->slots) return bt_no_memory(err);
        keys->slot_count = 4 * count + 1;
    }
    for (; keys->indexed < count; keys->indexed++)
        *slot_for(keys, BT_VEC_ITEMS(&keys->seen, bt_seen_key) + keys->indexed) = keys->indexed + 1;
    return BATTEN_OK;
}

batten_status bt_keys_contain(bt_keys *keys, batten_bytes key, bool *out, batten_error *err) {
    bt_seen_key wanted;
    BT_TRY(bt_key_digest(key, &wanted, err));
    BT_TRY(update_index(keys, err));
    *out = *slot_for(keys, &wanted) != 0;
    return BATTEN_OK;
}

/* Renumbers ascending places between rows. */
typedef struct renumbering {
    const bt_span *next, *end;
    int64_t removed; /* By the spans before `next`. */
} renumbering;

static int64_t renumber(renumbering *state, int64_t row) {
    for (; state->next < state->end && state->next->start + state->next->count <= row;
         state->next++)
        state->removed += state->next->count;
    if (state->next < state->end) row = BT_MIN(row, state->next->start);
    return row - state->removed;
}

void bt_keys_remove_rows(bt_keys *keys, const bt_span *removed, size_t count, bool forgets) {
    if (count == 0) return;
    bt_seen_key *seen = BT_VEC_ITEMS(&keys->seen, bt_seen_key);
    size_t seen_count = BT_VEC_COUNT(&keys->seen, bt_seen_key), kept = 0;
    renumbering state = {removed, removed + count};
    for (size_t i = 0; i < seen_count; i++) {
        bt_span before = seen[i].rows;
        int64_t start = renumber(&state, before.start);
        int64_t stop = renumber(&state, before.start + before.count);
        if (forgets && before.count > 0 && stop == start) continue;
        seen[kept] = seen[i];
        seen[kept++].rows = (bt_span){start, stop - start};
    }
    keys->seen.size = kept * sizeof *seen;
    if (kept < seen_count) drop_index(keys);
}
