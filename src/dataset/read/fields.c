#include "dataset/read/fields.h"

#include "cast/widen.h"
#include "dataset/partition.h"
#include "dataset/read/collect.h"
#include "dataset/sources.h"
#include "filter/dotted_name.h"
#include "metadata/foreign.h"

/* A projection that is being made. Every projection in this file is the first member of one. */
typedef struct growing {
    bt_projection projection;
    bt_kept_child **by_child; /* NULL if it keeps so few children that a scan finds one. */
} growing;

/* A projection of `schema`, with room for `capacity` children. */
static bt_projection *new_projection(bt_arena *arena, const batten_schema *schema,
                                     size_t capacity) {
    enum { MOST_SCANNED = 32 };
    growing *made = bt_arena_alloc(arena, 1, sizeof *made);
    if (!made) return NULL;
    made->projection.children = bt_arena_alloc(arena, capacity, sizeof(bt_kept_child));
    if (capacity > MOST_SCANNED) {
        made->by_child = bt_arena_alloc(arena, schema->child_count, sizeof(bt_kept_child *));
        if (!made->by_child) return NULL;
    }
    return made->projection.children ? &made->projection : NULL;
}

static bt_kept_child *keep_child(bt_projection *projection, size_t child) {
    bt_kept_child *kept = (bt_kept_child *)&projection->children[projection->count++];
    kept->child = child;
    bt_kept_child **by_child = ((growing *)projection)->by_child;
    if (by_child) by_child[child] = kept;
    return kept;
}

/* NULL if the child is not kept yet. */
static bt_kept_child *find_kept(const bt_projection *projection, size_t child) {
    bt_kept_child **by_child = ((const growing *)projection)->by_child;
    if (by_child) return by_child[child];
    for (size_t i = 0; i < projection->count; i++) {
        if (projection->children[i].child == child)
            return (bt_kept_child *)&projection->children[i];
    }
    return NULL;
}

/* Adds the rest of a path to a projection of `schema`. None has more than `most` children. */
static batten_status add_path(bt_projection *projection, const batten_schema *schema,
                              batten_field_path path, size_t most, bt_arena *arena,
                              batten_error *err) {
    size_t child = 0;
    if (schema->type == BATTEN_TYPE_STRUCT) {
        BT_TRY(batten_schema_find(schema, path.names[0], &child, err));
        path = (batten_field_path){path.names + 1, path.depth - 1};
    } else if (!bt_is_list(schema->type)) {
        return bt_fail(err, BATTEN_NOT_FOUND, "'%s' is of type %s, which has no field '%s'",
                       schema->name, bt_types[schema->type].name, path.names[0]);
    }
    const batten_schema *field = schema->children[child];
    bt_kept_child *kept = find_kept(projection, child);
    bool is_whole = kept && !kept->within;
    if (!kept) kept = keep_child(projection, child);
    if (path.depth == 0) {
        kept->within = NULL;
        return BATTEN_OK;
    }
    /* Below a field that is kept whole, the path is only checked. */
    bt_projection *within = (bt_projection *)kept->within;
    if (!within) within = new_projection(arena, field, BT_MIN(most, field->child_count));
    if (!within) return bt_no_memory(err);
    if (!is_whole) kept->within = within;
    return add_path(within, field, path, most, arena, err);
}

batten_status bt_fields_at(const batten_schema *schema, const batten_field_path *paths,
                           size_t count, bt_fields *out, batten_error *err) {
    *out = (bt_fields){0};
    bt_projection *projection =
        new_projection(&out->arena, schema, BT_MIN(count, schema->child_count));
    batten_status status = projection ? BATTEN_OK : bt_no_memory(err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        status = paths[i].depth > 0
                     ? add_path(projection, schema, paths[i], count, &out->arena, err)
                     : bt_fail(err, BATTEN_INVALID, "a column's path has no names");
    }
    out->projection = projection;
    batten_schema *projected = NULL;
    if (status == BATTEN_OK) status = bt_project_schema(schema, projection, &projected, err);
    if (status == BATTEN_OK)
        status = bt_foreign_metadata_select(schema, projected, &out->schema, err);
    batten_schema_release(projected);
    if (status != BATTEN_OK) bt_fields_free(out);
    return status;
}

