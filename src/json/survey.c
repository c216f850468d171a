#include "json/survey.h"

static batten_bytes name_of(bt_json_survey *survey, size_t parent, batten_bytes key) {
    if (!key.data) key = bt_text("\xFF"); /* No key that is UTF-8 equals it. */
    survey->name.size = 0;
    bt_vec_append(&survey->name, &parent, sizeof parent);
    bt_vec_append(&survey->name, key.data, key.size);
    return bt_vec_bytes(&survey->name);
}

bool bt_json_survey_find(bt_json_survey *survey, size_t parent, batten_bytes key, size_t *out) {
    if (bt_names_count(&survey->paths) == 0) return false;
    *out = bt_names_find(&survey->paths, name_of(survey, parent, key));
    return *out != BT_NO_NAME;
}

bool bt_json_survey_has_number(const bt_json_survey *survey, size_t path) {
    BT_ASSERT(path < survey->has_number.size);
    return survey->has_number.data[path];
}

static batten_status find_or_add(bt_json_survey *survey, size_t parent, batten_bytes key,
                                 size_t *out, batten_error *err) {
    batten_bytes name = name_of(survey, parent, key);
    BT_TRY(bt_vec_check(&survey->name, err));
    *out = bt_names_find(&survey->paths, name);
    if (*out != BT_NO_NAME) return BATTEN_OK;
    *out = bt_names_count(&survey->paths);
    bt_vec_append_byte(&survey->has_number, false);
    BT_TRY(bt_vec_check(&survey->has_number, err));
    return bt_names_add(&survey->paths, name, err);
}

static batten_status add_container(bt_json_survey *survey, size_t parent, const bt_json *container,
                                   batten_error *err) {
    bool is_object = bt_json_type_of(container) == BT_JSON_OBJECT;
    size_t path = 0;
    if (!is_object) BT_TRY(find_or_add(survey, parent, (batten_bytes){0}, &path, err));
    for (const bt_json *item = bt_json_first(container); item;
         item = bt_json_next(container, item)) {
        if (is_object) BT_TRY(find_or_add(survey, parent, bt_json_text(item), &path, err));
        const bt_json *value = is_object ? bt_json_value_of(item) : item;
        bt_json_type type = bt_json_type_of(value);
        if (type == BT_JSON_INTEGER || type == BT_JSON_FLOAT) survey->has_number.data[path] = true;
        if (bt_json_is_container(value)) BT_TRY(add_container(survey, path, value, err));
    }
    return BATTEN_OK;
}

batten_status bt_json_survey_add(bt_json_survey *survey, const bt_json *record, batten_error *err) {
    return add_container(survey, BT_JSON_ROOT_PATH, record, err);
}

batten_status bt_json_survey_borrow(const bt_json_survey *survey, bt_json_survey *out,
                                    batten_error *err) {
    *out = (bt_json_survey){survey->paths, survey->has_number};
    return bt_vec_reserve(&out->name, survey->name.capacity) ? BATTEN_OK : bt_no_memory(err);
}

void bt_json_survey_free(bt_json_survey *survey) {
    bt_names_free(&survey->paths);
    bt_vec_free(&survey->has_number);
    bt_vec_free(&survey->name);
    *survey = (bt_json_survey){0};
}
