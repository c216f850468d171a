#include "parquet/read/job.h"

#include "base/parallel.h"

/* A range over fewer pages than this is read page by page, which gives views and fills the cache.
 */
enum { SHORTEST_RUN = 3, VIEW_COST = 1024, COST_OF_A_RANGE = 256 };

static bt_span rows_of(const bt_row_range *range) {
    return (bt_span){range->start, range->count};
}

static int64_t end_of(bt_span span) {
    return span.start + span.count;
}

static bool is_whole(const bt_pq_job *job) {
    return job->ranges->count == job->access.row_count;
}

static bool will_hop(const bt_pq_job *job) {
    return is_whole(job) || job->access.chunk.offset_index.offset == 0;
}

uint64_t bt_pq_job_planning_cost(const bt_pq_job *job) {
    const bt_pq_directory *kept = bt_pq_directory_kept(&job->access);
    uint64_t size = bt_pq_chunk_extent(job->access.reader, &job->access.chunk).size;
    bool counts_rows = job->access.column->field->list_depth > 0 && !is_whole(job);
    if (kept) return counts_rows && kept->counted < kept->page_count ? size : 0;
    if (!will_hop(job)) return 0;
    return counts_rows ? size : size / 64;
}

void bt_pq_job_wish_directory(bt_pq_job *job, bt_pq_wishes *wishes) {
    /* Old writers leave a dictionary page's header out of the chunk's size. */
    enum { LONGEST_LEFT_OUT = 64 };
    bt_pq_access *access = &job->access;
    const bt_source *source = access->reader->base.source;
    if (bt_pq_directory_kept(access)) return;
    if (!will_hop(job)) {
        bt_pq_wish(wishes, access, access->chunk.offset_index);
    } else if (is_whole(job) || bt_file_is_remote(source->file)) {
        bt_extent chunk = bt_pq_chunk_extent(access->reader, &access->chunk);
        chunk.size = BT_MIN(chunk.size + LONGEST_LEFT_OUT, source->size - chunk.offset);
        bt_pq_wish(wishes, access, chunk);
    }
}

static bt_extent extent_of(const bt_pq_job *job, bt_span pages) {
    uint64_t start = job->directory->pages[pages.start].extent.offset;
    bt_extent last = job->directory->pages[end_of(pages) - 1].extent;
    return (bt_extent){start, last.offset + last.size - start};
}

/* The pages' share, by stored size, of what the footer says of the chunk. */
static uint64_t cost_of(const bt_pq_job *job, bt_span pages) {
    const bt_pq_chunk *chunk = &job->access.chunk;
    size_t width = BT_MAX(bt_pq_decoded_width(job->access.column->field), 4);
    double whole = (double)chunk->plain_size + (double)chunk->value_count * (double)width;
    uint64_t stored = extent_of(job, pages).size;
    double share = (double)stored / (double)BT_MAX(chunk->pages.size, stored);
    return (uint64_t)BT_MIN(whole * share, 1e12) + 1;
}

static bool is_likely_a_view(const bt_pq_access *access) {
    uint32_t plain = 1U << BT_PQ_PLAIN | 1U << BT_PQ_RLE | 1U << BT_PQ_BIT_PACKED;
    return access->codec == BT_CODEC_NONE && (access->chunk.encodings & ~plain) == 0 &&
           access->reader->base.options.checksums != BATTEN_CHECKSUMS_ALWAYS &&
           bt_pq_is_verbatim(access->column->field);
}

/* A larger page gains from reading ahead, and may be a view of which little is ever touched. */
static void announce(const bt_pq_job *job, int64_t page) {
    bt_pq_listing *listing = &job->directory->pages[page];
    if (job->directory->is_from_index && listing->extent.size <= 2 * BT_MIB &&
        !atomic_exchange(&listing->is_announced, true)) {
        bt_pq_announce(&job->access, listing->extent);
    }
}

static batten_status add_unit(bt_pq_job *job, bt_span pages, batten_error *err) {
    bt_pq_unit *unit = (void *)bt_vec_extend(&job->units, sizeof *unit);
    if (!unit) return bt_no_memory(err);
    *unit = (bt_pq_unit){pages, .is_run = pages.count > 1};
    if (!unit->is_run) unit->strip = bt_pq_cache_get(&job->directory->pages[pages.start].strip);
    if (unit->strip) return BATTEN_OK;
    if (!unit->is_run && !is_whole(job) && !job->is_scan) announce(job, pages.start);
    unit->cost = !unit->is_run && is_likely_a_view(&job->access) ? VIEW_COST : cost_of(job, pages);
    job->cost += unit->cost;
    return BATTEN_OK;
}