batten_status bt_fields_select(const batten_schema *schema, const batten_field_path *columns,
                               size_t count, bt_fields *out, batten_error *err) {
    *out = (bt_fields){0};
    if (!columns) {
        out->schema = batten_schema_retain(schema);
        return BATTEN_OK;
    }
    bt_arena arena = {0};
    bt_vec paths = {0};
    batten_status status = bt_expand_columns(schema, columns, count, &arena, &paths, err);
    if (status == BATTEN_OK) {
        status = bt_fields_at(schema, BT_VEC_ITEMS(&paths, batten_field_path),
                              BT_VEC_COUNT(&paths, batten_field_path), out, err);
    }
    bt_vec_free(&paths);
    bt_arena_free(&arena);
    return status;
}

void bt_fields_free(bt_fields *fields) {
    batten_schema_release(fields->schema);
    bt_arena_free(&fields->arena);
    *fields = (bt_fields){0};
}

typedef struct matching {
    bt_arena *arena;
    /* Whether to read one field of a struct that has none of those wanted: only its fields can tell
     * where the struct itself is null. */
    bool wants_stand_ins;
    bool has_stand_in;
    bool failed;
} matching;

/* The projection of `stored` that keeps those of `wanted`'s fields that it has. */
static const bt_projection *match(matching *state, const batten_schema *wanted,
                                  const batten_schema *stored, bool is_root) {
    bool are_structs = wanted->type == BATTEN_TYPE_STRUCT && stored->type == BATTEN_TYPE_STRUCT;
    bool are_lists = bt_is_list(wanted->type) && bt_is_list(stored->type);
    if ((!are_structs && !are_lists) || bt_schema_same_type(wanted, stored)) return NULL;
    bt_projection *projection = new_projection(state->arena, stored, wanted->child_count + 1);
    state->failed |= !projection;
    for (size_t i = 0, hint = 0; projection && i < wanted->child_count; i++) {
        const batten_schema *field = wanted->children[i];
        size_t child = are_lists ? 0 : bt_find_child(stored, field->name, hint);
        if (child == SIZE_MAX || find_kept(projection, child)) continue;
        keep_child(projection, child)->within = match(state, field, stored->children[child], false);
        hint = BT_MAX(hint, child + 1);
    }
    if (projection && projection->count == 0 && !is_root && state->wants_stand_ins) {
        state->has_stand_in = true;
        if (stored->child_count == 0) return NULL;
        keep_child(projection, 0);
    }
    return projection;
}

/* Selects from `stored` what it has of `wanted`. The caller frees `*out`, on failure too. */
static batten_status select_like(const batten_schema *stored, const batten_schema *wanted,
                                 matching state, bt_fields *out, bool *has_stand_in,
                                 batten_error *err) {
    state.arena = &out->arena;
    out->projection = match(&state, wanted, stored, true);
    if (state.failed) return bt_no_memory(err);
    *has_stand_in = state.has_stand_in;
    return bt_project_schema(stored, out->projection, &out->schema, err);
}

/* Replaces `*rows` with an array that has the wanted columns that come from the file's path. */
static batten_status add_partitions(bt_location location, const batten_schema *wanted,
                                    batten_array **rows, batten_error *err) {
    const batten_array *stored = *rows;
    bt_array_list columns = {0};
    batten_schema *schema = NULL;
    batten_schema **fields =
        bt_alloc_zeroed(stored->schema->child_count + wanted->child_count, sizeof *fields);
    batten_status status;
    BT_TRY_OR_DONE(fields ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < wanted->child_count; i++) {
        batten_array *value = NULL, *column = NULL;
        size_t child = bt_find_child(stored->schema, wanted->children[i]->name, columns.count);
        if (child != SIZE_MAX) {
            BT_TRY_OR_DONE(bt_array_child(stored, child, &column, err));
        } else {
            BT_TRY_OR_DONE(bt_partition_value(location, wanted->children[i], &value, err));
            if (!value) continue;
            status = bt_array_repeat(value, stored->length, &column, err);
            batten_array_release(value);
            BT_TRY_OR_DONE(status);
        }
        fields[columns.count] =
            child != SIZE_MAX ? stored->schema->children[child] : wanted->children[i];
        BT_TRY_OR_DONE(bt_array_list_push(&columns, column, err));
    }
    BT_TRY_OR_DONE(bt_schema_with_children(wanted, fields, columns.count, &schema, err));
    batten_array plan = {.schema = schema, .length = stored->length, .children = columns.items};
    batten_array *joined = NULL;
    BT_TRY_OR_DONE(bt_array_new(&plan, &joined, err));
    batten_array_release(stored);
    *rows = joined;
done:
    batten_schema_release(schema);
    bt_free(fields);
    bt_array_list_free(&columns);
    return status;
}

