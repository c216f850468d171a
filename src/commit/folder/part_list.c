/* A manifest's list of parts. Any line may drop early ones, so moving the later ones each time
 * would cost lines times parts. Dropped parts leave gaps instead, which are closed all at once. */
#include "commit/folder/part_list.h"

size_t bt_manifest_part_of(const bt_manifest *manifest, int64_t row) {
    size_t found = 0;
    for (size_t count = manifest->part_count; count > 1; count -= count / 2) {
        if (manifest->parts[found + count / 2].first_row <= row) found += count / 2;
    }
    return found;
}

/* Where the part of this number lies among the gaps. */
static bt_part *find_part(const bt_manifest *manifest, size_t number) {
    size_t place = 0, step = 1;
    while (step <= manifest->part_capacity / 2) step *= 2;
    for (; step > 0; step /= 2) {
        if (place + step > manifest->part_capacity) continue;
        size_t held = step - manifest->gap_tree[place + step];
        if (held > number) continue;
        number -= held;
        place += step;
    }
    return &manifest->parts[place];
}

static void leave_gap(bt_manifest *manifest, bt_part *part) {
    size_t node = (size_t)(part - manifest->parts) + 1;
    for (; node <= manifest->part_capacity; node += node & -node) manifest->gap_tree[node]++;
    part->file = NULL;
    manifest->gap_count++;
    manifest->part_count--;
}

void bt_parts_close_gaps(bt_manifest *manifest) {
    if (!manifest->gap_tree) return;
    int64_t first_row = 0;
    for (size_t from = 0, to = 0; to < manifest->part_count; from++) {
        if (!manifest->parts[from].file) continue;
        manifest->parts[to] = manifest->parts[from];
        manifest->parts[to].first_row = first_row;
        first_row += manifest->parts[to++].rows;
    }
    bt_free(manifest->gap_tree);
    manifest->gap_tree = NULL;
    manifest->gap_count = 0;
}

static bool make_room(bt_manifest *manifest, bool for_gaps) {
    if (manifest->part_count + manifest->gap_count == manifest->part_capacity) {
        bt_parts_close_gaps(manifest);
        size_t capacity = 2 * manifest->part_count + 16;
        bt_part *parts = bt_realloc(manifest->parts, capacity * sizeof *parts);
        if (!parts) return false;
        manifest->parts = parts;
        manifest->part_capacity = capacity;
    }
    if (!for_gaps || manifest->gap_tree) return true;
    manifest->gap_tree = bt_alloc_zeroed(manifest->part_capacity + 1, sizeof *manifest->gap_tree);
    return manifest->gap_tree != NULL;
}

batten_status bt_parts_change(bt_manifest *manifest, const bt_manifest_change *change,
                              batten_error *err) {
    if (!make_room(manifest, change->drop > 0)) return bt_no_memory(err);
    size_t keep = change->keep, drop = change->drop;
    int64_t rows = manifest->rows;
    for (size_t i = 0; i < drop; i++) rows -= find_part(manifest, keep + i)->rows;
    if (change->added) {
        bt_part part = *change->added;
        part.first_row = rows; /* Right for the last one. Closing the gaps sees to the others. */
        if (!bt_add(rows, part.rows, &rows)) return bt_corrupt(err, "too many rows");
        part.file = bt_arena_text(&manifest->names, bt_text(part.file));
        if (!part.file) return bt_no_memory(err);
        if (drop == 0) {
            manifest->parts[manifest->part_count++ + manifest->gap_count] = part;
        } else {
            *find_part(manifest, keep++) = part;
            drop--;
        }
    }
    for (; drop > 0; drop--) leave_gap(manifest, find_part(manifest, keep));
    manifest->rows = rows;
    return BATTEN_OK;
}
