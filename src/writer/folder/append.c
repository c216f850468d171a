#include "writer/folder/append.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "cast/widen.h"
#include "dataset/names.h"
#include "format_api/fault.h"
#include "writer/store/metadata.h"
#include "writer/store/store.h"
#include "writer/store/stored_values.h"

static const batten_bytes no_partition = {(const uint8_t *)"", 0};

/* Writes the open part again under a wider schema, so that a commit is still one part. */
static batten_status widen_part(bt_part_writer *parts, const batten_schema *schema,
                                batten_error *err) {
    BT_TRY(bt_draft_finish(&parts->draft, err));
    bt_file *narrow = bt_retain(parts->draft.file);
    bt_part_writer_discard(parts);
    bt_batcher batcher = bt_part_writer_batcher(parts);
    batten_status status = bt_part_writer_open(parts, no_partition, NULL, schema, err);
    if (status == BATTEN_OK)
        status = bt_draft_copy(&parts->draft, narrow, INT64_MAX, &batcher, err);
    if (status == BATTEN_OK) status = bt_batcher_flush(&batcher, err);
    bt_batcher_clear(&batcher);
    bt_release(narrow);
    return status;
}

static batten_status write_unpartitioned(bt_part_writer *parts, const batten_schema *schema,
                                         batten_array *const *chunks, size_t count,
                                         batten_error *err) {
    const bt_encoder *encoder = parts->draft.encoder;
    if (encoder && !bt_same_type_and_metadata(schema, encoder->schema))
        BT_TRY(widen_part(parts, schema, err));
    if (count == 0) return BATTEN_OK;
    if (!encoder) BT_TRY(bt_part_writer_open(parts, no_partition, NULL, schema, err));
    return bt_part_writer_write(parts, chunks, count, err);
}

static batten_status write_partition(void *context, const char *folder, const batten_schema *schema,
                                     const bt_array_list *rows, batten_error *err) {
    bt_part_writer *parts = context;
    bt_batcher batcher = bt_part_writer_batcher(parts);
    BT_TRY(bt_part_writer_open(parts, bt_text(folder), NULL, schema, err));
    BT_TRY(bt_partitioner_feed(rows, schema, &batcher, err));
    return bt_part_writer_finish(parts, 1, "", err);
}

/* New columns come last, so a column keeps its place as the schema widens. */
static batten_status note_values(bt_folder_append *append, batten_array *const *chunks,
                                 size_t count, batten_error *err) {
    size_t columns = append->schema->child_count;
    if (columns > append->has_values.size)
        bt_vec_append_zeros(&append->has_values, columns - append->has_values.size);
    BT_TRY(bt_vec_check(&append->has_values, err));
    for (size_t i = 0; i < count; i++) {
        BT_TRY(bt_census_add(&append->census, chunks[i], err));
        for (size_t column = 0; column < columns; column++) {
            const batten_array *values = chunks[i]->children[column];
            append->has_values.data[column] |= values->null_count < values->length;
        }
    }
    return BATTEN_OK;
}

batten_status bt_folder_append_write(bt_folder_append *append, const batten_schema *schema,
                                     batten_array *const *chunks, size_t count, batten_error *err) {
    const batten_schema *partition_by = append->parts.settings->partition_by;
    batten_schema *before = append->schema;
    append->schema = bt_retain(schema);
    bt_release(before);
    BT_TRY(note_values(append, chunks, count, err));
    if (!partition_by) return write_unpartitioned(&append->parts, schema, chunks, count, err);
    if (!append->partitioner.write)
        append->partitioner = (bt_partitioner){partition_by, write_partition, &append->parts};
    return bt_partitioner_add(&append->partitioner, schema, chunks, count, err);
}

static int by_partition(const void *a, const void *b) {
    const bt_staged_part *left = a, *right = b;
    if (strcmp(left->partition, right->partition) != 0)
        return bt_natural_order(left->partition, right->partition);
    return (left->serial > right->serial) - (left->serial < right->serial);
}

static batten_status finish_parts(bt_folder_append *append, batten_error *err) {
    bt_part_writer *parts = &append->parts;
    if (!parts->settings->partition_by) {
        /* With no rows, an empty part still shows other libraries the schema. */
        if (!parts->draft.encoder)
            BT_TRY(bt_part_writer_open(parts, no_partition, NULL, append->schema, err));
        return bt_part_writer_finish(parts, 1, "", err);
    }
    BT_TRY(bt_partitioner_flush(&append->partitioner, err));
    size_t count = bt_stage_count(&parts->stage);
    if (count > 1) qsort(parts->stage.parts.data, count, sizeof(bt_staged_part), by_partition);
    return BATTEN_OK;
}

