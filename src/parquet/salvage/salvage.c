/* Walks a footerless file's pages, groups them by Batten's signposts or else by inference, and
 * opens the file with a footer made for those groups. */
#include "parquet/salvage/salvage.h"

#include "base/interrupt.h"
#include "parquet/read/open.h"
#include "parquet/salvage/edits.h"
#include "parquet/salvage/infer.h"
#include "parquet/signpost.h"
#include "parquet/write/column.h"
#include "parquet/write/footer.h"
#include "parquet/write/schema.h"
#include "parquet/write/thrift_writer.h"

/* The totals up to the end of one row group. */
typedef struct group_end {
    size_t entries_size;
    int64_t row_count;
} group_end;

typedef struct salvager {
    const bt_parquet_salvage_input *input;
    bt_buffer content;
    batten_bytes rest; /* What is not walked yet, up to `end`. */
    uint64_t end;
    bt_pq_metadata model;
    bool is_signposted; /* From here on, a row group without a signpost is not whole. */
    bt_vec pages;       /* Of bt_pq_found_page: those since the last signpost. */
    bt_pq_found_chunk *chunks;

    bt_vec entries;
    bt_vec ends; /* A group_end for each row group in `entries`. */
    int64_t group_count, row_count;
    bt_parquet_salvage_report report;
} salvager;

static uint64_t position_of(const salvager *state) {
    return (uint64_t)(state->rest.data - state->content.data);
}

/* ---- The new footer ---- */

/* Returns the chunk's plain size. */
static int64_t put_chunk(const bt_pq_found_chunk *chunk, const bt_pq_node *column, bt_vec *out) {
    const bt_pq_found_page *first = chunk->pages, *last = first + chunk->page_count - 1;
    int64_t level_count = 0, plain_size = 0;
    uint32_t encodings = 1U << BT_PQ_RLE;
    for (const bt_pq_found_page *page = first; page <= last; page++) {
        if (bt_pq_is_data_page(&page->header)) level_count += page->header.value_count;
        plain_size += (int64_t)page->header.header_size + page->header.plain_size;
        encodings |= 1U << (page->header.encoding & 31);
    }
    bt_thrift_writer entry = bt_thrift_begin(out);
    bt_thrift_put_i64(&entry, 2, 0);
    bt_thrift_writer to = bt_thrift_begin_field(&entry, 3);
    bt_thrift_put_i32(&to, 1, (int32_t)column->physical);
    bt_thrift_put_list(&to, 2, BT_THRIFT_I32, (size_t)__builtin_popcount(encodings));
    for (; encodings != 0; encodings &= encodings - 1) {
        bt_thrift_put_zigzag(out, __builtin_ctz(encodings));
    }
    bt_thrift_put_field(&to, 3, BT_THRIFT_LIST);
    bt_pqw_put_path(column, out);
    bt_thrift_put_i32(&to, 4, chunk->codec);
    bt_thrift_put_i64(&to, 5, level_count);
    bt_thrift_put_i64(&to, 6, plain_size);
    bt_thrift_put_i64(&to, 7, (int64_t)(bt_pq_found_page_end(last) - first->offset));
    bool has_dictionary = !bt_pq_is_data_page(&first->header) && first < last;
    bt_thrift_put_i64(&to, 9, (int64_t)first[has_dictionary].offset);
    if (has_dictionary) bt_thrift_put_i64(&to, 11, (int64_t)first->offset);
    bt_thrift_end(&to);
    bt_thrift_end(&entry);
    return plain_size;
}

/* Counts the row group whose entry was just appended. */
static batten_status count_group(salvager *state, int64_t row_count, batten_error *err) {
    if (row_count < 0 || !bt_add(state->row_count, row_count, &state->row_count))
        return bt_corrupt(err, "the row groups claim too many rows");
    state->group_count++;
    bt_vec_append(&state->ends, &(group_end){state->entries.size, state->row_count},
                  sizeof(group_end));
    BT_TRY(bt_vec_check(&state->ends, err));
    return bt_vec_check(&state->entries, err);
}