/* Chunks may share pages, and going through a page takes time even if it yields no value. */
static batten_status check_overlap(const bt_pq_job *job, batten_error *err) {
    const bt_pq_access *access = &job->access;
    bt_extent pages = extent_of(job, (bt_span){0, (int64_t)job->directory->page_count});
    uint64_t size = pages.offset + pages.size - access->chunk.pages.offset;
    uint64_t total = atomic_fetch_add(&access->budget->chunk_bytes, size) + size;
    return bt_check_overlap("the file's column chunks", total, access->reader->base.source->size,
                            err);
}

static batten_status plan(bt_pq_job *job, batten_error *err) {
    if (is_whole(job) && !bt_pq_directory_kept(&job->access)) {
        BT_TRY(bt_pq_directory_hop(&job->access, &job->directory, err));
    } else {
        BT_TRY(bt_pq_directory_get(&job->access, &job->directory, err));
    }
    BT_TRY(check_overlap(job, err));
    job->cost = job->range_count * COST_OF_A_RANGE;
    int64_t covered = 0;
    for (size_t i = 0; i < job->range_count; i++) {
        bt_span pages;
        BT_TRY(bt_pq_directory_find(&job->access, job->directory, rows_of(&job->ranges[i]), &pages,
                                    err));
        int64_t first = BT_MAX(pages.start, covered), count = end_of(pages) - first;
        int64_t step = count >= SHORTEST_RUN || is_whole(job) ? count : 1;
        for (covered = first; covered < end_of(pages); covered += step) {
            BT_TRY(add_unit(job, (bt_span){covered, step}, err));
        }
    }
    return BATTEN_OK;
}

batten_status bt_pq_job_plan(bt_pq_job *job, batten_error *err) {
    return bt_pq_in_chunk(plan(job, err), &job->access, err);
}

void bt_pq_job_wish_pages(bt_pq_job *job, bt_pq_wishes *wishes) {
    bt_pq_access *access = &job->access;
    bt_pq_directory *directory = job->directory;
    if (bt_pq_holds(access, extent_of(job, (bt_span){0, (int64_t)directory->page_count}))) return;
    job->dictionary = bt_pq_cache_get(&directory->dictionary);
    bool needs_dictionary = !job->dictionary && directory->dictionary_page.size > 0;
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        const bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (unit->strip) continue;
        if (needs_dictionary) bt_pq_wish(wishes, access, directory->dictionary_page);
        needs_dictionary = false;
        bt_pq_wish(wishes, access, extent_of(job, unit->pages));
    }
}

static bool has_fixed_width(const bt_pq_job *job) {
    return bt_layout_of(job->access.column->field->schema) == BT_LAYOUT_FIXED;
}

bool bt_pq_job_divides_freely(const bt_pq_job *job) {
    return has_fixed_width(job) || !bt_pq_job_units(job)->is_run;
}

static void add_parts(const bt_pq_job *job, bt_span run, uint64_t cost, bt_vec *out) {
    bt_span part = {run.start, 0};
    while (end_of(part) < end_of(run)) {
        part.count++;
        if (end_of(part) < end_of(run) && cost_of(job, part) < cost) continue;
        bt_vec_append(out, &(bt_pq_unit){part, cost_of(job, part), true}, sizeof(bt_pq_unit));
        part = (bt_span){end_of(part), 0};
    }
}

static batten_status cut_runs(bt_pq_job *job, uint64_t cost, batten_error *err) {
    /* Parts of a field of dictionary type could end up with dictionaries of their own. */
    if (job->access.column->field->schema->type == BATTEN_TYPE_DICTIONARY) return BATTEN_OK;
    bt_vec units = {0};
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        const bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (unit->is_run) {
            add_parts(job, unit->pages, cost, &units);
        } else {
            bt_vec_append(&units, unit, sizeof *unit);
        }
    }
    batten_status status = bt_vec_check(&units, err);
    bt_vec_free(status == BATTEN_OK ? &job->units : &units);
    if (status == BATTEN_OK) job->units = units;
    return status;
}

