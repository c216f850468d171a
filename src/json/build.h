/* Gives parsed records to a builder. JSON has few types, so the field that a value is bound for
 * says what a string, a number or a list stands for. */
#ifndef BT_JSON_BUILD_H
#define BT_JSON_BUILD_H

#include "batten/builder.h"
#include "json/survey.h"

/* `schema` and `survey` may be NULL. A failure names the field, and leaves the record unfinished.
 * BATTEN_NOT_FOUND says only that the record cannot do without a survey. */
batten_status bt_json_build(batten_builder *builder, const bt_json *record,
                            const batten_schema *schema, bt_json_survey *survey, batten_error *err);

#endif