/* Keeps `state->chunks` as a row group. */
static batten_status keep(salvager *state, int64_t row_count, batten_error *err) {
    bt_thrift_writer entry = bt_thrift_begin(&state->entries);
    int64_t plain_size = 0;
    bt_thrift_put_list(&entry, 1, BT_THRIFT_STRUCT, state->model.column_count);
    for (size_t i = 0; i < state->model.column_count; i++) {
        const bt_pq_found_chunk *chunk = &state->chunks[i];
        plain_size += put_chunk(chunk, state->model.columns[i].node, entry.out);
        state->report.kept_end = bt_pq_found_page_end(&chunk->pages[chunk->page_count - 1]);
    }
    bt_thrift_put_i64(&entry, 2, plain_size);
    bt_thrift_put_i64(&entry, 3, row_count);
    bt_thrift_end(&entry);
    return count_group(state, row_count, err);
}

static batten_status make_footer(const salvager *state, bt_buffer *out, batten_error *err) {
    bt_pqw_opening opening = {0};
    bt_vec closing = {0}, footer = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pqw_split_footer(&state->model, (batten_bytes){0}, &opening, &closing, err));
    bt_pqw_put_footer_head(&opening, state->group_count, state->row_count, &footer);
    bt_vec_append(&footer, state->entries.data, state->entries.size);
    bt_vec_append(&footer, closing.data, closing.size);
    bt_vec_append_byte(&footer, BT_THRIFT_STOP);
    status = bt_vec_to_buffer(&footer, out, err);
done:
    bt_vec_free(&opening.bytes);
    bt_vec_free(&closing);
    return status;
}

/* ---- Walking ---- */

static bt_pq_found_page *last_page(const salvager *state) {
    size_t count = BT_VEC_COUNT(&state->pages, bt_pq_found_page);
    return count > 0 ? &BT_VEC_ITEMS(&state->pages, bt_pq_found_page)[count - 1] : NULL;
}

static void end_chunk(const salvager *state) {
    if (last_page(state)) last_page(state)->ends_chunk = true;
}

/* Older versions of pyarrow follow each chunk with a copy of its ColumnChunk. */
static bool skip_chunk_entry(salvager *state) {
    if (state->rest.size == 0 || state->rest.data[0] != (2 << 4 | BT_THRIFT_I64)) return false;
    bt_thrift in = bt_thrift_over(state->rest);
    size_t size = bt_thrift_raw(&in, BT_THRIFT_STRUCT).size;
    if (in.failed) return false;
    bt_bytes_take(&state->rest, size);
    end_chunk(state);
    return true;
}

static bool take_page(salvager *state) {
    bt_pq_found_page page = {.offset = position_of(state)};
    bt_pq_page_header *header = &page.header;
    if (!bt_pq_page_header_parse(state->rest, header)) return false;
    if (!bt_pq_is_data_page(header) && header->type != BT_PQ_DICTIONARY_PAGE) return false;
    if (bt_pq_found_page_end(&page) > state->end) return false;
    page.stored = state->rest.data + header->header_size;
    bt_bytes_take(&state->rest, bt_pq_found_page_end(&page) - page.offset);
    bt_vec_append(&state->pages, &page, sizeof page);
    return true;
}

/* A file that was written whole and then resumed has its page indexes between two row groups.
 * Both kinds of index start with a list, as no page header does. */
static bool take_page_after_indexes(salvager *state) {
    batten_bytes before = state->rest;
    while (state->rest.size > 0 && state->rest.data[0] == (1 << 4 | BT_THRIFT_LIST)) {
        bt_thrift in = bt_thrift_over(state->rest);
        size_t size = bt_thrift_raw(&in, BT_THRIFT_STRUCT).size;
        if (in.failed) break;
        bt_bytes_take(&state->rest, size);
    }
    if (take_page(state)) return true;
    state->rest = before;
    return false;
}