/* Notes the size of each part's room, and counts the units that will want the dictionary. */
static batten_status survey(bt_pq_job *job, uint64_t *room, size_t *dictionary_users,
                            batten_error *err) {
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (unit->strip) continue;
        bt_pq_stretch stretch;
        batten_status status =
            bt_pq_stretch_load(&job->access, job->directory, unit->pages, &stretch, err);
        if (status == BATTEN_OK && unit->is_run && has_fixed_width(job)) {
            size_t width = bt_pq_decoded_width(job->access.column->field);
            unit->room.size =
                (bt_pq_stretch_room(&job->access, &stretch) + width - 1) / width * width;
            if (!bt_add(*room, unit->room.size, room)) *room = UINT64_MAX;
        }
        *dictionary_users += stretch.uses_dictionary;
        bt_pq_stretch_end(&stretch);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

static batten_status share_out_room(bt_pq_job *job, uint64_t size, batten_error *err) {
    bt_buffer room;
    BT_TRY(bt_pq_allocate(job->access.budget, size, 1, &room, err));
    for (size_t i = 0, at = 0; i < bt_pq_job_unit_count(job); i++) {
        bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (unit->is_run) unit->room = bt_buffer_slice(&room, at, unit->room.size);
        at += unit->room.size;
    }
    bt_buffer_release(&room);
    return BATTEN_OK;
}

/* pyarrow puts a long row in one dictionary and one page, so these two can be most of the work. */
static batten_status begin_task(void *context, size_t index, batten_error *err) {
    bt_pq_job *job = context;
    if (index == 0)
        return bt_pq_dictionary_get(&job->access, job->directory, &job->dictionary, err);
    bt_pq_unit *unit = bt_pq_job_units(job);
    bt_pq_stretch stretch;
    bt_span first = {unit->pages.start, 1};
    batten_status status = bt_pq_stretch_load(&job->access, job->directory, first, &stretch, err);
    if (status == BATTEN_OK) {
        status = bt_pq_decode_begin(&job->access, &stretch, &unit->room, &unit->has_begun, err);
    }
    bt_pq_stretch_end(&stretch);
    return status;
}

static batten_status divide(bt_pq_job *job, uint64_t cost, int threads, batten_error *err) {
    job->is_divided = true;
    BT_TRY(cut_runs(job, cost, err));
    uint64_t size = 0;
    size_t dictionary_users = 0;
    BT_TRY(survey(job, &size, &dictionary_users, err));
    if (size > 0) BT_TRY(share_out_room(job, size, err));
    job->dictionary_is_shared = dictionary_users > 1;
    if (job->dictionary || dictionary_users == 0) return BATTEN_OK;
    if (threads > 1 && bt_pq_job_units(job)->room.size >= BT_PQ_LARGE_PAGE) {
        return bt_parallel_for(threads, 2, begin_task, job, err);
    }
    return job->dictionary_is_shared ? begin_task(job, 0, err) : BATTEN_OK;
}

batten_status bt_pq_job_divide(bt_pq_job *job, uint64_t cost, int threads, batten_error *err) {
    return bt_pq_in_chunk(divide(job, cost, threads, err), &job->access, err);
}

/* Whether a read that goes on from here finds rows in this chunk, or might come back to it. */
static bool may_be_continued(const bt_pq_job *job) {
    if (!job->is_scan) return !is_whole(job);
    return end_of(rows_of(&job->ranges[job->range_count - 1])) < job->access.row_count;
}

static void let_go_of_dictionary(bt_pq_job *job) {
    if (job->dictionary && may_be_continued(job)) {
        bt_pq_dictionary_keep(job->directory, job->dictionary, job->is_last);
    }
    bt_release(job->dictionary);
    job->dictionary = NULL;
}

static uint64_t expected_rows(const bt_pq_job *job, bt_span pages) {
    const bt_pq_directory *directory = job->directory;
    if ((size_t)end_of(pages) <= directory->counted) {
        return (uint64_t)(directory->pages[end_of(pages)].first_row -
                          directory->pages[pages.start].first_row);
    }
    double rows =
        (double)job->access.row_count * (double)pages.count / (double)directory->page_count;
    return (uint64_t)BT_MIN(rows * 1.125, (double)INT32_MAX);
}

batten_status bt_pq_job_decode(bt_pq_job *job, size_t index, batten_error *err) {
    bt_pq_unit *unit = &bt_pq_job_units(job)[index];
    if (unit->strip) return BATTEN_OK;
    bt_pq_decode_plan how = {.room = unit->room,
                             .has_begun = unit->has_begun,
                             .expected_rows = expected_rows(job, unit->pages),
                             .is_kept = is_whole(job)};
    bt_pq_stretch stretch;
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_stretch_load(&job->access, job->directory, unit->pages, &stretch, err));
    if (stretch.uses_dictionary) {
        if (!job->dictionary && !job->dictionary_is_shared) {
            BT_TRY_OR_DONE(
                bt_pq_dictionary_get(&job->access, job->directory, &job->dictionary, err));
        }
        how.dictionary = job->dictionary;
    }
    status = bt_pq_decode(&job->access, &stretch, &how, &unit->strip, err);
    /* Unmapping is quicker here, side by side, than all at once when the file is closed. */
    bt_extent stored = extent_of(job, unit->pages);
    if (unit->is_run && stored.size >= 256 * BT_KIB) {
        bt_source_forget(job->access.reader->base.source, stored);
    }
    if (how.dictionary && job->is_divided && !job->dictionary_is_shared) let_go_of_dictionary(job);
done:
    bt_pq_stretch_end(&stretch);
    return bt_pq_in_chunk(status, &job->access, err);
}

