/* What --columns, --rows and --where select. A mistake in them ends the program. */
#ifndef CLI_SELECT_H
#define CLI_SELECT_H

#include "batten/dataset.h"
#include "commands.h"
#include "text.h"

/* Must not move, since `wanted` points into it. */
typedef struct selection {
    batten_selection wanted;
    batten_index rows; /* With a step of 1, and both ends within the dataset. */
    batten_filter *filter;
    batten_field_path *columns; /* Each is one name as it was typed, which the library expands. */
} selection;

bool has_selection(const arguments *given);
void select_from(const arguments *given, const batten_dataset *dataset, selection *out);
void selection_end(selection *chosen);

/* The flag's A:B, A:, :B or A, among `length` things; all of them if it is absent. */
batten_index flag_range(const arguments *given, flag_id id, int64_t length);

/* Adds the names with dots between them, escaped. */
void text_add_path(text *to, batten_field_path path);

/* A field that is shown as a column of its own: one that is no record, or an empty record. */
typedef struct leaf {
    const batten_schema *field;
    size_t depth;
    size_t *indices;    /* Of each field on the way from the row. */
    const char **names; /* The same by name. */
    char *title;        /* Those with dots between, escaped. */
} leaf;

/* The leaves borrow from `schema`. */
leaf *list_leaves(const batten_schema *schema, size_t *count);
void leaves_free(leaf *leaves, size_t count);

#endif