static batten_status collect_pages(salvager *state, batten_error *err) {
    state->pages.size = 0;
    while (take_page_after_indexes(state) || skip_chunk_entry(state))
        BT_TRY(bt_check_interrupt(err));
    return bt_vec_check(&state->pages, err);
}

/* ---- Grouping ---- */

/* A row group with no rows leaves just empty dictionaries. */
static bool is_leftover(const bt_pq_page_run *run, size_t index) {
    const bt_pq_page_header *header = &run->pages[index].header;
    if (bt_pq_is_data_page(header) || header->value_count > 0) return false;
    return index + 1 == run->page_count || !bt_pq_found_page_has_indices(&run->pages[index + 1]);
}

/* Keeps what can be inferred from the first `count` pages, and reports why if that is not all. */
static batten_status infer_groups(salvager *state, size_t count, batten_error *err) {
    bt_pq_page_run run = {&state->model, BT_VEC_ITEMS(&state->pages, bt_pq_found_page), count,
                          state->rest, state->input->options.max_decoded_bytes};
    for (size_t next = 0; next < count;) {
        if (is_leftover(&run, next)) {
            next++;
            continue;
        }
        int64_t row_count;
        BT_TRY(bt_pq_infer_row_group(&run, next, state->chunks, &row_count, &state->report.reason,
                                     err));
        if (state->report.reason) break;
        BT_TRY(keep(state, row_count, err));
        for (size_t i = 0; i < state->model.column_count; i++) next += state->chunks[i].page_count;
    }
    return BATTEN_OK;
}

/* Reads the chunks that a signpost lists, which are the last of the pages, and returns how many
 * pages come before them; or SIZE_MAX if it does not match them. */
static size_t read_signpost(salvager *state, bt_thrift *in) {
    size_t unclaimed = BT_VEC_COUNT(&state->pages, bt_pq_found_page);
    for (size_t i = 0; i < state->model.column_count; i++) {
        uint64_t page_count = bt_thrift_varint(in), codec = bt_thrift_varint(in);
        if (page_count == 0 || page_count > unclaimed || codec > INT32_MAX) return SIZE_MAX;
        state->chunks[i] = (bt_pq_found_chunk){NULL, page_count, (int32_t)codec};
        unclaimed -= page_count;
    }
    for (size_t i = 0, next = unclaimed; i < state->model.column_count; i++) {
        state->chunks[i].pages = BT_VEC_ITEMS(&state->pages, bt_pq_found_page) + next;
        next += state->chunks[i].page_count;
    }
    return in->failed || bt_thrift_left(in) > 0 ? SIZE_MAX : unclaimed;
}

static batten_status follow_signpost(salvager *state, batten_bytes signpost, batten_error *err) {
    bt_thrift in = bt_thrift_over(signpost);
    uint64_t row_count = bt_thrift_varint(&in), index_size = bt_thrift_varint(&in);
    bt_thrift again = in;
    size_t before = read_signpost(state, &in);
    if (before == SIZE_MAX || row_count > INT64_MAX || (before > 0 && state->is_signposted)) {
        state->report.reason = "the next row group is damaged, or does not have the given schema";
        return BATTEN_OK;
    }
    if (before > 0) {
        /* The earlier pages are another library's row groups, to which Batten appended. */
        BT_VEC_ITEMS(&state->pages, bt_pq_found_page)[before - 1].ends_chunk = true;
        BT_TRY(infer_groups(state, before, err));
        if (state->report.reason) return BATTEN_OK;
        read_signpost(state, &again);
    }
    state->is_signposted = true;
    BT_TRY(keep(state, (int64_t)row_count, err));
    bt_bytes_take(&state->rest, BT_MIN(index_size, state->rest.size));
    state->report.kept_end = position_of(state);
    return BATTEN_OK;
}