static batten_status number_rows(bt_pq_job *job, batten_error *err) {
    const bt_pq_directory *directory = job->directory;
    int64_t next_row = 0;
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        bool is_listed = (size_t)unit->pages.start <= directory->counted;
        unit->first_row = is_listed ? directory->pages[unit->pages.start].first_row : next_row;
        BT_TRY(bt_pq_directory_check(&job->access, directory, unit->pages, unit->first_row,
                                     unit->strip, err));
        next_row = unit->first_row + bt_pq_strip_rows(unit->strip);
    }
    return BATTEN_OK;
}

/* A part that needed less than its room leaves a gap. No one else has these strips yet. */
static void close_gaps(bt_pq_job *job) {
    uint8_t *next = NULL;
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        const bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (!unit->room.data) continue;
        bt_buffer *values = &unit->strip->leaf->values;
        if (next && next != values->data) values->data = memmove(next, values->data, values->size);
        next = (uint8_t *)bt_pq_writable(values) + values->size;
    }
}

static void update_cache(const bt_pq_job *job) {
    size_t count = bt_pq_job_unit_count(job);
    for (size_t i = 0; i < count; i++) {
        const bt_pq_unit *unit = &bt_pq_job_units(job)[i];
        if (unit->is_run) continue;
        bt_pq_cache_slot *slot = &job->directory->pages[unit->pages.start].strip;
        bool is_wanted_next = job->is_last && i + 1 == count;
        if (job->is_scan && !(is_wanted_next && may_be_continued(job))) {
            bt_pq_cache_drop(slot);
        } else if (unit->cost > 0 && may_be_continued(job)) {
            bt_pq_cache_put(slot, unit->strip, bt_pq_strip_size(unit->strip), is_wanted_next);
        }
    }
    if (!job->is_scan) return;
    /* The step before kept its last page, which this one may have passed or decoded in a run. */
    int64_t first = bt_pq_job_units(job)->pages.start;
    if (first > 0) bt_pq_cache_drop(&job->directory->pages[first - 1].strip);
    if (bt_pq_job_units(job)->is_run) bt_pq_cache_drop(&job->directory->pages[first].strip);
    if (!may_be_continued(job)) bt_pq_cache_drop(&job->directory->dictionary);
}

static void add_pieces(const bt_pq_job *job, bt_span rows, size_t *next_unit, bt_vec *pieces) {
    const bt_pq_unit *units = bt_pq_job_units(job);
    size_t count = bt_pq_job_unit_count(job), i = *next_unit;
    while (i + 1 < count && units[i + 1].first_row <= rows.start) i++;
    for (*next_unit = i; i < count && units[i].first_row <= end_of(rows); i++) {
        if (units[i].first_row == end_of(rows) && !bt_pq_strip_has_head(units[i].strip)) break;
        bt_pq_piece piece = bt_pq_piece_of(units[i].strip, units[i].first_row, rows);
        bt_vec_append(pieces, &piece, sizeof piece);
    }
}

