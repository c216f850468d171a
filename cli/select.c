#include "select.h"

#include <errno.h>
#include <stdlib.h>

#include "batten/types.h"
#include "console.h"

/* Leaves. */

typedef struct leaf_list {
    leaf *leaves;
    size_t count;
    size_t indices[BATTEN_MAX_DEPTH];
    const char *names[BATTEN_MAX_DEPTH];
} leaf_list;

void text_add_path(text *to, batten_field_path path) {
    for (size_t i = 0; i < path.depth; i++) {
        if (i > 0) text_add(to, ".");
        text_add_escaped(to, bytes_of(*path.names[i] ? path.names[i] : "\"\""));
    }
}

static void add_leaf(leaf_list *list, const batten_schema *field, size_t depth) {
    leaf added = {field, depth, allocate(depth, sizeof(size_t)), allocate(depth, sizeof(char *))};
    text title = {0};
    for (size_t i = 0; i < depth; i++) {
        added.indices[i] = list->indices[i];
        added.names[i] = list->names[i];
    }
    text_add_path(&title, (batten_field_path){list->names, depth});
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

static bool is_field(const batten_schema *schema, const char *name) {
    const char *names[BATTEN_MAX_DEPTH];
    batten_field_path path;
    return batten_field_path_find(schema, name, names, &path, NULL) == BATTEN_OK;
}

static void add_column(selection *chosen, const char *name) {
    const char **names = allocate(1, sizeof *names);
    names[0] = memcpy(allocate(strlen(name) + 1, 1), name, strlen(name) + 1);
    size_t count = chosen->wanted.column_count++;
    chosen->columns = with_one_more(chosen->columns, count, sizeof *chosen->columns);
    chosen->columns[count] = (batten_field_path){names, 1};
}

/* Commas separate names, unless the whole list is a name. */
static void add_columns(selection *chosen, const batten_schema *schema, const char *list) {
    const char *separators = is_field(schema, list) ? "" : ",";
    for (bool has_more = true; has_more; list++) {
        text name = {0};
        text_add_bytes(&name, list, strcspn(list, separators));
        list += name.size;
        has_more = *list != '\0';
        const char *typed = string_of(&name);
        if (!is_field(schema, typed)) typed += strspn(typed, " ");
        add_column(chosen, typed);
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
    if (!has_flag(given, FLAG_WHERE)) return;
    batten_status status = batten_filter_parse(
        given->flags[FLAG_WHERE].values, given->flags[FLAG_WHERE].count, &out->filter, &last_error);
    if (status == BATTEN_INVALID) usage_error("%s", last_error.message);
    check(status);
    out->wanted.filter = out->filter;
}

void selection_end(selection *chosen) {
    for (size_t i = 0; i < chosen->wanted.column_count; i++) {
        free((char *)chosen->columns[i].names[0]);
        free((void *)chosen->columns[i].names);
    }
    free(chosen->columns);
    batten_filter_free(chosen->filter);
}