/* Walks from where it is to `end`, or to the first thing that is not a whole row group. */
static batten_status walk(salvager *state, uint64_t end, batten_error *err) {
    state->report = (bt_parquet_salvage_report){.kept_end = position_of(state)};
    state->end = BT_MAX(end, position_of(state));
    state->rest = (batten_bytes){state->rest.data, state->end - position_of(state)};
    while (!state->report.reason) {
        BT_TRY(collect_pages(state, err));
        batten_bytes signpost;
        if (!bt_pq_signpost_take(&state->rest, BT_PQ_ROW_GROUP_SIGNPOST, &signpost)) break;
        BT_TRY(follow_signpost(state, signpost, err));
    }
    if (!state->report.reason && !state->is_signposted) {
        BT_TRY(infer_groups(state, BT_VEC_COUNT(&state->pages, bt_pq_found_page), err));
    }
    if (!state->report.reason && state->report.kept_end < state->end) {
        state->report.reason = "no whole row group follows";
    }
    return BATTEN_OK;
}

/* ---- Edits ---- */

static batten_status set_model(salvager *state, batten_bytes footer, batten_error *err) {
    bt_pq_metadata_end(&state->model);
    bt_free(state->chunks);
    state->chunks = NULL;
    BT_TRY(bt_pq_metadata_parse(footer, &state->model, err));
    state->chunks = bt_alloc_zeroed(state->model.column_count, sizeof *state->chunks);
    return state->chunks ? BATTEN_OK : bt_no_memory(err);
}

static batten_status keep_entries(salvager *state, batten_bytes entries, batten_error *err) {
    for (bt_thrift in = bt_thrift_over(entries); bt_thrift_left(&in) > 0;) {
        const uint8_t *start = in.next;
        int64_t row_count = 0;
        for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
            if (field.id == 3) {
                row_count = bt_thrift_i64(&in, field.type);
            } else {
                bt_thrift_skip(&in, field.type);
            }
        }
        if (in.failed) return bt_corrupt(err, "the record of an edit is malformed");
        bt_vec_append(&state->entries, start, (size_t)(in.next - start));
        BT_TRY(count_group(state, row_count, err));
    }
    return BATTEN_OK;
}

/* Drops the row groups that the edit did not keep. If damage has cost some of those that it did
 * keep, `*is_whole` is false, and nothing after them can be trusted to follow them. */
static batten_status replay(salvager *state, const bt_pq_found_edit *edit, bool *is_whole,
                            batten_error *err) {
    const group_end *ends = BT_VEC_ITEMS(&state->ends, group_end);
    int64_t count = BT_MIN(state->group_count, edit->signpost.kept_groups);
    while (count > 0 && ends[count - 1].row_count > edit->signpost.kept_rows) count--;
    group_end last = count > 0 ? ends[count - 1] : (group_end){0};
    state->entries.size = last.entries_size;
    state->row_count = last.row_count;
    state->group_count = count;
    state->ends.size = (size_t)count * sizeof *ends;
    if (edit->footer.size > 0) BT_TRY(set_model(state, edit->footer, err));
    *is_whole = last.row_count == edit->signpost.kept_rows;
    if (!*is_whole) return BATTEN_OK;
    state->is_signposted = true;
    state->rest = (batten_bytes){state->content.data + edit->end};
    return keep_entries(state, edit->entries, err);
}

/* Walks the commits between the edits, and replays each edit on what came before it. */
static batten_status walk_with_edits(salvager *state, const bt_pq_found_edit *edits, size_t count,
                                     batten_error *err) {
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        if (is_whole && edits[i].signpost.kept_groups > state->group_count)
            BT_TRY(walk(state, edits[i].signpost.begin_offset, err));
        BT_TRY(replay(state, &edits[i], &is_whole, err));
        if (!is_whole && !state->report.reason) state->report.reason = "no whole row group follows";
    }
    return is_whole ? walk(state, state->content.size, err) : BATTEN_OK;
}

/* The last edit that states the whole file, which makes all before it needless; else `count`. */
static size_t last_whole_edit(const bt_pq_found_edit *edits, size_t count) {
    for (size_t i = count; i-- > 0;) {
        if (edits[i].signpost.kept_groups == 0 && edits[i].footer.size > 0) return i;
    }
    return count;
}

/* ---- Setting out ---- */