/* Replaces `*rows` with the same under `wanted`. `kept`, unless NULL, drops the stand-ins. */
static batten_status cast(bt_location location, const batten_schema *wanted, const bt_fields *kept,
                          batten_array **rows, batten_error *err) {
    batten_array *next = NULL;
    if (kept) {
        BT_TRY(bt_project_array(*rows, kept->projection, kept->schema, &next, err));
        batten_array_release(*rows);
        *rows = next;
    }
    if (location.keys_from != BT_NO_KEYS && (*rows)->schema->child_count < wanted->child_count) {
        BT_TRY(add_partitions(location, wanted, rows, err));
    }
    BT_TRY(bt_array_cast(*rows, wanted, BT_EXACT, &next, err));
    batten_array_release(*rows);
    *rows = next;
    return BATTEN_OK;
}

static batten_status read_stored(const bt_reader *reader, const bt_read_request *request,
                                 bt_array_list *out, batten_error *err) {
    if (!request->projection || request->projection->count > 0) {
        return reader->ops->read(reader, request, out, err);
    }
    batten_array plan = {.schema = request->schema}, *rows = NULL;
    for (size_t i = 0; i < request->range_count; i++)
        plan.length += (int64_t)bt_wanted_row_count(&request->ranges[i]);
    BT_TRY(bt_array_new(&plan, &rows, err));
    return bt_array_list_push(out, rows, err);
}

static batten_status read_unlike(const bt_opened *file, bt_read_request request, bt_array_list *out,
                                 batten_error *err) {
    const batten_schema *wanted = request.schema;
    bt_fields stored = {0}, kept = {0};
    bool has_stand_in, unused;
    batten_status status;
    BT_TRY_OR_DONE(select_like(file->reader->schema, wanted, (matching){.wants_stand_ins = true},
                               &stored, &has_stand_in, err));
    if (has_stand_in) {
        BT_TRY_OR_DONE(select_like(stored.schema, wanted, (matching){0}, &kept, &unused, err));
    }
    bool fits = bt_schema_same_type(stored.schema, wanted);
    request.projection = stored.projection;
    request.schema = fits ? wanted : stored.schema;
    size_t first = out->count;
    BT_TRY_OR_DONE(read_stored(file->reader, &request, out, err));
    for (size_t i = first; i < out->count && !fits; i++) {
        BT_TRY_OR_DONE(cast(bt_opened_location(file), wanted, has_stand_in ? &kept : NULL,
                            &out->items[i], err));
    }
done:
    bt_fields_free(&kept);
    bt_fields_free(&stored);
    return status;
}

/* SIZE_MAX if the fields do not include the source column. */
static size_t find_source_column(const bt_opened *file, const bt_fields *fields) {
    return file->dataset ? bt_find_source_column(file->dataset, fields->schema) : SIZE_MAX;
}

/* Appends the spans of the dataset's rows that a range of the file stands for. */
static void add_dataset_rows(const bt_opened *file, const bt_row_range *range, bt_vec *spans) {
    int64_t start = file->reader->row_starts[range->batch] + range->start;
    if (!range->chosen) bt_spans_append(spans, (bt_span){start + file->shift, range->count});
    for (size_t i = 0; range->chosen && i < range->chosen_count; i++)
        bt_spans_append(spans, (bt_span){range->chosen[i] + file->shift, 1});
}