static batten_status join_ranges(const bt_pq_job *job, const bt_row_range *ranges, size_t count,
                                 bt_pq_strip **out, batten_error *err) {
    const bt_pq_unit *first = bt_pq_job_units(job);
    if (count == 1 && bt_pq_job_unit_count(job) == 1) {
        bt_pq_piece only = bt_pq_piece_of(first->strip, first->first_row, rows_of(ranges));
        return bt_pq_join(&only, 1, out, err);
    }
    bt_vec pieces = {0};
    size_t next_unit = 0;
    for (size_t i = 0; i < count; i++) add_pieces(job, rows_of(&ranges[i]), &next_unit, &pieces);
    batten_status status = bt_vec_check(&pieces, err);
    if (status == BATTEN_OK) {
        status = bt_pq_join(BT_VEC_ITEMS(&pieces, bt_pq_piece), BT_VEC_COUNT(&pieces, bt_pq_piece),
                            out, err);
    }
    bt_vec_free(&pieces);
    return status;
}

/* Rows that are too large for 32-bit offsets are halved until they fit. */
static batten_status add_portions(bt_pq_job *job, const bt_row_range *ranges, size_t count,
                                  batten_error *err) {
    if (!bt_vec_reserve(&job->portions, sizeof(bt_pq_strip *))) return bt_no_memory(err);
    bt_pq_strip *portion;
    batten_status status = join_ranges(job, ranges, count, &portion, err);
    if (status == BATTEN_OK) bt_vec_append(&job->portions, (const void *)&portion, sizeof portion);
    if (status != BATTEN_LIMIT || (count == 1 && ranges->count == 1)) return status;
    bt_row_range halves[] = {*ranges, *ranges};
    if (count == 1) {
        halves[0].count /= 2;
        halves[1].start += halves[0].count;
        halves[1].count -= halves[0].count;
        ranges = halves;
        count = 2;
    }
    BT_TRY(add_portions(job, ranges, count / 2, err));
    return add_portions(job, ranges + count / 2, count - count / 2, err);
}

/* Parts with buffers of their own stay apart, which saves copying them together. */
static batten_status add_portions_by_part(bt_pq_job *job, batten_error *err) {
    bt_row_range rest = *job->ranges;
    for (size_t i = 1; i < bt_pq_job_unit_count(job); i++) {
        bt_row_range part = {rest.batch, rest.start,
                             bt_pq_job_units(job)[i].first_row - rest.start};
        if (part.count <= 0 || part.count >= rest.count) continue;
        BT_TRY(add_portions(job, &part, 1, err));
        rest.start += part.count;
        rest.count -= part.count;
    }
    return add_portions(job, &rest, 1, err);
}

static void end_units(bt_pq_job *job) {
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) {
        bt_release(bt_pq_job_units(job)[i].strip);
        bt_buffer_release(&bt_pq_job_units(job)[i].room);
    }
    bt_vec_free(&job->units);
    bt_release(job->dictionary);
    bt_release(job->directory);
    job->dictionary = NULL;
    job->directory = NULL;
    bt_pq_access_end(&job->access);
}

batten_status bt_pq_job_finish(bt_pq_job *job, batten_error *err) {
    let_go_of_dictionary(job);
    batten_status status;
    BT_TRY_OR_DONE(number_rows(job, err));
    close_gaps(job);
    update_cache(job);
    bt_layout layout = bt_layout_of(job->access.column->field->schema);
    if (job->range_count == 1 && bt_pq_job_units(job)->is_run &&
        (layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_VIEWS)) {
        status = add_portions_by_part(job, err);
    } else {
        status = add_portions(job, job->ranges, job->range_count, err);
    }
done:
    end_units(job);
    return bt_pq_in_chunk(status, &job->access, err);
}

void bt_pq_job_end(bt_pq_job *job) {
    end_units(job);
    for (size_t i = 0; i < BT_VEC_COUNT(&job->portions, bt_pq_strip *); i++) {
        bt_release(BT_VEC_ITEMS(&job->portions, bt_pq_strip *)[i]);
    }
    bt_vec_free(&job->portions);
}
