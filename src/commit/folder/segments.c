#include "commit/folder/segments.h"

#include <stdlib.h>

static const bt_item_kind segment_kind = {sizeof(bt_segment), .holds_references = true};

static bt_segment *slots_of(const bt_manifest *manifest) {
    return BT_VEC_ITEMS(&manifest->segment_list, bt_segment);
}

/* Makes room for `more` slots after the `count` in use, which may change too if `changes_them`. */
static batten_status reserve(bt_manifest *manifest, size_t count, size_t more, bool changes_them,
                             batten_error *err) {
    bt_shared_vec *list = &manifest->segment_list;
    BT_TRY(changes_them ? bt_shared_vec_own(list, &segment_kind, count, more, err)
                        : bt_shared_vec_reserve(list, &segment_kind, count, more, err));
    manifest->segments = slots_of(manifest);
    return BATTEN_OK;
}

static void fill_slot(bt_manifest *manifest, bt_segment *slot, bt_segment segment) {
    *slot = segment;
    bt_retain(segment.part);
    manifest->segment_count++;
    manifest->rows += segment.rows;
    manifest->part_count += segment.part_row == 0;
    manifest->unhashed_count += segment.part_row == 0 && !segment.part->has_sha256;
}

static void empty_slot(bt_manifest *manifest, bt_segment *slot) {
    manifest->segment_count--;
    manifest->rows -= slot->rows;
    manifest->part_count -= slot->part_row == 0;
    manifest->unhashed_count -= slot->part_row == 0 && !slot->part->has_sha256;
    bt_release(slot->part);
    *slot = (bt_segment){0};
}

void bt_segments_close_gaps(bt_manifest *manifest, bt_gaps *gaps) {
    if (!gaps->tree) return;
    bt_segment *slots = slots_of(manifest);
    int64_t first_row = 0;
    for (size_t from = 0, to = 0; to < manifest->segment_count; from++) {
        bt_segment segment = slots[from];
        if (!segment.part) continue;
        slots[from] = (bt_segment){0};
        segment.first_row = first_row;
        first_row += segment.rows;
        slots[to++] = segment;
    }
    bt_free(gaps->tree);
    *gaps = (bt_gaps){0};
}

/* Where the segment of this index lies among the gaps. */
static bt_segment *find_slot(const bt_manifest *manifest, const bt_gaps *gaps, size_t index) {
    size_t place = 0, step = 1;
    while (step <= gaps->capacity / 2) step *= 2;
    for (; step > 0; step /= 2) {
        if (place + step > gaps->capacity) continue;
        size_t held = step - gaps->tree[place + step];
        if (held > index) continue;
        index -= held;
        place += step;
    }
    return slots_of(manifest) + place;
}

static void leave_gap(bt_manifest *manifest, bt_gaps *gaps, bt_segment *slot) {
    size_t node = (size_t)(slot - slots_of(manifest)) + 1;
    for (; node <= gaps->capacity; node += node & -node) gaps->tree[node]++;
    gaps->count++;
    empty_slot(manifest, slot);
}

/* A splice of at most one part, wherever it lies. Closing the gaps will number the rows. */
static batten_status splice_among_gaps(bt_manifest *manifest, bt_gaps *gaps,
                                       const bt_commit *commit, batten_error *err) {
    if (manifest->segment_count + gaps->count == gaps->capacity)
        bt_segments_close_gaps(manifest, gaps);
    size_t used = manifest->segment_count + gaps->count, keep = commit->keep, drop = commit->drop;
    BT_TRY(reserve(manifest, used, 1, true, err));
    if (!gaps->tree) {
        gaps->tree = bt_alloc_zeroed(2 * used + 2, sizeof *gaps->tree);
        if (!gaps->tree) return bt_no_memory(err);
        gaps->capacity = 2 * used + 1;
    }
    if (commit->parts.size > 0) {
        const bt_part *part = bt_commit_part(commit, 0);
        bt_segment *slot = slots_of(manifest) + used;
        if (drop > 0) {
            slot = find_slot(manifest, gaps, keep++);
            empty_slot(manifest, slot);
            drop--;
        }
        fill_slot(manifest, slot, (bt_segment){part, .rows = part->rows});
    }
    for (; drop > 0; drop--) leave_gap(manifest, gaps, find_slot(manifest, gaps, keep));
    return BATTEN_OK;
}