/* Whether every possible value of `narrow` fits `wider`. That is not so for integers and floats,
 * where each stored value must be checked. */
static bool always_fits(const batten_schema *narrow, const batten_schema *wider) {
    if (narrow->type == BATTEN_TYPE_NULL || bt_schema_same_type(narrow, wider)) return true;
    if (narrow->type != wider->type || narrow->child_count == 0 ||
        narrow->child_count > wider->child_count) {
        return narrow->type == wider->type && narrow->type == BATTEN_TYPE_STRUCT &&
               narrow->child_count == 0;
    }
    for (size_t i = 0; i < narrow->child_count; i++) {
        size_t match = narrow->type == BATTEN_TYPE_STRUCT
                           ? bt_find_child(wider, narrow->children[i]->name, i)
                           : i;
        if (match == SIZE_MAX || !always_fits(narrow->children[i], wider->children[match]))
            return false;
    }
    return true;
}

static batten_status try_casting(void *schema, const batten_array *rows, bool ends_batch,
                                 batten_error *err) {
    (void)ends_batch;
    batten_array *converted;
    BT_TRY(bt_array_cast(rows, schema, BT_EXACT, &converted, err));
    bt_release(converted);
    return BATTEN_OK;
}

/* Takes `file` over. */
static batten_status check_file_fits(const bt_settings *settings, bt_file *file,
                                     batten_schema *schema, batten_error *err) {
    bt_snapshot *snapshot;
    batten_status status = bt_snapshot_open(file, &settings->reading, &snapshot, err);
    bt_release(file);
    BT_TRY(status);
    const bt_reader *reader = snapshot->reader;
    if (!always_fits(reader->schema, schema))
        status = bt_reader_visit(reader, bt_reader_rows(reader), try_casting, schema, err);
    bt_release(snapshot);
    return status;
}

/* One commit's way through the turns that it takes. */
typedef struct committing {
    bt_folder_append *append;
    bt_append_basis basis;
    batten_bytes key;
    bt_append_outcome *outcome;
    /* Invariant F5 may take decoding to check, which is done between turns. */
    batten_schema *candidate; /* The folder's schema with this commit, as last worked out. */
    bool is_checked;          /* The staged parts fit it, and so do those up to this version: */
    int64_t checked_version;
    /* Which of the folder's fields have values. That too is found out between turns. */
    bt_census census;
    batten_schema *census_schema; /* The folder's schema when the census was taken, or NULL. */
    enum {
        NEEDS_NOTHING,
        NEEDS_CHECK,
        NEEDS_DROP,
        NEEDS_CENSUS
    } need; /* Why the last turn was given up. */
} committing;

/* A writer fills the columns that it knows with nulls. One that another writer has dropped, or
 * left out of a whole write, must not come back that way. */
static bool is_left_over(const committing *state, size_t column) {
    const bt_manifest *manifest = state->append->parts.folder->manifest;
    const char *name = state->append->schema->children[column]->name;
    const batten_schema *basis = state->basis.schema;
    if (!basis || !manifest->schema || state->append->has_values.data[column]) return false;
    /* A declared schema keeps the column for good. Others follow the folder's after a commit. */
    bool is_filler =
        state->append->parts.settings->declared || (manifest->last.edit > state->basis.version &&
                                                    bt_find_child(basis, name, column) != SIZE_MAX);
    return is_filler && bt_find_child(manifest->schema, name, column) == SIZE_MAX;
}

static bool has_left_overs(const committing *state) {
    for (size_t i = 0; i < state->append->schema->child_count; i++) {
        if (is_left_over(state, i)) return true;
    }
    return false;
}

static batten_status restage_part(bt_part_writer *writer, const bt_staged_part *staged,
                                  const batten_schema *schema, batten_error *err) {
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_staged_part_open(staged, writer->settings->filesystem, &file, err));
    const char *bounds = staged->description.bounds;
    batten_status status;
    BT_TRY_OR_DONE(bt_snapshot_open(file, &writer->settings->reading, &snapshot, err));
    BT_TRY_OR_DONE(bt_part_writer_open_edited(writer, bt_text(staged->partition), NULL,
                                              snapshot->reader, schema, &(bt_edit){0}, err));
    status = bt_part_writer_finish(writer, 1, bounds ? bounds : "", err);
