/* Filters: which rows to keep, as an OR of groups, each an AND of conditions on fields.
 *
 * Values compare exactly, whatever their types: integers, floats and decimals with each other;
 * dates and timestamps, times of day, and durations across units; text and bytes, byte by byte.
 * Any other pairing, or a timestamp with a zone against one without, is BATTEN_SCHEMA when the
 * filter is used. A field of any type can be tested for null, with BATTEN_IN or BATTEN_NOT_IN. It
 * is null where a struct above it is. With any other comparison, a null operand keeps no row.
 *
 *     value   == < <= > >=   !=      in                   not in
 *     null    no             no      if null is listed    unless null is listed
 *     NaN     no             yes     if NaN is listed     unless NaN is listed
 */
#ifndef BATTEN_FILTER_H
#define BATTEN_FILTER_H

#include "batten/array.h"

typedef struct batten_filter batten_filter;

/* The names that lead from a row to one field; just one for a whole column. */
typedef struct batten_field_path {
    const char *const *names;
    size_t depth;
} batten_field_path;

/* Finds a field of a struct by a name with dots before nested ones, such as "muon.pt". A field that
 * has the whole name wins. `*out` points to `names`, which are lent by `schema`. BATTEN_NOT_FOUND
 * lists the fields that there are. A filter looks up each path of one name in this way. */
BATTEN_API batten_status batten_field_path_find(const batten_schema *schema, const char *name,
                                                const char *names[BATTEN_MAX_DEPTH],
                                                batten_field_path *out, batten_error *err);

typedef enum batten_comparison {
    BATTEN_EQUAL = 0,
    BATTEN_NOT_EQUAL,
    BATTEN_LESS,
    BATTEN_LESS_EQUAL,
    BATTEN_GREATER,
    BATTEN_GREATER_EQUAL,
    BATTEN_IN,
    BATTEN_NOT_IN
} batten_comparison;

/* A filter with no conditions, which keeps every row. Functions that take a filter copy what they
 * need of it. */
BATTEN_API batten_status batten_filter_new(batten_filter **out, batten_error *err);
BATTEN_API void batten_filter_free(batten_filter *filter);

/* Adds a condition to the current group. The operands are all the values of the `count` arrays,
 * whose types may differ: any number for BATTEN_IN and BATTEN_NOT_IN, and else exactly one. */
BATTEN_API batten_status batten_filter_add(batten_filter *filter, batten_field_path field,
                                           batten_comparison comparison,
                                           batten_array *const *operands, size_t count,
                                           batten_error *err);

/* As batten_filter_add(), with operands that are read as the field's type once that is known:
 * `true`, `-1.5e3`, `nan`, `2024-02-29`, `2024-02-29T12:30:00.25+01:00` (UTC without an offset),
 * `12:30:00`, a duration such as `90s`, `15ms`, `7ns` or `PT90S`, a UUID, or text as it is. A
 * number is rounded to a float field's width, and is otherwise exact. A NULL text is a null. */
BATTEN_API batten_status batten_filter_add_text(batten_filter *filter, batten_field_path field,
                                                batten_comparison comparison,
                                                const char *const *operands, size_t count,
                                                batten_error *err);

/* Makes the next condition start a new group. */
BATTEN_API void batten_filter_or(batten_filter *filter);

/* A filter that keeps the rows which pass all of `count` expressions, such as
 * "loss < 0.1 and cam is not null or split in (val, test)". docs/reading.md gives the language, and
 * its values are read as batten_filter_add_text() reads them. BATTEN_INVALID says where an
 * expression goes wrong. */
BATTEN_API batten_status batten_filter_parse(const char *const *expressions, size_t count,
                                             batten_filter **out, batten_error *err);

#endif
