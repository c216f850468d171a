#include "writer/store/edit.h"

#include "base/interrupt.h"
#include "cast/cast.h"
#include "filter/match.h"
#include "ipc/encoder.h"
#include "writer/store/batcher.h"

/* A batch is read in windows of about this size. */
#define WINDOW_SIZE (64 * BT_MIB)

/* ---- Reading rows under another schema ---- */

typedef batten_status (*rows_taker)(void *context, const batten_array *rows, batten_error *err);

/* Reads those fields of a source that `target` has too, and brings the rows to `target`. */
typedef struct conversion {
    const bt_reader *source;
    const batten_schema *target;
    bt_row_feed *added;
    rows_taker take;
    void *context;
    bool is_identity;
    bt_vec kept_children;
    bt_projection projection;
    batten_schema *projected;
} conversion;

static batten_status begin_conversion(conversion *state, batten_error *err) {
    const batten_schema *stored = state->source->schema;
    state->is_identity = bt_schema_same_type(stored, state->target);
    if (state->is_identity) {
        state->projected = bt_retain(stored);
        return BATTEN_OK;
    }
    for (size_t i = 0, hint = 0; i < state->target->child_count; i++) {
        size_t child = bt_find_child(stored, state->target->children[i]->name, hint);
        if (child == SIZE_MAX) continue;
        bt_vec_append(&state->kept_children, &(bt_kept_child){child}, sizeof(bt_kept_child));
        hint = child + 1;
    }
    BT_TRY(bt_vec_check(&state->kept_children, err));
    state->projection = (bt_projection){BT_VEC_COUNT(&state->kept_children, bt_kept_child),
                                        BT_VEC_ITEMS(&state->kept_children, bt_kept_child)};
    return bt_project_schema(stored, &state->projection, &state->projected, err);
}

static void end_conversion(conversion *state) {
    bt_vec_free(&state->kept_children);
    bt_release(state->projected);
}

static batten_status cast_and_take(const conversion *state, const batten_array *rows,
                                   batten_error *err) {
    batten_array *cast;
    BT_TRY(bt_array_cast(rows, state->target, BT_EXACT, &cast, err));
    batten_status status = state->take(state->context, cast, err);
    bt_release(cast);
    return status;
}

/* Takes the columns of two struct arrays of one length as one. */
static batten_status take_joined(const conversion *state, const batten_array *left,
                                 const batten_array *right, batten_error *err) {
    size_t left_count = left->schema->child_count, count = left_count + right->schema->child_count;
    batten_array **columns = bt_alloc_zeroed(count, sizeof *columns);
    batten_schema **fields = bt_alloc_zeroed(count, sizeof *fields), *schema = NULL;
    batten_array *joined = NULL;
    batten_status status;
    BT_TRY_OR_DONE(columns && fields ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < count; i++) {
        const batten_array *from = i < left_count ? left : right;
        size_t child = i < left_count ? i : i - left_count;
        fields[i] = from->schema->children[child];
        BT_TRY_OR_DONE(bt_array_child(from, child, &columns[i], err));
    }
    BT_TRY_OR_DONE(bt_schema_with_children(left->schema, fields, count, &schema, err));
    BT_TRY_OR_DONE(
        bt_array_new(&(batten_array){schema, left->length, .children = columns}, &joined, err));
    status = cast_and_take(state, joined, err);
done:
    bt_release(joined);
    bt_release(schema);
    bt_free((void *)fields);
    bt_arrays_free(columns, count);
    return status;
}

static batten_status take_with_added(const conversion *state, const batten_array *rows,
                                     batten_error *err) {
    if (!state->added) return cast_and_take(state, rows, err);
    batten_status status = BATTEN_OK;
    for (int64_t start = 0; start < rows->length && status == BATTEN_OK;) {
        batten_array *added, *stored = NULL;
        BT_TRY(bt_row_feed_next(state->added, rows->length - start, &added, err));
        status = batten_array_slice(rows, start, added->length, &stored, err);
        if (status == BATTEN_OK) status = take_joined(state, stored, added, err);
        start += added->length;
        bt_release(stored);
        bt_release(added);
    }
    return status;
}