/* Puts `added`, a vec of bt_segment, in place of all but the first `keep`. There are no gaps. */
static batten_status replace_tail(bt_manifest *manifest, size_t keep, const bt_vec *added,
                                  batten_error *err) {
    BT_TRY(bt_vec_check(added, err));
    size_t count = manifest->segment_count, added_count = BT_VEC_COUNT(added, bt_segment);
    if (keep == count && added_count == 0) return BATTEN_OK;
    BT_TRY(reserve(manifest, count, added_count, keep < count, err));
    const bt_segment *segments = BT_VEC_ITEMS(added, bt_segment);
    bt_segment *slots = slots_of(manifest);
    /* Some of their parts may be held only by the slots that are about to be emptied. */
    for (size_t i = 0; i < added_count; i++) bt_retain(segments[i].part);
    for (size_t i = keep; i < count; i++) empty_slot(manifest, &slots[i]);
    for (size_t i = 0; i < added_count; i++) {
        bt_segment segment = segments[i];
        segment.first_row = manifest->rows;
        fill_slot(manifest, &slots[keep + i], segment);
        bt_release(segment.part);
    }
    return BATTEN_OK;
}

/* The segments that a commit is about to put at the end of the manifest. */
typedef struct new_tail {
    const bt_commit *commit;
    bt_vec segments;
    int64_t *rows_placed; /* For each of the commit's parts; -1 until it has a segment. */
} new_tail;

static batten_status misfit(batten_error *err) {
    return bt_corrupt(err, "its parts do not hold the rows that it gives them");
}

static void push(new_tail *tail, bt_segment segment) {
    bt_vec *segments = &tail->segments;
    bt_segment *last = NULL;
    if (segments->size > 0) last = (bt_segment *)(void *)(segments->data + segments->size) - 1;
    /* Later commits count segments, so a checkpoint's must stay exactly as it lists them. */
    if (tail->commit->is_rewrite && last && last->part == segment.part &&
        last->part_row + last->rows == segment.part_row) {
        last->rows += segment.rows;
    } else {
        bt_vec_append(segments, &segment, sizeof segment);
    }
}

/* Adds the next `rows` rows of one of the commit's parts. */
static batten_status place_rows(new_tail *tail, int64_t index, int64_t rows, batten_error *err) {
    if ((size_t)index >= bt_commit_part_count(tail->commit)) return misfit(err);
    const bt_part *part = bt_commit_part(tail->commit, (size_t)index);
    int64_t *placed = &tail->rows_placed[index], start = BT_MAX(*placed, 0);
    if (rows > part->rows - start) return misfit(err);
    /* Only an empty part has an empty segment, and just one. */
    if (rows == 0 && (part->rows > 0 || *placed == 0)) return BATTEN_OK;
    push(tail, (bt_segment){part, .rows = rows, .part_row = start});
    *placed = start + rows;
    return BATTEN_OK;
}

static batten_status place_spliced(new_tail *tail, batten_error *err) {
    const bt_commit *commit = tail->commit;
    const bt_pair *given = BT_VEC_ITEMS(&commit->segments, bt_pair);
    size_t given_count = BT_VEC_COUNT(&commit->segments, bt_pair);
    for (size_t i = 0; i < given_count; i++)
        BT_TRY(place_rows(tail, given[i].first, given[i].second, err));
    for (size_t i = 0; given_count == 0 && i < bt_commit_part_count(commit); i++)
        BT_TRY(place_rows(tail, (int64_t)i, bt_commit_part(commit, i)->rows, err));
    return BATTEN_OK;
}

typedef struct succession {
    const bt_part *old;
    int64_t successor; /* Its index in the commit, or their count if the part just goes. */
} succession;

static int by_address(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const succession *)a)->old;
    uintptr_t right = (uintptr_t)((const succession *)b)->old;
    return (left > right) - (left < right);
}

/* How many rows of the segment go. `*next` moves along the removed spans, up to `end`. */
static int64_t removed_within(const bt_segment *segment, const bt_span **next, const bt_span *end) {
    int64_t stop = segment->first_row + segment->rows, count = 0;
    for (; *next != end && (*next)->start < stop; ++*next) {
        int64_t span_stop = (*next)->start + (*next)->count;
        count += BT_MIN(span_stop, stop) - BT_MAX((*next)->start, segment->first_row);
        if (span_stop > stop) break;
    }
    return count;
}

