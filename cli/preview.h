/* Values as a terminal shows them. */
#ifndef CLI_PREVIEW_H
#define CLI_PREVIEW_H

#include "batten/value.h"
#include "text.h"

/* Replaces `to` with the value, escaped, and shortened to at most `width` columns. A number by
 * itself keeps all its digits; floats inside lists and records show four. */
void preview(text *to, batten_value value, int width);

/* The field of the values of a dictionary or of run ends; any other field itself. */
const batten_schema *decoded_field(const batten_schema *field);
/* Whether the field holds integers, floats or decimals. */
bool holds_numbers(const batten_schema *field);

/* Adds four digits of a number, or all of those before its point. */
void text_add_rounded(text *to, double number);
/* Adds the value's JSON. */
void text_add_value(text *to, batten_value value);
/* Adds the field's type as its values read, or as it is stored; escaped. */
void text_add_type(text *to, const batten_schema *field, bool as_stored);

#endif