static batten_status convert_ranges(const conversion *state, const bt_vec *ranges,
                                    batten_error *err) {
    BT_TRY(bt_vec_check(ranges, err));
    BT_TRY(bt_check_interrupt(err));
    bt_read_request request = {.projection = state->is_identity ? NULL : &state->projection,
                               .schema = state->projected,
                               .ranges = BT_VEC_ITEMS(ranges, bt_row_range),
                               .range_count = BT_VEC_COUNT(ranges, bt_row_range),
                               .is_scan = true};
    if (request.range_count == 0) return BATTEN_OK;
    bt_array_list arrays = {0};
    batten_status status = state->source->ops->read(state->source, &request, &arrays, err);
    for (size_t i = 0; i < arrays.count && status == BATTEN_OK; i++)
        status = take_with_added(state, arrays.items[i], err);
    bt_array_list_free(&arrays);
    return status;
}

static void add_range(bt_vec *ranges, int64_t batch, int64_t start, int64_t end) {
    if (start < end)
        bt_vec_append(ranges, &(bt_row_range){batch, start, end - start}, sizeof(bt_row_range));
}

/* Converts the rows of one batch but for the `removed` ones, none of which end before it. */
static batten_status convert_batch(const conversion *state, int64_t batch, const bt_span *removed,
                                   size_t removed_count, batten_error *err) {
    const bt_reader *source = state->source;
    int64_t first = source->row_starts[batch], rows = bt_reader_batch_rows(source, batch);
    uint64_t size;
    BT_TRY(source->ops->estimate_size(source, batch, state->is_identity ? NULL : &state->projection,
                                      &size, err));
    int64_t step = rows / ((int64_t)(size / WINDOW_SIZE) + 1) + 1;
    bt_vec ranges = {0};
    batten_status status = BATTEN_OK;
    for (int64_t at = 0, i = 0; at < rows && status == BATTEN_OK;) {
        int64_t end = at + BT_MIN(step, rows - at);
        for (ranges.size = 0; i < (int64_t)removed_count && removed[i].start - first < end; i++) {
            add_range(&ranges, batch, at, removed[i].start - first);
            at = removed[i].start + removed[i].count - first;
        }
        add_range(&ranges, batch, at, end);
        at = BT_MAX(at, end);
        status = convert_ranges(state, &ranges, err);
    }
    bt_vec_free(&ranges);
    return status;
}

/* ---- Steps ---- */

batten_status bt_write_cast(bt_encoder *encoder, bt_sink *sink, batten_array *const *chunks,
                            size_t count, batten_error *err) {
    if (bt_schema_same_type(chunks[0]->schema, encoder->schema))
        return encoder->ops->write_batch(encoder, chunks, count, sink, err);
    bt_array_list converted = {0};
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        batten_array *chunk;
        BT_TRY_OR_DONE(bt_array_cast(chunks[i], encoder->schema, BT_EXACT, &chunk, err));
        BT_TRY_OR_DONE(bt_array_list_push(&converted, chunk, err));
    }
    status = encoder->ops->write_batch(encoder, converted.items, count, sink, err);
done:
    bt_array_list_free(&converted);
    return status;
}

static batten_status write_batch(void *context, batten_array *const *chunks, size_t count,
                                 batten_error *err) {
    const bt_editor *editor = context;
    return editor->encoder->ops->write_batch(editor->encoder, chunks, count, editor->sink, err);
}

static batten_status add_to_batcher(void *batcher, const batten_array *rows, batten_error *err) {
    return bt_batcher_add(batcher, rows, err);
}

static batten_status add_to_list(void *list, const batten_array *rows, batten_error *err) {
    return bt_array_list_push(list, bt_retain(rows), err);
}