done:
    bt_release(snapshot);
    bt_release(file);
    return status;
}

static batten_status drop_left_overs(committing *state, batten_error *err) {
    bt_folder_append *append = state->append;
    bt_part_writer again = {append->parts.settings, append->parts.folder};
    bt_vec fields = {0};
    size_t count = 0;
    for (size_t i = 0; i < append->schema->child_count; i++) {
        if (is_left_over(state, i)) continue;
        bt_vec_append(&fields, (const void *)&append->schema->children[i], sizeof(batten_schema *));
        append->has_values.data[count++] = append->has_values.data[i];
    }
    batten_schema *schema = NULL, *stored = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&fields, err));
    BT_TRY_OR_DONE(bt_schema_with_children(append->schema, BT_VEC_ITEMS(&fields, batten_schema *),
                                           count, &schema, err));
    BT_TRY_OR_DONE(bt_schema_of_parts(schema, again.settings->partition_by, &stored, err));
    for (size_t i = 0; i < bt_stage_count(&append->parts.stage); i++)
        BT_TRY_OR_DONE(restage_part(&again, bt_stage_part(&append->parts.stage, i), stored, err));
    bt_part_writer_discard(&append->parts);
    append->parts.stage = again.stage;
    again.stage = (bt_stage){0};
    bt_release(append->schema);
    append->schema = bt_retain(schema);
done:
    bt_part_writer_discard(&again);
    bt_release(stored);
    bt_release(schema);
    bt_vec_free(&fields);
    return status;
}

static batten_status check_fit(committing *state, batten_error *err) {
    const bt_part_writer *parts = &state->append->parts;
    const bt_settings *settings = parts->settings;
    const bt_manifest *manifest = parts->folder->manifest;
    batten_schema *stored;
    BT_TRY(bt_schema_of_parts(state->candidate, settings->partition_by, &stored, err));
    batten_status status = BATTEN_OK;
    bt_file *file;
    for (size_t i = 0; !state->is_checked && i < bt_stage_count(&parts->stage); i++) {
        const bt_staged_part *staged = bt_stage_part(&parts->stage, i);
        if (always_fits(staged->schema, stored)) continue;
        BT_TRY_OR_DONE(bt_staged_part_open(staged, settings->filesystem, &file, err));
        BT_TRY_OR_DONE(check_file_fits(settings, file, stored, err));
    }
    bool may_misfit = manifest->schema && !always_fits(manifest->schema, state->candidate);
    for (size_t i = 0; may_misfit && i < manifest->segment_count; i++) {
        const bt_segment *segment = &manifest->segments[i];
        if (segment->part_row > 0 || segment->part->version <= state->checked_version) continue;
        BT_TRY_OR_DONE(bt_folder_open_part(parts->folder, segment->part, &file, err));
        BT_TRY_OR_DONE(check_file_fits(settings, file, stored, err));
    }
    state->is_checked = true;
    state->checked_version = manifest->version;
done:
    bt_release(stored);
    return status;
}

/* Takes `schema` as the candidate, and says whether every part is known to fit it. */
static bool is_known_to_fit(committing *state, const batten_schema *current,
                            const batten_schema *schema) {
    const bt_part_writer *parts = &state->append->parts;
    if (!state->candidate || !bt_schema_same_type(state->candidate, schema)) {
        bt_release(state->candidate);
        state->candidate = bt_retain(schema);
        state->is_checked = false;
        state->checked_version = -1;
    }
    for (size_t i = 0; !state->is_checked && i < bt_stage_count(&parts->stage); i++) {
        if (!always_fits(bt_stage_part(&parts->stage, i)->schema, schema)) return false;
    }
    return !current || always_fits(current, schema) ||
           (state->is_checked && parts->folder->manifest->last.content <= state->checked_version);
}

static batten_status widen_for_commit(committing *state, const batten_schema *current,
                                      bt_value_search search, void *context, batten_schema **out,
                                      batten_error *err) {
    state->census.search = search;
    state->census.context = context;
    bt_typed_data drafted = {state->append->schema, &state->append->census};
    return bt_field_widen((bt_typed_data){current, &state->census}, drafted, NULL, out, err);
}

