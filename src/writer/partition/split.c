#include "writer/partition/split.h"

#include "array/dictionary.h"
#include "array/take.h"
#include "base/interrupt.h"
#include "cast/widen.h"
#include "dataset/hive.h"

/* A folder's name may be as long as common file systems allow. */
enum { MAX_KEYS = 32, MAX_NAME_SIZE = 255 };

static bool contains(const size_t *columns, size_t count, size_t column) {
    for (size_t i = 0; i < count; i++) {
        if (columns[i] == column) return true;
    }
    return false;
}

static batten_status find_keys(const batten_schema *names, const batten_schema *schema,
                               size_t *columns, batten_error *err) {
    if (names->child_count > MAX_KEYS)
        return bt_fail(err, BATTEN_LIMIT, "there may be at most %d partition keys", MAX_KEYS);
    for (size_t i = 0; i < names->child_count; i++) {
        const char *name = names->children[i]->name;
        if (batten_schema_find(schema, name, &columns[i], err) != BATTEN_OK) {
            bt_error_prefix(err, "cannot partition");
            if (err) err->status = BATTEN_SCHEMA;
            return BATTEN_SCHEMA;
        }
        const batten_schema *type = bt_schema_decoded(schema->children[columns[i]]);
        if (*name == '\0' || contains(columns, i, columns[i])) {
            return bt_fail(err, BATTEN_INVALID, "the partition key '%s' is %s", name,
                           *name ? "given twice" : "empty");
        }
        if (!bt_hive_can_partition_by(type)) {
            return bt_fail(err, BATTEN_SCHEMA, "field '%s': a folder's name cannot hold %s", name,
                           bt_label(type).text);
        }
    }
    if (names->child_count < schema->child_count) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA,
                   "every column is a partition key, so no file would have any");
}

static batten_status select_fields(const batten_schema *model, const batten_schema *schema,
                                   const size_t *columns, size_t count, batten_schema **out,
                                   batten_error *err) {
    batten_schema **fields = (batten_schema **)bt_alloc_zeroed(count, sizeof *fields);
    if (!fields) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) fields[i] = schema->children[columns[i]];
    batten_status status = bt_schema_with_children(model, fields, count, out, err);
    bt_free((void *)fields);
    return status;
}

static const batten_schema bare_struct = {.type = BATTEN_TYPE_STRUCT};

/* An encoded key is recorded as its values, since folder names keep no dictionary. */
static batten_status record_keys(const batten_schema *schema, const size_t *keys, size_t count,
                                 bt_hive_record *out, batten_error *err) {
    batten_schema *fields[MAX_KEYS] = {0};
    batten_status status = BATTEN_OK;
    for (size_t column = 0, i = 0; column < schema->child_count; column++) {
        if (!contains(keys, count, column)) continue;
        const batten_schema *field = schema->children[column];
        batten_schema plan = *bt_schema_decoded(field);
        plan.name = field->name;
        plan.nullable = field->nullable;
        BT_TRY_OR_DONE(bt_schema_new(&plan, &fields[i++], err));
        bt_vec_append(&out->positions, &column, sizeof column);
    }
    BT_TRY_OR_DONE(bt_vec_check(&out->positions, err));
    status = bt_schema_with_children(&bare_struct, fields, count, &out->keys, err);
done:
    for (size_t i = 0; i < count; i++) bt_release(fields[i]);
    return status;
}

