#include "type/names.h"

#include "codec/checksum.h"

/* The slot that holds `name`, or the empty one where it would go. */
static uint32_t *slot_of(const bt_names *names, batten_bytes name) {
    size_t last = names->slot_count - 1;
    for (size_t at = bt_hash(name.data, name.size, 0) & last;; at = (at + 1) & last) {
        uint32_t *slot = &names->slots[at];
        if (*slot == 0 || bt_bytes_equal(bt_name_at(names, *slot - 1), name)) return slot;
    }
}

size_t bt_names_find(const bt_names *names, batten_bytes name) {
    uint32_t found = names->slots ? *slot_of(names, name) : 0;
    return found ? found - 1 : BT_NO_NAME;
}

static batten_status grow(bt_names *names, batten_error *err) {
    size_t slot_count = BT_MAX(2 * names->slot_count, 32);
    if (slot_count > UINT32_MAX) return bt_fail(err, BATTEN_LIMIT, "there are too many names");
    uint32_t *slots = bt_alloc_zeroed(slot_count, sizeof *slots);
    if (!slots) return bt_no_memory(err);
    bt_free(names->slots);
    names->slots = slots;
    names->slot_count = slot_count;
    for (uint32_t i = 0; i < bt_names_count(names); i++) {
        *slot_of(names, bt_name_at(names, i)) = i + 1;
    }
    return BATTEN_OK;
}

batten_status bt_names_add(bt_names *names, batten_bytes name, batten_error *err) {
    BT_ASSERT(bt_names_find(names, name) == BT_NO_NAME);
    size_t count = bt_names_count(names);
    if (2 * count >= names->slot_count) BT_TRY(grow(names, err));
    name.data = (const uint8_t *)bt_arena_text(&names->text, name);
    if (!name.data) return bt_no_memory(err);
    bt_vec_append(&names->entries, &name, sizeof name);
    if (names->entries.failed) {
        names->entries.failed =
            false; /* The names so far are whole, so a later call may succeed. */
        return bt_no_memory(err);
    }
    *slot_of(names, name) = (uint32_t)count + 1;
    return BATTEN_OK;
}

void bt_names_free(bt_names *names) {
    bt_arena_free(&names->text);
    bt_vec_free(&names->entries);
    bt_free(names->slots);
    *names = (bt_names){0};
}

/* Matches the fields from `first` on. */
static batten_status match_by_name(const batten_schema *wanted, const batten_schema *given,
                                   size_t first, const bt_path *path, size_t *matches,
                                   batten_error *err) {
    for (size_t i = first; i < wanted->child_count; i++) {
        const char *name = wanted->children[i]->name;
        size_t found = bt_find_child(given, name, i), only;
        if (found == BT_NO_NAME) continue;
        if (batten_schema_find(wanted, name, &only, NULL) != BATTEN_OK ||
            batten_schema_find(given, name, &only, NULL) != BATTEN_OK) {
            return bt_misfit(err, (&(bt_path){path, name}), "several fields have this name");
        }
        matches[i] = found;
    }
    return BATTEN_OK;
}

batten_status bt_match_fields(const batten_schema *wanted, const batten_schema *given,
                              const bt_path *path, size_t **out, batten_error *err) {
    *out = NULL;
    size_t *matches = bt_alloc_zeroed(wanted->child_count, sizeof *matches);
    if (!matches) return bt_no_memory(err);
    size_t shared = BT_MIN(wanted->child_count, given->child_count), same = 0;
    while (same < shared &&
           strcmp(wanted->children[same]->name, given->children[same]->name) == 0) {
        same++;
    }
    for (size_t i = 0; i < wanted->child_count; i++) matches[i] = i < same ? i : BT_NO_NAME;
    batten_status status = BATTEN_OK;
    if (same < shared) status = match_by_name(wanted, given, same, path, matches, err);
    if (status == BATTEN_OK) *out = matches;
    if (status != BATTEN_OK) bt_free(matches);
    return status;
}