/* Tells the encoder what to state of the next batch, which is made of these of the source. */
static void set_commits(const bt_editor *editor, bt_span batches, bool must_state) {
    const bt_lineage *lineage = editor->edit->lineage;
    int64_t commits = 0;
    for (int64_t i = batches.start; lineage && i < batches.start + batches.count; i++)
        commits += BT_VEC_ITEMS(&lineage->commits, int64_t)[i];
    editor->encoder->terms = lineage ? &lineage->terms : NULL;
    editor->encoder->commits = BT_MIN(BT_MAX(commits, lineage && must_state), INT32_MAX);
}

static batten_status rewrite(bt_editor *editor, const bt_reader *source, bt_span batches,
                             batten_error *err) {
    const bt_edit *edit = editor->edit;
    bt_batcher batcher = bt_batcher_for(editor->encoder->format, 0, true, write_batch, editor);
    conversion state = {source, editor->encoder->schema, edit->added, add_to_batcher, &batcher};
    bt_vec ranges = {0};
    set_commits(editor, batches, true);
    batten_status status;
    if (editor->encoder->ops->inherit)
        BT_TRY_OR_DONE(editor->encoder->ops->inherit(editor->encoder, source, batches, err));
    BT_TRY_OR_DONE(begin_conversion(&state, err));
    if (batches.count == 1) {
        size_t left = edit->removed_count - editor->next_removed;
        BT_TRY_OR_DONE(convert_batch(&state, batches.start,
                                     left > 0 ? edit->removed + editor->next_removed : NULL, left,
                                     err));
    } else {
        for (int64_t i = batches.start; i < batches.start + batches.count; i++)
            add_range(&ranges, i, 0, bt_reader_batch_rows(source, i));
        BT_TRY_OR_DONE(convert_ranges(&state, &ranges, err));
    }
    status = bt_batcher_flush(&batcher, err);
done:
    bt_vec_free(&ranges);
    bt_batcher_clear(&batcher);
    end_conversion(&state);
    return status;
}

static batten_status carry(bt_editor *editor, const bt_reader *source, int64_t batch,
                           bool *is_carried, batten_error *err) {
    bt_encoder *encoder = editor->encoder;
    bt_array_list chunks = {0};
    conversion state = {source, encoder->recoded, editor->edit->added, add_to_list, &chunks};
    batten_status status;
    if (encoder->recoded->child_count > 0) {
        BT_TRY_OR_DONE(begin_conversion(&state, err));
        BT_TRY_OR_DONE(convert_batch(&state, batch, NULL, 0, err));
    }
    set_commits(editor, (bt_span){batch, 1},
                source->row_starts[batch + 1] > editor->edit->states_from);
    status = encoder->ops->carry_batch(encoder, source, batch, chunks.items, chunks.count,
                                       editor->sink, is_carried, err);
    BT_ASSERT(status != BATTEN_OK || *is_carried || chunks.count == 0);
done:
    end_conversion(&state);
    bt_array_list_free(&chunks);
    return status;
}

batten_status bt_editor_step(bt_editor *editor, const bt_reader *source, batten_error *err) {
    BT_ASSERT(editor->batch < source->batch_count);
    BT_TRY(bt_check_interrupt(err));
    const bt_edit *edit = editor->edit;
    int64_t batch = editor->batch++;
    if (editor->next_merge < edit->merge_count && edit->merges[editor->next_merge].start == batch) {
        bt_span batches = edit->merges[editor->next_merge++];
        editor->batch = batch + batches.count;
        BT_TRY(bt_ipc_inherit_batch_metadata(editor->encoder, source, batches, false, err));
        return rewrite(editor, source, batches, err);
    }

    int64_t start = source->row_starts[batch], end = source->row_starts[batch + 1];
    bt_span removed = {INT64_MAX, 0};
    for (; editor->next_removed < edit->removed_count; editor->next_removed++) {
        bt_span next = edit->removed[editor->next_removed];
        if (next.start + next.count <= start) continue;
        removed = next;
        break;
    }
    if (start == end || (removed.start <= start && removed.start + removed.count >= end))
        return BATTEN_OK;
    bool is_carried = false;
    if (removed.start >= end && editor->encoder->recoded)
        BT_TRY(carry(editor, source, batch, &is_carried, err));
    if (is_carried) return BATTEN_OK;
    bt_span alone = {batch, 1};
    BT_TRY(
        bt_ipc_inherit_batch_metadata(editor->encoder, source, alone, removed.start >= end, err));
    return rewrite(editor, source, alone, err);
}

