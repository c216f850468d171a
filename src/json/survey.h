/* JSON has no number for NaN or an infinity, so they are written as strings. In a field that the
 * schema lacks, "NaN" is therefore a float if other records hold numbers there, and text if not.
 * A survey is a pass over the records that finds the paths at which they hold numbers. It is
 * taken only once such a string has turned up. */
#ifndef BT_JSON_SURVEY_H
#define BT_JSON_SURVEY_H

#include "codec/json_value.h"
#include "type/names.h"

/* Starts as {0}. Paths are numbered, and each is named by its parent's number and its last key. */
typedef struct bt_json_survey {
    bt_names paths;
    bt_vec has_number; /* A byte for each path. */
    bt_vec name;       /* Scratch space, with room for the longest name. */
} bt_json_survey;

#define BT_JSON_ROOT_PATH SIZE_MAX

batten_status bt_json_survey_add(bt_json_survey *survey, const bt_json *record, batten_error *err);
/* A copy for another thread to search, which owns only its `name`. Free that, on failure too. */
batten_status bt_json_survey_borrow(const bt_json_survey *survey, bt_json_survey *out,
                                    batten_error *err);
void bt_json_survey_free(bt_json_survey *survey);

/* The path to a member, or to an array's items if `key.data` is NULL. False if none was seen. */
bool bt_json_survey_find(bt_json_survey *survey, size_t parent, batten_bytes key, size_t *out);
bool bt_json_survey_has_number(const bt_json_survey *survey, size_t path);

#endif