/* Replaces `*rows` with the same, but with those of `values` from `start` on as one column. */
static batten_status replace_column(batten_array **rows, size_t column, const batten_array *values,
                                    int64_t start, batten_error *err) {
    const batten_schema *schema = (*rows)->schema;
    batten_array **columns = bt_alloc_zeroed(schema->child_count, sizeof *columns), *replaced;
    if (!columns) return bt_no_memory(err);
    batten_array plan = {.schema = schema, .length = (*rows)->length, .children = columns};
    batten_status status;
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY_OR_DONE(i == column
                           ? batten_array_slice(values, start, plan.length, &columns[i], err)
                           : bt_array_child(*rows, i, &columns[i], err));
    }
    BT_TRY_OR_DONE(bt_array_new(&plan, &replaced, err));
    batten_array_release(*rows);
    *rows = replaced;
done:
    bt_arrays_free(columns, schema->child_count);
    return status;
}

/* The file lacks the source column, so the `count` arrays that were read have nulls in it. */
static batten_status fill_source_column(const bt_opened *file, const bt_read_request *request,
                                        size_t column, batten_array **arrays, size_t count,
                                        batten_error *err) {
    bt_vec spans = {0};
    for (size_t i = 0; i < request->range_count; i++)
        add_dataset_rows(file, &request->ranges[i], &spans);
    batten_array *values = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&spans, err));
    BT_TRY_OR_DONE(bt_source_values(file->dataset, request->schema->children[column],
                                    BT_VEC_ITEMS(&spans, bt_span), BT_VEC_COUNT(&spans, bt_span),
                                    &values, err));
    int64_t start = 0;
    for (size_t i = 0; i < count; start += arrays[i++]->length)
        BT_TRY_OR_DONE(replace_column(&arrays[i], column, values, start, err));
done:
    batten_array_release(values);
    bt_vec_free(&spans);
    return status;
}

batten_status bt_fields_read(const bt_opened *file, const bt_fields *fields,
                             const bt_row_range *ranges, size_t count, bool is_scan,
                             bt_array_list *out, batten_error *err) {
    bt_read_request request = {fields->projection,    fields->schema, ranges, count, is_scan,
                               fields->prefers_views, fields->memo};
    size_t first = out->count, source = find_source_column(file, fields);
    batten_status status = file->is_alike ? read_stored(file->reader, &request, out, err)
                                          : read_unlike(file, request, out, err);
    if (status == BATTEN_OK && source != SIZE_MAX && out->count > first)
        status =
            fill_source_column(file, &request, source, out->items + first, out->count - first, err);
    return bt_in_file(status, bt_opened_location(file).path, err);
}

batten_status bt_fields_row_size(const bt_opened *file, const bt_fields *fields, int64_t batch,
                                 uint64_t *out, batten_error *err) {
    const bt_reader *reader = file->reader;
    const bt_projection *projection = fields->projection;
    bt_arena arena = {0};
    matching state = {.arena = &arena, .wants_stand_ins = true};
    if (!file->is_alike) projection = match(&state, fields->schema, reader->schema, true);
    uint64_t size = 0;
    batten_status status = state.failed ? bt_no_memory(err) : BATTEN_OK;
    if (status == BATTEN_OK && (!projection || projection->count > 0)) {
        status = reader->ops->estimate_size(reader, batch, projection, &size, err);
    }
    *out = size / (uint64_t)BT_MAX(bt_reader_batch_rows(reader, batch), 1) + 1;
    /* Columns that the file lacks are made up, and take room too. */
    size_t stored = projection ? projection->count : reader->schema->child_count;
    *out += sizeof(int64_t) *
            (fields->schema->child_count - BT_MIN(stored, fields->schema->child_count));
    if (find_source_column(file, fields) != SIZE_MAX) *out += strlen(bt_opened_location(file).path);
    *out = BT_MIN(*out, (uint64_t)1 << 40);
    bt_arena_free(&arena);
    return bt_in_file(status, bt_opened_location(file).path, err);
}