batten_status bt_edit_apply(const bt_edit *edit, const bt_reader *source, bt_encoder *encoder,
                            bt_sink *sink, batten_error *err) {
    BT_TRY(bt_reader_check_row_count(source, err));
    bt_editor editor = {edit, encoder, sink};
    while (editor.batch < source->batch_count) BT_TRY(bt_editor_step(&editor, source, err));
    return BATTEN_OK;
}

/* ---- Finding rows ---- */

typedef struct search {
    bt_predicate predicate;
    int64_t next_row;
    bt_vec *found;
} search;

static batten_status note_passing(void *context, const batten_array *rows, batten_error *err) {
    search *state = context;
    uint8_t *passes = bt_alloc((size_t)rows->length);
    if (!passes) return bt_no_memory(err);
    batten_status status = bt_predicate_match(&state->predicate, rows, passes, err);
    for (int64_t i = 0; i < rows->length && status == BATTEN_OK; i++, state->next_row++) {
        if (!passes[i]) continue;
        size_t count = BT_VEC_COUNT(state->found, bt_span);
        bt_span *last = count > 0 ? &BT_VEC_ITEMS(state->found, bt_span)[count - 1] : NULL;
        if (last && last->start + last->count == state->next_row) {
            last->count++;
        } else {
            bt_vec_append(state->found, &(bt_span){state->next_row, 1}, sizeof(bt_span));
            status = bt_vec_check(state->found, err);
        }
    }
    bt_free(passes);
    return status;
}

/* The top-level fields of `schema` that the predicate tests. */
static batten_status tested_fields(const bt_predicate *predicate, const batten_schema *schema,
                                   batten_schema **out, batten_error *err) {
    batten_schema **fields = bt_alloc_zeroed(schema->child_count, sizeof *fields);
    if (!fields) return bt_no_memory(err);
    for (size_t i = 0; i < predicate->count; i++) {
        size_t child = bt_find_child(schema, predicate->tests[i].field.names[0], 0);
        fields[child] = schema->children[child];
    }
    size_t count = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        if (fields[i]) fields[count++] = fields[i];
    }
    batten_status status = bt_schema_with_children(schema, fields, count, out, err);
    bt_free((void *)fields);
    return status;
}

batten_status bt_find_passing_rows(const bt_reader *reader, const batten_schema *schema,
                                   const batten_filter *filter, bt_vec *out, batten_error *err) {
    search found = {.found = out};
    batten_schema *tested = NULL;
    conversion state = {reader, .take = note_passing, .context = &found};
    batten_status status;
    BT_TRY_OR_DONE(bt_reader_check_row_count(reader, err));
    BT_TRY_OR_DONE(bt_predicate_bind(filter, schema, &found.predicate, err));
    BT_TRY_OR_DONE(tested_fields(&found.predicate, schema, &tested, err));
    state.target = tested;
    BT_TRY_OR_DONE(begin_conversion(&state, err));
    for (int64_t batch = 0; batch < reader->batch_count; batch++)
        BT_TRY_OR_DONE(convert_batch(&state, batch, NULL, 0, err));
done:
    end_conversion(&state);
    bt_release(tested);
    bt_predicate_free(&found.predicate);
    return status;
}
