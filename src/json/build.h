/* Gives parsed records to a builder. JSON has few types, so the field that a value is bound for
 * says what a string, a number or a list stands for. */
#ifndef BT_JSON_BUILD_H
#define BT_JSON_BUILD_H

#include "batten/builder.h"
#include "json/parse.h"

/* `schema` and `survey` may be NULL. A failure names the field, and leaves the record unfinished.
 */
batten_status bt_json_build(batten_builder *builder, json_object *record,
                            const batten_schema *schema, json_object *survey, batten_error *err);

/* In a new field, the string "NaN" is a float if other values there are numbers. A survey, which
 * starts as an empty object, is a tree of the places where records hold numbers. */
batten_status bt_json_survey(json_object *survey, json_object *record, batten_error *err);
/* Whether the text may hold such a string, so that a survey is needed. */
bool bt_json_needs_survey(batten_bytes text);

#endif
