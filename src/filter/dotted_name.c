#include "filter/dotted_name.h"

#include <fnmatch.h>

#include "batten/types.h"
#include "type/class.h"

enum { MAX_NAMES_LISTED = 30 };

static const batten_schema *within_lists(const batten_schema *field) {
    while (batten_schema_kind(field) == BATTEN_KIND_LIST) field = field->children[0];
    return field;
}

/* A tensor may be stored as a struct too, but its parts are no columns. */
static bool is_record(const batten_schema *field) {
    return field->type == BATTEN_TYPE_STRUCT && bt_class_of(field) == BT_CLASS_RECORD;
}

/* Fills `names` and returns the path's depth, or else 0. A whole name wins over a nested field. */
static size_t resolve(const batten_schema *record, const char *name, const char **names) {
    size_t whole = bt_find_child(record, name, 0);
    if (whole != SIZE_MAX) {
        names[0] = record->children[whole]->name;
        return 1;
    }
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        size_t size = strlen(names[0] = field->name);
        if (strncmp(name, field->name, size) != 0 || name[size] != '.') continue;
        field = within_lists(field);
        if (field->type != BATTEN_TYPE_STRUCT) continue;
        size_t depth = resolve(field, name + size + 1, names + 1);
        if (depth > 0) return depth + 1;
    }
    return 0;
}

typedef struct listing {
    const char *names[BATTEN_MAX_DEPTH];
    size_t count;
    bt_vec text;
} listing;

static void list_fields(const batten_schema *record, size_t depth, listing *list) {
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        list->names[depth] = *field->name ? field->name : "\"\"";
        field = within_lists(field);
        if (is_record(field) && field->child_count > 0) {
            list_fields(field, depth + 1, list);
        } else if (list->count++ < MAX_NAMES_LISTED) {
            bt_vec_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", list->names[0]);
            for (size_t k = 1; k <= depth; k++) bt_vec_printf(&list->text, ".%s", list->names[k]);
        }
    }
}

/* `relation` is what no field has to `name`. */
static batten_status refuse_name(const batten_schema *schema, const char *relation,
                                 const char *name, batten_error *err) {
    listing list = {0};
    list_fields(schema, 0, &list);
    if (list.count == 0) bt_vec_printf(&list.text, "none");
    if (list.count > MAX_NAMES_LISTED)
        bt_vec_printf(&list.text, " and %zu more", list.count - MAX_NAMES_LISTED);
    bt_vec_append_byte(&list.text, '\0');
    batten_status status = bt_vec_check(&list.text, err);
    if (status == BATTEN_OK) {
        status = bt_fail(err, BATTEN_NOT_FOUND, "no field %s '%s'; there are: %s", relation, name,
                         (const char *)list.text.data);
    }
    bt_vec_free(&list.text);
    return status;
}

batten_status batten_field_path_find(const batten_schema *schema, const char *name,
                                     const char *names[BATTEN_MAX_DEPTH], batten_field_path *out,
                                     batten_error *err) {
    *out = (batten_field_path){names, resolve(schema, name, names)};
    return out->depth > 0 ? BATTEN_OK : refuse_name(schema, "is named", name, err);
}

typedef struct expansion {
    const char *names[BATTEN_MAX_DEPTH]; /* The path to the field at hand. */
    bt_arena *arena;
    bt_vec *paths;
} expansion;

static void add_path(expansion *job, size_t depth) {
    const char **names = bt_arena_alloc(job->arena, depth, sizeof *names);
    job->paths->failed |= !names;
    if (!names) return;
    bt_copy((void *)names, (const void *)job->names, depth * sizeof *names);
    bt_vec_append(job->paths, &(batten_field_path){names, depth}, sizeof(batten_field_path));
}

/* A wildcard stays within one field's name. Each dot in the pattern may be a part of that name, or
 * lead into the field, so the pattern is cut at each in turn, and then restored. */
static void add_matches(expansion *job, const batten_schema *record, char *pattern, size_t depth) {
    for (size_t i = 0; i < record->child_count; i++) {
        const char *name = job->names[depth] = record->children[i]->name;
        if (fnmatch(pattern, name, FNM_NOESCAPE) == 0) {
            add_path(job, depth + 1);
            continue;
        }
        const batten_schema *field = within_lists(record->children[i]);
        if (!is_record(field)) continue;
        for (char *dot = strchr(pattern, '.'); dot; dot = strchr(dot + 1, '.')) {
            *dot = '\0';
            bool leads_in = fnmatch(pattern, name, FNM_NOESCAPE) == 0;
            *dot = '.';
            if (leads_in) add_matches(job, field, dot + 1, depth + 1);
        }
    }
}

static batten_status expand_name(expansion *job, const batten_schema *schema, const char *name,
                                 batten_error *err) {
    size_t depth = resolve(schema, name, job->names), size_before = job->paths->size;
    if (depth > 0) {
        add_path(job, depth);
        return BATTEN_OK;
    }
    if (!strpbrk(name, "*?[")) return refuse_name(schema, "is named", name, err);
    char *pattern = bt_strdup(name);
    if (!pattern) return bt_no_memory(err);
    add_matches(job, schema, pattern, 0);
    bt_free(pattern);
    BT_TRY(bt_vec_check(job->paths, err));
    return job->paths->size > size_before ? BATTEN_OK : refuse_name(schema, "matches", name, err);
}

batten_status bt_expand_columns(const batten_schema *schema, const batten_field_path *columns,
                                size_t count, bt_arena *arena, bt_vec *out, batten_error *err) {
    expansion job = {.arena = arena, .paths = out};
    for (const batten_field_path *column = columns; column < columns + count; column++) {
        if (column->depth == 1 && bt_find_child(schema, column->names[0], 0) == SIZE_MAX) {
            BT_TRY(expand_name(&job, schema, column->names[0], err));
        } else {
            bt_vec_append(out, column, sizeof *column);
        }
    }
    return bt_vec_check(out, err);
}