batten_status bt_split_new(const batten_schema *partition_by, const batten_schema *schema,
                           bt_split *out, batten_error *err) {
    size_t key_count = partition_by->child_count, count = key_count;
    *out = (bt_split){.sources = bt_alloc_zeroed(schema->child_count + key_count, sizeof(size_t))};
    if (!out->sources) return bt_no_memory(err);
    BT_TRY(find_keys(partition_by, schema, out->sources, err));
    for (size_t i = 0; i < schema->child_count; i++) {
        if (!contains(out->sources, key_count, i)) out->sources[count++] = i;
    }
    BT_TRY(select_fields(&bare_struct, schema, out->sources, key_count, &out->keys, err));
    batten_schema *rest = NULL;
    bt_hive_record record = {0};
    batten_status status =
        select_fields(schema, schema, out->sources + key_count, count - key_count, &rest, err);
    if (status == BATTEN_OK) status = record_keys(schema, out->sources, key_count, &record, err);
    if (status == BATTEN_OK) status = bt_hive_record_write(&record, rest, &out->stored, err);
    bt_hive_record_free(&record);
    bt_release(rest);
    return status;
}

void bt_split_free(bt_split *split) {
    bt_release(split->keys);
    bt_release(split->stored);
    bt_free(split->sources);
    *split = (bt_split){0};
}

batten_status bt_check_keys_keep_types(const batten_schema *partition_by,
                                       const batten_schema *earlier, const batten_schema *later,
                                       batten_error *err) {
    for (size_t i = 0; i < partition_by->child_count; i++) {
        const char *name = partition_by->children[i]->name;
        size_t before = bt_find_child(earlier, name, 0), after = bt_find_child(later, name, 0);
        if (before == SIZE_MAX || after == SIZE_MAX) continue;
        const batten_schema *was = bt_schema_decoded(earlier->children[before]);
        const batten_schema *is = bt_schema_decoded(later->children[after]);
        if (was->type == BATTEN_TYPE_NULL || bt_schema_same_type(was, is) ||
            (bt_is_integer(was->type) && bt_is_integer(is->type)) ||
            (bt_is_string(was->type) && bt_is_string(is->type))) {
            continue;
        }
        return bt_fail(err, BATTEN_SCHEMA,
                       "field '%s': a partition key cannot change its type; declare the schema",
                       name);
    }
    return BATTEN_OK;
}

static void print_keys(const batten_schema *keys, bt_vec *out) {
    if (!keys) bt_vec_printf(out, "nothing");
    for (size_t i = 0; keys && i < keys->child_count; i++)
        bt_vec_printf(out, "%s'%s'", i > 0 ? ", " : "", keys->children[i]->name);
}

batten_status bt_check_same_keys(const batten_schema *stored, const batten_schema *given,
                                 batten_error *err) {
    if (stored && given ? bt_schema_same_type(stored, given) : stored == given) return BATTEN_OK;
    bt_vec text = {0};
    print_keys(stored, &text);
    bt_vec_printf(&text, ", not by ");
    print_keys(given, &text);
    char *both;
    BT_TRY(bt_vec_to_text(&text, &both, err));
    bt_error_set(err, BATTEN_INVALID, "it is partitioned by %s", both);
    bt_free(both);
    return BATTEN_INVALID;
}