static batten_status place_successors(new_tail *tail, const bt_manifest *manifest, size_t first,
                                      const succession *successions, batten_error *err) {
    const bt_commit *commit = tail->commit;
    const bt_span *next = BT_VEC_ITEMS(&commit->removed, bt_span);
    const bt_span *end = next ? next + BT_VEC_COUNT(&commit->removed, bt_span) : NULL;
    if (next &&
        (first == manifest->segment_count || next->start < manifest->segments[first].first_row)) {
        return misfit(err);
    }
    for (size_t i = first; i < manifest->segment_count; i++) {
        const bt_segment *segment = &manifest->segments[i];
        int64_t rows = segment->rows - removed_within(segment, &next, end);
        const succession *found =
            bsearch(&(succession){segment->part}, successions,
                    BT_VEC_COUNT(&commit->replaced, bt_pair), sizeof *found, by_address);
        if (!found) {
            if (rows != segment->rows) return misfit(err);
            push(tail, *segment);
        } else if (rows > 0 || (size_t)found->successor != bt_commit_part_count(commit)) {
            BT_TRY(place_rows(tail, found->successor, rows, err));
        }
    }
    return BATTEN_OK;
}

/* Sets `*keep` to the number of leading segments that the rewrite leaves alone. */
static batten_status place_rewritten(new_tail *tail, const bt_manifest *manifest, size_t *keep,
                                     batten_error *err) {
    const bt_pair *replaced = BT_VEC_ITEMS(&tail->commit->replaced, bt_pair);
    size_t count = BT_VEC_COUNT(&tail->commit->replaced, bt_pair);
    succession *successions = bt_alloc_zeroed(count, sizeof *successions);
    if (!successions) return bt_no_memory(err);
    batten_status status;
    *keep = manifest->segment_count;
    for (size_t i = 0; i < count; i++) {
        size_t index = (size_t)replaced[i].first;
        if (index >= manifest->segment_count || manifest->segments[index].part_row != 0)
            BT_TRY_OR_DONE(bt_corrupt(err, "it replaces a part that the folder lacks"));
        successions[i] = (succession){manifest->segments[index].part, replaced[i].second};
        *keep = BT_MIN(*keep, index);
    }
    qsort(successions, count, sizeof *successions, by_address);
    status = place_successors(tail, manifest, *keep, successions, err);
done:
    bt_free(successions);
    return status;
}

static batten_status change_tail(bt_manifest *manifest, const bt_commit *commit,
                                 batten_error *err) {
    size_t count = bt_commit_part_count(commit), keep = commit->keep;
    new_tail tail = {commit, .rows_placed = bt_alloc_zeroed(count, sizeof(int64_t))};
    if (!tail.rows_placed) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) tail.rows_placed[i] = -1;
    batten_status status = commit->is_rewrite ? place_rewritten(&tail, manifest, &keep, err)
                                              : place_spliced(&tail, err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        if (tail.rows_placed[i] != bt_commit_part(commit, i)->rows) status = misfit(err);
    }
    if (status == BATTEN_OK) status = replace_tail(manifest, keep, &tail.segments, err);
    bt_vec_free(&tail.segments);
    bt_free(tail.rows_placed);
    return status;
}

batten_status bt_segments_apply(bt_manifest *manifest, bt_gaps *gaps, const bt_commit *commit,
                                batten_error *err) {
    BT_ASSERT(bt_fits(commit->keep, commit->drop, manifest->segment_count));
    int64_t most_rows = manifest->rows;
    for (size_t i = 0; i < bt_commit_part_count(commit); i++) {
        if (!bt_add(most_rows, bt_commit_part(commit, i)->rows, &most_rows))
            return bt_corrupt(err, "too many rows");
    }
    bool is_at_end = commit->keep + commit->drop == manifest->segment_count;
    bool is_simple = !commit->is_rewrite && commit->segments.size == 0 &&
                     bt_commit_part_count(commit) <= 1 &&
                     manifest->part_count == manifest->segment_count;
    if (is_simple && (gaps->tree || !is_at_end))
        return splice_among_gaps(manifest, gaps, commit, err);
    if (!is_at_end) return bt_corrupt(err, "its parts can only go last");
    bt_segments_close_gaps(manifest, gaps);
    return change_tail(manifest, commit, err);
}