/* No part may be read during a turn, so this bt_value_search gives the turn up. */
static batten_status ask_for_census(void *context, const bt_path *path, bool *found,
                                    batten_error *err) {
    (void)path;
    *found = false;
    ((committing *)context)->need = NEEDS_CENSUS;
    return bt_fail(err, BATTEN_STALE, "it is not known yet which fields have values");
}

/* Widens once for the questions that it asks, whose answers the next turn then finds in the census.
 */
static batten_status take_census(committing *state, batten_error *err) {
    const bt_part_writer *parts = &state->append->parts;
    const batten_schema *current = parts->folder->manifest->schema;
    bt_stored_values stored = {parts->settings};
    batten_schema *wider = NULL;
    batten_status status =
        widen_for_commit(state, current, bt_stored_values_search, &stored, &wider, err);
    bt_release(wider);
    bt_stored_values_close(&stored);
    bt_release(state->census_schema);
    state->census_schema = status == BATTEN_OK ? bt_retain(current) : NULL;
    return status;
}

/* `wider`, with metadata that is true of the folder's rows and of the commit's. */
static batten_status join_metadata(const committing *state, const batten_schema *current,
                                   const batten_schema *wider, batten_schema **out,
                                   batten_error *err) {
    const batten_schema *drafted = state->append->schema, *basis = state->basis.schema;
    const bt_part_writer *parts = &state->append->parts;
    /* A field that the writer took for vacant, and so retyped, may have got values since. */
    bool has_right_types = parts->folder->manifest->last.rows <= state->basis.version ||
                           bt_schema_same_type(drafted, wider);
    if (has_right_types && basis && !state->basis.is_ahead_of_writer &&
        bt_same_type_and_metadata(basis, current)) {
        *out = bt_retain(drafted); /* The writer made it from `current`, and has seen the values. */
        return BATTEN_OK;
    }
    bt_addition commit = {drafted, .rows_before = parts->folder->manifest->rows};
    batten_schema *revised;
    BT_TRY(bt_foreign_metadata_revise(current, wider, &revised, err));
    batten_status status = bt_describe_with(parts->settings, revised, commit, out, err);
    bt_release(revised);
    return status;
}

/* The folder's schema once the commit joins it. Another writer may have widened it meanwhile. */
static batten_status join_schemas(committing *state, const batten_schema *current,
                                  batten_schema **out, batten_error *err) {
    const bt_settings *settings = state->append->parts.settings;
    const batten_schema *drafted = state->append->schema;
    if (!current || bt_same_type_and_metadata(current, drafted)) {
        *out = bt_retain(current ? current : drafted);
        return BATTEN_OK;
    }
    batten_schema *wider;
    bool has_census = state->census_schema && bt_schema_same_type(state->census_schema, current);
    BT_TRY(
        widen_for_commit(state, current, has_census ? NULL : ask_for_census, state, &wider, err));
    batten_status status = BATTEN_OK;
    if (settings->declared && wider != current) {
        status = bt_fail(err, BATTEN_SCHEMA,
                         "another writer gave it a schema other than the declared one");
    } else if (settings->partition_by) {
        status = bt_check_keys_keep_types(settings->partition_by, current, wider, err);
        if (status == BATTEN_OK)
            status = bt_check_keys_keep_types(settings->partition_by, drafted, wider, err);
    }
    if (status == BATTEN_OK) status = join_metadata(state, current, wider, out, err);
    bt_release(wider);
    return status;
}

/* Since this writer opened the folder, another may have given it a format or partitions. */
static batten_status check_layout(bt_settings *settings, const bt_manifest *manifest,
                                  batten_error *err) {
    if (!manifest->schema) return BATTEN_OK;
    BT_TRY(bt_check_same_keys(manifest->partition_by, settings->partition_by, err));
    if (manifest->part_count == 0) return BATTEN_OK;
    return bt_settings_adopt_format(settings, manifest->format, err);
}

static batten_status prepare_write(const bt_settings *settings, const bt_folder *folder,
                                   bt_stage *stage, bt_commit *commit, batten_error *err) {
    const bt_manifest *manifest = folder->manifest;
    if (settings->no_overwrite && manifest->schema) return bt_store_exists(err);
    if (settings->has_if_version)
        BT_TRY(bt_folder_check_version(folder, settings->if_version, err));
    commit->kind = BT_COMMIT_WRITE;
    commit->keep = 0;
    commit->drop = manifest->segment_count;
    if (commit->drop > 0 && !settings->partition_by) {
        bt_staged_part *staged = bt_stage_part(stage, 0);
        bt_release(staged->predecessor);
        staged->predecessor = bt_retain(manifest->segments[0].part);
    }
    return BATTEN_OK;
}

