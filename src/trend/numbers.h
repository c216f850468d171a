/* Reading a field of numbers or times as doubles, a block of rows at a time. */
#ifndef BT_TREND_NUMBERS_H
#define BT_TREND_NUMBERS_H

#include "array/array.h"
#include "batten/filter.h"
#include "batten/value.h"

enum { BT_NUMBERS_BLOCK = 512 };

typedef struct bt_numbers {
    bt_run source;                   /* Where they are stored. */
    double values[BT_NUMBERS_BLOCK]; /* NaN for a null. */
    bool is_null[BT_NUMBERS_BLOCK];
} bt_numbers;

/* Numbers, bools and durations. The null type counts too, as a field with no numbers yet. */
bool bt_holds_quantities(const batten_schema *field);
/* Dates, times of day and timestamps. */
bool bt_holds_instants(const batten_schema *field);

/* Reads `span` of the struct array `rows`. Only structs lead to the field at `path`, which holds
 * quantities or instants. */
void bt_numbers_load(const batten_array *rows, batten_field_path path, bt_span span,
                     bt_numbers *out);

/* Whether different values of this field may have become the double `number`. */
bool bt_may_be_rounded(const batten_schema *field, double number);
/* Orders two values of one field that became the same double, as memcmp() does. */
int bt_compare_rounded(batten_value a, batten_value b);

#endif
