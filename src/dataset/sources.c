#include "dataset/sources.h"

#include "base/utf8.h"

batten_status bt_add_source(batten_dataset *dataset, bt_row_source source, batten_error *err) {
    batten_bytes path = bt_text(source.path);
    if (!bt_utf8_is_valid(path.data, path.size)) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "%s: its path is not UTF-8, so the source column cannot hold it",
                       source.path);
    }
    if (!(source.path = bt_arena_text(&dataset->arena, path))) return bt_no_memory(err);
    bt_vec_append(&dataset->sources, &source, sizeof source);
    return bt_vec_check(&dataset->sources, err);
}

static batten_status add_sources_of(batten_dataset *dataset, const bt_fragment *fragment,
                                    batten_error *err) {
    if (!bt_fragment_is_folder(fragment)) {
        bt_row_source file = {fragment->first_row + fragment->rows, fragment->location.path};
        return fragment->rows > 0 ? bt_add_source(dataset, file, err) : BATTEN_OK;
    }
    for (size_t i = 0, count = bt_fragment_segment_count(fragment); i < count; i++) {
        bt_segment segment = fragment->listing->manifest->segments[i];
        if (segment.rows == 0) continue;
        char *path = bt_path_join(fragment->location.path, segment.part->file);
        bt_row_source part = {fragment->first_row + segment.first_row + segment.rows, path};
        batten_status status = path ? bt_add_source(dataset, part, err) : bt_no_memory(err);
        bt_free(path);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

/* The column is nullable, since files lack it and it is first read as nulls. Its offsets are large,
 * since one batch may repeat a long path many millions of times. */
static batten_status extend_schema(batten_dataset *dataset, batten_error *err) {
    batten_schema *stored = dataset->schema, *column = NULL, *extended = NULL;
    batten_schema plan = {
        .name = dataset->access.source_column, .type = BATTEN_TYPE_LARGE_STRING, .nullable = true};
    if (bt_find_child(stored, plan.name, 0) != SIZE_MAX) {
        return bt_fail(err, BATTEN_SCHEMA,
                       "it has a column '%s' already, so the source column needs another name",
                       plan.name);
    }
    BT_TRY(bt_schema_new(&plan, &column, err));
    bt_vec columns = {0};
    bt_vec_append(&columns, stored->children, stored->child_count * sizeof column);
    bt_vec_append(&columns, &column, sizeof column);
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&columns, err));
    BT_TRY_OR_DONE(bt_schema_with_children(stored, BT_VEC_ITEMS(&columns, batten_schema *),
                                           stored->child_count + 1, &extended, err));
    dataset->schema = extended;
    bt_release(stored);
done:
    bt_vec_free(&columns);
    bt_release(column);
    return status;
}

batten_status bt_add_source_column(batten_dataset *dataset, batten_error *err) {
    if (!bt_has_source_column(dataset)) return BATTEN_OK;
    for (size_t i = 0; i < dataset->fragment_count; i++)
        BT_TRY(add_sources_of(dataset, &dataset->fragments[i], err));
    return bt_in_dataset(extend_schema(dataset, err), dataset, err);
}

const bt_row_source *bt_source_of(const batten_dataset *dataset, int64_t row) {
    const bt_row_source *sources = BT_VEC_ITEMS(&dataset->sources, bt_row_source);
    size_t low = 0, high = BT_VEC_COUNT(&dataset->sources, bt_row_source);
    BT_ASSERT(high > 0 && row < sources[high - 1].end);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sources[middle].end <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return &sources[low];
}

static void append_values(const batten_dataset *dataset, bt_span rows, bt_vec *offsets,
                          bt_vec *text) {
    for (int64_t row = rows.start; row < bt_span_end(rows);) {
        const bt_row_source *source = bt_source_of(dataset, row);
        size_t size = strlen(source->path),
               count = (size_t)(BT_MIN(source->end, bt_span_end(rows)) - row);
        size_t total;
        text->failed |= !bt_multiply(count, size, &total);
        if (text->failed || !bt_vec_reserve(text, total)) return;
        for (size_t i = 0; i < count; i++) {
            bt_vec_append(text, source->path, size);
            bt_vec_append(offsets, &(int64_t){(int64_t)text->size}, sizeof(int64_t));
        }
        row += (int64_t)count;
    }
}

batten_status bt_source_values(const batten_dataset *dataset, const batten_schema *column,
                               const bt_span *rows, size_t count, batten_array **out,
                               batten_error *err) {
    batten_array plan = {.schema = column};
    bt_vec offsets = {0}, text = {0};
    bt_vec_append_zeros(&offsets, sizeof(int64_t));
    for (size_t i = 0; i < count; i++) {
        append_values(dataset, rows[i], &offsets, &text);
        plan.length += rows[i].count;
    }
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_to_buffer(&offsets, &plan.offsets, err));
    BT_TRY_OR_DONE(bt_vec_to_buffer(&text, &plan.values, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    bt_vec_free(&text);
    return status;
}