static batten_status select_columns(const batten_array *rows, const batten_schema *schema,
                                    const size_t *columns, batten_array **out, batten_error *err) {
    batten_array **children =
        (batten_array **)bt_alloc_zeroed(schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    for (size_t i = 0; i < schema->child_count; i++) children[i] = rows->children[columns[i]];
    batten_array plan = {schema, rows->length, rows->offset, .children = children};
    batten_status status = bt_array_new(&plan, out, err);
    bt_free((void *)children);
    return status;
}

/* Sets `folder` to the path of a row's keys, with a NUL after it. */
static batten_status print_folder(const batten_array *keys, int64_t row, bt_vec *folder,
                                  batten_error *err) {
    bt_vec value = {0};
    batten_status status = BATTEN_OK;
    folder->size = 0;
    for (size_t i = 0; i < keys->schema->child_count && status == BATTEN_OK; i++) {
        const batten_schema *field = keys->schema->children[i];
        size_t start = folder->size;
        value.size = 0;
        status = bt_hive_value_to_text(keys->children[i], keys->offset + row, &value, err);
        bt_hive_append_folder(field->name, bt_vec_bytes(&value), folder);
        if (status == BATTEN_OK && folder->size - start > MAX_NAME_SIZE + 1) {
            status = bt_fail(err, BATTEN_LIMIT, "the folder name %.40s... is over %d bytes",
                             (const char *)folder->data + start, MAX_NAME_SIZE);
        }
        status = bt_in_field(status, field, err);
    }
    bt_vec_free(&value);
    bt_vec_append_byte(folder, 0);
    return status == BATTEN_OK ? bt_vec_check(folder, err) : status;
}

/* The runs of each group, side by side: group `g` has those from `starts[g]` to the next's. */
typedef struct grouping {
    size_t count;
    size_t *starts;
    bt_run *runs;
} grouping;

static batten_status sort_runs(const batten_array *rows, const int64_t *groups, grouping *out,
                               batten_error *err) {
    /* `starts` is shifted by one while it serves as each group's cursor. */
    out->starts = bt_alloc_zeroed(out->count + 2, sizeof *out->starts);
    if (!out->starts) return bt_no_memory(err);
    for (int64_t row = 0; row < rows->length; row++)
        out->starts[groups[row] + 2] += row == 0 || groups[row] != groups[row - 1];
    for (size_t i = 1; i < out->count + 2; i++) out->starts[i] += out->starts[i - 1];
    out->runs = bt_alloc_zeroed(out->starts[out->count + 1], sizeof *out->runs);
    if (!out->runs) return bt_no_memory(err);
    for (int64_t row = 0, end = 0; row < rows->length; row = end) {
        while (end < rows->length && groups[end] == groups[row]) end++;
        out->runs[out->starts[groups[row] + 1]++] = (bt_run){rows, row, end - row};
    }
    return BATTEN_OK;
}

static batten_status hand_over(const grouping *groups, const batten_array *keys,
                               bt_group_taker take, void *context, batten_error *err) {
    bt_vec folder = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < groups->count && status == BATTEN_OK; i++) {
        const bt_run *runs = groups->runs + groups->starts[i];
        size_t run_count = groups->starts[i + 1] - groups->starts[i];
        batten_array *rows = NULL;
        status = bt_check_interrupt(err);
        if (status == BATTEN_OK) status = print_folder(keys, runs->start, &folder, err);
        if (status == BATTEN_OK)
            status = bt_array_take(runs->array->schema, runs, run_count, &rows, err);
        if (status == BATTEN_OK) status = take(context, (const char *)folder.data, rows, err);
        bt_release(rows);
    }
    bt_vec_free(&folder);
    return status;
}

batten_status bt_too_many_partitions(size_t limit, batten_error *err) {
    return bt_fail(err, BATTEN_LIMIT, "the keys have over %zu different values", limit);
}

batten_status bt_split_rows(const bt_split *split, const batten_array *rows, size_t max_groups,
                            bt_group_taker take, void *context, batten_error *err) {
    batten_array *keys = NULL, *stored = NULL;
    bt_dictionary_merger distinct = {0};
    grouping groups = {0};
    const int64_t *group_of_row;
    batten_status status;
    BT_TRY_OR_DONE(select_columns(rows, split->keys, split->sources, &keys, err));
    BT_TRY_OR_DONE(select_columns(rows, split->stored, split->sources + split->keys->child_count,
                                  &stored, err));
    BT_TRY_OR_DONE(bt_dictionary_merge(&distinct, keys, &group_of_row, err));
    groups.count = BT_VEC_COUNT(&distinct.entries, bt_run);
    BT_TRY_OR_DONE(groups.count > max_groups ? bt_too_many_partitions(max_groups, err) : BATTEN_OK);
    BT_TRY_OR_DONE(sort_runs(stored, group_of_row, &groups, err));
    status = hand_over(&groups, keys, take, context, err);
done:
    bt_free(groups.runs);
    bt_free(groups.starts);
    bt_dictionary_merger_free(&distinct);
    bt_release(stored);
    bt_release(keys);
    return status;
}