static batten_status read_content(salvager *state, batten_error *err) {
    batten_file_info info;
    bt_source *source;
    BT_TRY(bt_file_info(state->input->file, &info, err));
    BT_TRY(bt_source_new(state->input->file, info.size, &source, err));
    batten_status status = bt_source_get(source, (bt_extent){0, info.size}, &state->content, err);
    bt_release(source);
    BT_TRY(status);
    state->rest = bt_buffer_bytes(&state->content);
    if (!bt_bytes_start_with(state->rest, bt_text(BT_PQ_MAGIC))) {
        return bt_corrupt(err, "it does not start as a Parquet file does");
    }
    bt_bytes_take(&state->rest, strlen(BT_PQ_MAGIC));
    return BATTEN_OK;
}

/* Finds a footer with the file's schema. `made` holds it if it had to be made. */
static batten_status find_model(salvager *state, const bt_schema_codec *codec, bt_vec *made,
                                batten_bytes *out, batten_error *err) {
    const bt_parquet_salvage_input *input = state->input;
    state->is_signposted = bt_pq_signpost_take(&state->rest, BT_PQ_SCHEMA_SIGNPOST, out);
    if (state->is_signposted) return BATTEN_OK;
    if (state->rest.size == 0 || bt_bytes_start_with(state->rest, bt_text(BT_PQ_SCHEMA_SIGNPOST))) {
        return bt_corrupt(err, "it is cut or damaged before its first row");
    }
    if (input->sibling && input->sibling->format == BATTEN_FORMAT_PARQUET) {
        *out = bt_buffer_bytes(&input->sibling->footer);
        return BATTEN_OK;
    }
    if (!input->sibling && !input->schema) {
        return bt_fail(err, BATTEN_INVALID,
                       "its schema was lost with its footer: give the schema, or a whole file "
                       "from the same writer");
    }
    BT_TRY(bt_pqw_empty_footer(input->schema ? input->schema : input->sibling->schema, codec, made,
                               err));
    *out = bt_vec_bytes(made);
    return BATTEN_OK;
}

batten_status bt_parquet_salvage(const bt_parquet_salvage_input *input,
                                 const bt_schema_codec *codec, bt_reader **out,
                                 bt_parquet_salvage_report *report, batten_error *err) {
    *out = NULL;
    salvager state = {.input = input};
    bt_vec made = {0}, found = {0};
    batten_bytes model = {0};
    bt_reader_input salvaged = {.file = input->file, .options = input->options};
    batten_status status;
    BT_TRY_OR_DONE(read_content(&state, err));
    BT_TRY_OR_DONE(bt_pq_find_edits(bt_buffer_bytes(&state.content), &found, err));
    const bt_pq_found_edit *edits = BT_VEC_ITEMS(&found, bt_pq_found_edit);
    size_t count = BT_VEC_COUNT(&found, bt_pq_found_edit), first = last_whole_edit(edits, count);
    if (first < count) {
        edits += first;
        count -= first;
    } else {
        BT_TRY_OR_DONE(find_model(&state, codec, &made, &model, err));
        BT_TRY_OR_DONE(set_model(&state, model, err));
    }
    BT_TRY_OR_DONE(walk_with_edits(&state, edits, count, err));
    BT_TRY_OR_DONE(make_footer(&state, &salvaged.footer, err));
    salvaged.data_end = state.report.kept_end;
    BT_TRY_OR_DONE(bt_parquet_open(&salvaged, codec, out, err));
    *report = state.report;
    report->misses_edit =
        bt_pq_has_trace_of_edit(bt_buffer_bytes(&state.content), report->kept_end);
done:
    bt_buffer_release(&salvaged.footer);
    bt_pq_metadata_end(&state.model);
    bt_free(state.chunks);
    bt_vec_free(&state.pages);
    bt_vec_free(&state.entries);
    bt_vec_free(&state.ends);
    bt_vec_free(&found);
    bt_vec_free(&made);
    bt_buffer_release(&state.content);
    return status;
}