static int64_t staged_rows(const bt_stage *stage) {
    int64_t rows = 0;
    for (size_t i = 0; i < bt_stage_count(stage); i++)
        rows += bt_stage_part(stage, i)->description.rows;
    return rows;
}

static batten_status prepare(void *context, bt_commit *commit, bool *is_wanted, batten_error *err) {
    committing *state = context;
    bt_part_writer *parts = &state->append->parts;
    bt_settings *settings = parts->settings;
    const bt_manifest *manifest = parts->folder->manifest;
    const batten_schema *current = settings->purpose == BT_WRITE_WHOLE ? NULL : manifest->schema;
    bool has_rows = staged_rows(&parts->stage) > 0, is_repeat = false;
    if (state->key.data) BT_TRY(bt_keys_contain(&parts->folder->keys, state->key, &is_repeat, err));
    *state->outcome = (bt_append_outcome){0};
    state->need = NEEDS_NOTHING;
    /* A commit of no rows is only there to give a new folder its schema. */
    *is_wanted = !is_repeat && (has_rows || !current);
    if (!*is_wanted) return BATTEN_OK;
    BT_TRY(settings->purpose == BT_WRITE_WHOLE
               ? prepare_write(settings, parts->folder, &parts->stage, commit, err)
               : check_layout(settings, manifest, err));
    if (has_left_overs(state)) {
        state->need = NEEDS_DROP;
        *is_wanted = false;
        return BATTEN_OK;
    }
    batten_schema *joined;
    batten_status status = join_schemas(state, current, &joined, err);
    if (state->need == NEEDS_CENSUS) {
        *is_wanted = false;
        return BATTEN_OK;
    }
    BT_TRY(status);
    *is_wanted = is_known_to_fit(state, current, joined);
    if (!*is_wanted) state->need = NEEDS_CHECK;
    if (joined != current) {
        commit->schema = bt_retain(joined);
        commit->partition_by = bt_retain(settings->partition_by);
    }
    if (has_rows) commit->key = state->key;
    bool widens = current && manifest->part_count > 0 && !bt_schema_same_type(current, joined);
    /* Other libraries would take their schema from the empty part, so the wider one replaces it. */
    bool replaces_empty_part = widens && manifest->rows == 0 && !manifest->partition_by;
    if (replaces_empty_part) {
        commit->keep = 0;
        commit->drop = manifest->segment_count;
    }
    *state->outcome = (bt_append_outcome){has_rows, widens && !replaces_empty_part};
    bt_release(joined);
    return BATTEN_OK;
}

batten_status bt_folder_append_commit(bt_folder_append *append, bt_append_basis basis,
                                      batten_bytes key, bt_append_outcome *out, batten_error *err) {
    bt_part_writer *parts = &append->parts;
    *out = (bt_append_outcome){0};
    bool has_rows = parts->draft.encoder || append->partitioner.rows > 0;
    if (!append->schema || (!has_rows && basis.schema)) return BATTEN_OK;
    BT_TRY(finish_parts(append, err));
    committing state = {append, basis, key, out};
    batten_status status;
    for (;;) {
        BT_TRY_OR_DONE(bt_folder_commit(parts->folder, &parts->stage, prepare, &state, err));
        if (state.need == NEEDS_NOTHING) break;
        switch (state.need) {
        case NEEDS_DROP: status = drop_left_overs(&state, err); break;
        case NEEDS_CENSUS: status = take_census(&state, err); break;
        default: status = check_fit(&state, err);
        }
        /* If a part was merged meanwhile, the next turn shows where its rows went. */
        if (status != BATTEN_OK && status != BATTEN_STALE) break;
        BT_TRY_OR_DONE(bt_check_interrupt(err));
    }
done:
    bt_release(state.candidate);
    bt_release(state.census_schema);
    bt_census_free(&state.census);
    return status;
}

void bt_folder_append_discard(bt_folder_append *append) {
    bt_part_writer_discard(&append->parts);
    bt_folder_append_free(append);
}

void bt_folder_append_free(bt_folder_append *append) {
    bt_part_writer_free(&append->parts);
    bt_partitioner_free(&append->partitioner);
    bt_vec_free(&append->has_values);
    bt_census_free(&append->census);
    bt_release(append->schema);
    append->schema = NULL;
}
