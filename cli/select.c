#include "select.h"

#include <errno.h>
#include <stdlib.h>

#include "batten/types.h"
#include "console.h"

enum { MAX_NAMES_LISTED = 30 };

/* Leaves. */

typedef struct leaf_list {
    leaf *leaves;
    size_t count;
    size_t indices[BATTEN_MAX_DEPTH];
    const char *names[BATTEN_MAX_DEPTH];
} leaf_list;

static void add_leaf(leaf_list *list, const batten_schema *field, size_t depth) {
    leaf added = {field, depth, allocate(depth, sizeof(size_t)), allocate(depth, sizeof(char *))};
    text title = {0};
    for (size_t i = 0; i < depth; i++) {
        added.indices[i] = list->indices[i];
        added.names[i] = list->names[i];
        if (i > 0) text_add(&title, ".");
        text_add_escaped(&title, bytes_of(*list->names[i] ? list->names[i] : "\"\""));
    }
    added.title = title.data;
    list->leaves = with_one_more(list->leaves, list->count, sizeof added);
    list->leaves[list->count++] = added;
}

static void add_leaves(leaf_list *list, const batten_schema *record, size_t depth) {
    for (size_t i = 0; i < batten_schema_num_children(record); i++) {
        const batten_schema *field = batten_schema_child(record, i);
        list->indices[depth] = i;
        list->names[depth] = batten_schema_name(field);
        bool has_fields = batten_schema_type(field) == BATTEN_TYPE_STRUCT &&
                          batten_schema_kind(field) == BATTEN_KIND_RECORD &&
                          batten_schema_num_children(field) > 0;
        (has_fields ? add_leaves : add_leaf)(list, field, depth + 1);
    }
}

leaf *list_leaves(const batten_schema *schema, size_t *count) {
    leaf_list list = {0};
    add_leaves(&list, schema, 0);
    *count = list.count;
    return list.leaves;
}

void leaves_free(leaf *leaves, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(leaves[i].indices);
        free(leaves[i].names);
        free(leaves[i].title);
    }
    free(leaves);
}

/* Names. */

/* Fills `names` and returns the path's depth, or else 0. A whole name wins over a nested field. */
static size_t resolve(const batten_schema *record, const char *name, const char **names) {
    size_t count = batten_schema_num_children(record);
    for (size_t i = 0; i < count; i++) {
        names[0] = batten_schema_name(batten_schema_child(record, i));
        if (strcmp(name, names[0]) == 0) return 1;
    }
    for (size_t i = 0; i < count; i++) {
        const batten_schema *field = batten_schema_child(record, i);
        size_t size = strlen(names[0] = batten_schema_name(field));
        if (strncmp(name, names[0], size) != 0 || name[size] != '.') continue;
        while (batten_schema_kind(field) == BATTEN_KIND_LIST) field = batten_schema_child(field, 0);
        if (batten_schema_type(field) != BATTEN_TYPE_STRUCT) continue;
        size_t depth = resolve(field, name + size + 1, names + 1);
        if (depth > 0) return depth + 1;
    }
    return 0;
}

static _Noreturn void fail_to_find(const batten_schema *schema, const char *name) {
    size_t count;
    leaf *leaves = list_leaves(schema, &count);
    text known = {0};
    for (size_t i = 0; i < SMALLER(count, MAX_NAMES_LISTED); i++)
        text_format(&known, "%s%s", i > 0 ? ", " : "", leaves[i].title);
    if (count > MAX_NAMES_LISTED) text_format(&known, " and %zu more", count - MAX_NAMES_LISTED);
    fail("no column is called '%s'; there are: %s", name, count ? known.data : "none");
}

batten_field_path find_field(selection *chosen, const batten_schema *schema, const char *name) {
    const char *names[BATTEN_MAX_DEPTH];
    size_t depth = resolve(schema, name, names);
    if (depth == 0) fail_to_find(schema, name);
    const char **kept = memcpy(allocate(depth, sizeof *names), names, depth * sizeof *names);
    chosen->paths = with_one_more(chosen->paths, chosen->path_count, sizeof kept);
    chosen->paths[chosen->path_count++] = kept;
    return (batten_field_path){kept, depth};
}

/* Commas separate names, unless the whole list is a name. */
static void add_columns(selection *chosen, const batten_schema *schema, const char *list) {
    const char *names[BATTEN_MAX_DEPTH];
    const char *separators = resolve(schema, list, names) > 0 ? "" : ",";
    for (bool has_more = true; has_more; list++) {
        text name = {0};
        text_add_bytes(&name, list, strcspn(list, separators));
        list += name.size;
        has_more = *list != '\0';
        const char *typed = string_of(&name);
        if (resolve(schema, typed, names) == 0) typed += strspn(typed, " ");
        size_t count = chosen->wanted.column_count++;
        chosen->columns = with_one_more(chosen->columns, count, sizeof *chosen->columns);
        chosen->columns[count] = find_field(chosen, schema, typed);
        text_free(&name);
    }
}

/* Ranges. */

static bool take_position(const char **next, int64_t *out) {
    char *end;
    errno = 0;
    long long number = strtoll(*next, &end, 10);
    if (end == *next || errno) return false;
    *next = end;
    *out = number;
    return true;
}

static int64_t within(int64_t position, int64_t length) {
    return position < 0 ? LARGER(position + length, 0) : SMALLER(position, length);
}

batten_index flag_range(const arguments *given, flag_id id, int64_t length) {
    const char *typed = flag_text(given, id), *next = typed;
    int64_t start = 0, stop = length;
    if (!typed) return (batten_index){start, stop, 1};
    if (take_position(&next, &start) && !*next) {
        if (start >= length || start < -length)
            fail("--%s %s is out of range: there are %lld", flags[id].name, typed,
                 (long long)length);
        return (batten_index){within(start, length), within(start, length) + 1, 1};
    }
    bool has_colon = *next == ':';
    next += has_colon;
    if (!has_colon || (*next && (!take_position(&next, &stop) || *next)))
        usage_error("--%s takes A:B, A:, :B or A, not '%s'", flags[id].name, typed);
    start = within(start, length);
    return (batten_index){start, LARGER(start, within(stop, length)), 1};
}

/* Selections. */

bool has_selection(const arguments *given) {
    return has_flag(given, FLAG_COLUMNS) || has_flag(given, FLAG_ROWS) ||
           has_flag(given, FLAG_WHERE);
}

void select_from(const arguments *given, const batten_dataset *dataset, selection *out) {
    const batten_schema *schema = batten_dataset_schema(dataset);
    *out = (selection){.wanted = {.struct_size = sizeof out->wanted, .rows = &out->rows},
                       .rows = flag_range(given, FLAG_ROWS, batten_dataset_num_rows(dataset))};
    for (size_t i = 0; i < given->flags[FLAG_COLUMNS].count; i++)
        add_columns(out, schema, given->flags[FLAG_COLUMNS].values[i]);
    out->wanted.columns = out->columns;
    if (has_flag(given, FLAG_WHERE))
        out->wanted.filter = out->filter = parse_filter(given, schema, out);
}

void selection_end(selection *chosen) {
    for (size_t i = 0; i < chosen->path_count; i++) free(chosen->paths[i]);
    free(chosen->paths);
    free(chosen->columns);
    batten_filter_free(chosen->filter);
}
