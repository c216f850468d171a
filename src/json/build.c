#include "json/build.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "codec/base64.h"
#include "scalar/scalar.h"
#include "scalar/time_text.h"
#include "type/uuid.h"
#include "json/number_text.h"

/* Where a value is bound for. */
typedef struct place {
    const struct place *parent;
    batten_bytes key;           /* Its `data` is NULL for the root, and for an item of a list. */
    const batten_schema *field; /* NULL for a new one. */
    json_object *survey;        /* NULL if no number was seen here. */
} place;

static batten_status build_value(batten_builder *builder, json_object *value, const place *at,
                                 batten_error *err);

/* Surveys. No key that is UTF-8 equals these two. */

static const char number_mark[] = "\xFF#", items_mark[] = "\xFF[";

/* json-c wants a NUL after a key. Places whose long keys start alike share their findings. */
typedef struct survey_key {
    char text[256];
} survey_key;

static survey_key survey_key_of(batten_bytes key) {
    survey_key out;
    size_t size = BT_MIN(key.size, sizeof out.text - 1);
    bt_copy(out.text, key.data, size);
    out.text[size] = '\0';
    return out;
}

static batten_status survey_under(json_object *survey, const char *key, json_object *value,
                                  batten_error *err) {
    json_object *child = json_object_object_get(survey, key);
    if (!child) {
        child = json_object_new_object();
        if (!child || json_object_object_add(survey, key, child) != 0) {
            json_object_put(child);
            return bt_no_memory(err);
        }
    }
    return bt_json_survey(child, value, err);
}

batten_status bt_json_survey(json_object *survey, json_object *record, batten_error *err) {
    switch (json_object_get_type(record)) {
    case json_type_int:
    case json_type_double: return survey_under(survey, number_mark, NULL, err);
    case json_type_array:
        for (size_t i = 0; i < json_object_array_length(record); i++)
            BT_TRY(survey_under(survey, items_mark, json_object_array_get_idx(record, i), err));
        return BATTEN_OK;
    case json_type_object:
        for (struct lh_entry *at = bt_json_first_member(record); at; at = lh_entry_next(at)) {
            survey_key key = survey_key_of(bt_json_member_key(at));
            BT_TRY(survey_under(survey, key.text, lh_entry_v(at), err));
        }
        return BATTEN_OK;
    default: return BATTEN_OK;
    }
}

bool bt_json_needs_survey(batten_bytes text) {
    return memmem(text.data, text.size, "\"NaN\"", 5) ||
           memmem(text.data, text.size, "Infinity\"", 9);
}

/* Places. */

static batten_type type_at(const place *at) {
    return at->field ? at->field->type : BATTEN_TYPE_NULL;
}

static batten_kind kind_at(const place *at) {
    return at->field && at->parent ? batten_schema_kind(at->field) : BATTEN_KIND_NULL;
}

static const batten_schema *map_part(const batten_schema *map, size_t index) {
    return bt_schema_decoded(map->children[0]->children[index]);
}

/* Keys mostly come in the schema's order, so the search starts at `*next`. */
static place member_place(const place *at, batten_bytes key, size_t *next) {
    place out = {at, key, NULL, NULL};
    if (at->survey) out.survey = json_object_object_get(at->survey, survey_key_of(key).text);
    if (type_at(at) == BATTEN_TYPE_MAP) out.field = map_part(at->field, 1);
    size_t count = type_at(at) == BATTEN_TYPE_STRUCT ? at->field->child_count : 0;
    for (size_t i = 0; i < count && !out.field; i++) {
        const batten_schema *child = at->field->children[(*next)++ % count];
        if (bt_bytes_equal(bt_text(child->name), key)) out.field = bt_schema_decoded(child);
    }
    return out;
}

static place item_place(const place *at) {
    place out = {at, {0}, NULL, NULL};
    if (at->survey) out.survey = json_object_object_get(at->survey, items_mark);
    if (bt_is_list(type_at(at))) out.field = bt_schema_decoded(at->field->children[0]);
    return out;
}

static void spell_place(const place *at, bt_vec *out) {
    if (at->parent) spell_place(at->parent, out);
    if (!at->key.data) return;
    if (out->size > 0) bt_vec_append_byte(out, '.');
    bt_vec_append(out, at->key.data, at->key.size);
}

static batten_status refuse(const place *at, batten_bytes text, const char *fault,
                            batten_error *err) {
    bt_vec path = {0};
    spell_place(at, &path);
    int shown = bt_excerpt_size(text);
    bt_error_set(err, BATTEN_SCHEMA, "field '%.*s': `%.*s%s` %s", (int)BT_MIN(path.size, 400),
                 path.data ? (const char *)path.data : "", shown, (const char *)text.data,
                 (size_t)shown < text.size ? "..." : "", fault);
    bt_vec_free(&path);
    return BATTEN_SCHEMA;
}

/* Scalars. */

/* For types that the builder has no function for. */
static batten_status build_stored(batten_builder *builder, const batten_schema *field,
                                  const void *stored, batten_error *err) {
    batten_array plan = {.schema = field, .length = 1}, *array;
    BT_TRY(bt_buffer_copy((batten_bytes){stored, bt_value_width(field)}, &plan.values, err));
    batten_status status = bt_array_new(&plan, &array, err);
    bt_array_plan_release(&plan);
    BT_TRY(status);
    batten_builder_values(builder, array, 0, 1);
    batten_array_release(array);
    return BATTEN_OK;
}

static bool is_float_word(batten_bytes text, double *out) {
    bool is_negative = bt_bytes_equal(text, bt_text("-Infinity"));
    bool is_nan = bt_bytes_equal(text, bt_text("NaN"));
    *out = is_nan ? NAN : is_negative ? -INFINITY : INFINITY;
    return is_nan || is_negative || bt_bytes_equal(text, bt_text("Infinity"));
}

static bool holds_numbers(const place *at) {
    if (type_at(at) != BATTEN_TYPE_NULL)
        return bt_is_float(type_at(at)) || bt_is_integer(type_at(at));
    return at->survey && json_object_object_get(at->survey, number_mark);
}

static batten_status build_temporal(batten_builder *builder, batten_bytes text, const place *at,
                                    batten_error *err) {
    const batten_schema *field = at->field;
    int64_t count;
    const char *fault = bt_parse_temporal(field, text, &count);
    if (fault) return refuse(at, text, fault, err);
    switch (field->type) {
    case BATTEN_TYPE_DATE32: batten_builder_date(builder, (int32_t)count); break;
    case BATTEN_TYPE_DATE64: return build_stored(builder, field, &count, err);
    case BATTEN_TYPE_DURATION: batten_builder_duration(builder, count, field->unit); break;
    case BATTEN_TYPE_TIMESTAMP:
        batten_builder_timestamp(builder, count, field->unit, field->time_zone);
        break;
    default: batten_builder_time(builder, count, field->unit);
    }
    return BATTEN_OK;
}

static batten_status build_bytes(batten_builder *builder, batten_bytes text, const place *at,
                                 batten_error *err) {
    bt_vec bytes = {0};
    bool is_base64 = text.size % 4 == 0 && bt_base64_decode(text, &bytes);
    batten_status status = bt_vec_check(&bytes, err);
    if (status == BATTEN_OK && !is_base64)
        status = refuse(at, text, "is not base64, and the field holds bytes", err);
    if (status == BATTEN_OK) batten_builder_bytes(builder, bytes.data, bytes.size);
    bt_vec_free(&bytes);
    return status;
}

static batten_status build_uuid(batten_builder *builder, batten_bytes text, const place *at,
                                batten_error *err) {
    uint8_t uuid[BT_UUID_SIZE];
    if (!bt_parse_uuid(text, uuid)) return refuse(at, text, "is not a UUID", err);
    batten_builder_uuid(builder, uuid);
    return BATTEN_OK;
}

static batten_status build_string(batten_builder *builder, batten_bytes text, const place *at,
                                  batten_error *err) {
    double number;
    if (bt_is_temporal(type_at(at))) return build_temporal(builder, text, at, err);
    if (kind_at(at) == BATTEN_KIND_UUID) return build_uuid(builder, text, at, err);
    if (bt_is_binary(type_at(at))) return build_bytes(builder, text, at, err);
    if (bt_is_decimal(type_at(at))) {
        batten_builder_decimal(builder, (const char *)text.data, text.size);
    } else if (holds_numbers(at) && is_float_word(text, &number)) {
        batten_builder_float(builder, number);
    } else {
        batten_builder_string_sized(builder, (const char *)text.data, text.size);
    }
    return BATTEN_OK;
}

/* The digits of a number that the parser marked as an integer; empty for any other. */
static batten_bytes marked_integer(const char *text) {
    size_t size = strspn(text, "-0123456789");
    return (batten_bytes){(const uint8_t *)text, strcmp(text + size, "e0") == 0 ? size : 0};
}

static batten_status check_float(double number, const char *text, const place *at,
                                 batten_error *err) {
    batten_bytes integer = marked_integer(text);
    if (integer.size > 18) {
        char exact[320];
        (void)snprintf(exact, sizeof exact, "%.0f", number);
        if (bt_bytes_equal(bt_text(exact), integer)) return BATTEN_OK;
        return refuse(at, integer, "is beyond 64 bits; put it in quotes to keep it as text", err);
    }
    if (isinf(number)) return refuse(at, bt_text(text), "is too large for a float64", err);
    if (number == 0 && strcspn(text, "123456789") < strcspn(text, "eE"))
        return refuse(at, bt_text(text), "is too small for a float64", err);
    return BATTEN_OK;
}

static double at_width(double number, const place *at) {
    batten_dtype dtype = at->field ? bt_scalar_dtype(at->field) : BATTEN_DTYPE_NONE;
    bool is_narrow = bt_dtype_is_real(dtype) && dtype != BATTEN_DTYPE_FLOAT64;
    return is_narrow ? bt_float_as_spelled(number, dtype) : number;
}

static batten_status build_float(batten_builder *builder, json_object *value, const place *at,
                                 batten_error *err) {
    double number = json_object_get_double(value);
    const char *text = bt_json_number_text(value);
    if (text && bt_is_decimal(type_at(at))) {
        batten_builder_decimal(builder, text, strlen(text));
    } else if (text && strcmp(text, "-0e0") == 0 && !bt_is_float(type_at(at))) {
        batten_builder_int(builder, 0);
    } else {
        if (text) BT_TRY(check_float(number, text, at, err));
        batten_builder_float(builder, at_width(number, at));
    }
    return BATTEN_OK;
}

static void build_integer(batten_builder *builder, json_object *value) {
    int64_t number = json_object_get_int64(value);
    if (number < INT64_MAX) {
        batten_builder_int(builder, number);
    } else {
        batten_builder_uint(builder, json_object_get_uint64(value));
    }
}

/* Values that are spelled as lists and objects. */

static bool is_pair(json_object *value) {
    return json_object_is_type(value, json_type_array) && json_object_array_length(value) == 2;
}

static bool read_integer(json_object *value, int64_t least, int64_t most, int64_t *out) {
    *out = json_object_get_int64(value);
    return json_object_is_type(value, json_type_int) && *out >= least && *out <= most &&
           (*out < INT64_MAX || json_object_get_uint64(value) == INT64_MAX);
}

/* The object's members of these names; false if it has any others, or one of them twice. */
static bool read_members(json_object *object, const char *const *names, size_t count,
                         json_object **out) {
    for (struct lh_entry *member = bt_json_first_member(object); member;
         member = lh_entry_next(member)) {
        size_t i = 0;
        while (i < count && !bt_bytes_equal(bt_json_member_key(member), bt_text(names[i]))) i++;
        if (i == count || out[i] || !(out[i] = lh_entry_v(member))) return false;
    }
    return true;
}

static batten_status build_interval(batten_builder *builder, json_object *object, const place *at,
                                    batten_error *err) {
    static const char *const names[] = {"months", "days", "nanoseconds"};
    json_object *given[3] = {0};
    int64_t parts[3] = {0};
    bool fits = read_members(object, names, 3, given);
    for (int i = 0; i < 3; i++) {
        int64_t most = i < 2 ? INT32_MAX : INT64_MAX;
        fits = fits && (!given[i] || read_integer(given[i], -most - 1, most, &parts[i]));
    }
    batten_interval interval = {(int32_t)parts[0], (int32_t)parts[1], parts[2]};
    int32_t day_time[] = {interval.days, (int32_t)(parts[2] / 1000000)};
    const void *stored = &interval;
    if (type_at(at) == BATTEN_TYPE_INTERVAL_MONTHS) fits = fits && !parts[1] && !parts[2];
    if (type_at(at) == BATTEN_TYPE_INTERVAL_DAY_TIME) {
        fits = fits && !parts[0] && day_time[1] * INT64_C(1000000) == parts[2];
        stored = day_time;
    }
    if (fits) return build_stored(builder, at->field, stored, err);
    return refuse(at, bt_text("{...}"), "is not months, days and nanoseconds that fit", err);
}

static batten_status build_empty_tensor(batten_builder *builder, json_object *object,
                                        const place *at, batten_error *err) {
    static const char *const names[] = {"data", "shape"};
    json_object *given[2] = {0};
    int64_t shape[BATTEN_MAX_RANK];
    bool fits =
        read_members(object, names, 2, given) && json_object_is_type(given[0], json_type_array) &&
        json_object_is_type(given[1], json_type_array) && json_object_array_length(given[0]) == 0 &&
        json_object_array_length(given[1]) <= BATTEN_MAX_RANK;
    size_t rank = fits ? json_object_array_length(given[1]) : 0;
    bool is_empty = false;
    for (size_t i = 0; i < rank && fits; i++) {
        fits = read_integer(json_object_array_get_idx(given[1], i), 0, INT64_MAX, &shape[i]);
        is_empty = is_empty || shape[i] == 0;
    }
    if (!fits || !is_empty)
        return refuse(at, bt_text("{...}"), "is no tensor; give one as nested lists", err);
    batten_builder_tensor(builder, batten_schema_dtype(at->field), (int32_t)rank, shape, "");
    return BATTEN_OK;
}

static batten_status build_complex(batten_builder *builder, json_object *pair, const place *at,
                                   batten_error *err) {
    place part = item_place(at);
    double parts[2];
    for (size_t i = 0; i < 2; i++) {
        json_object *value = json_object_array_get_idx(pair, i);
        json_type type = json_object_get_type(value);
        int64_t integer;
        if (type == json_type_double) {
            const char *text = bt_json_number_text(value);
            if (text) BT_TRY(check_float(json_object_get_double(value), text, at, err));
            parts[i] = at_width(json_object_get_double(value), &part);
        } else if (read_integer(value, -(INT64_C(1) << 53), INT64_C(1) << 53, &integer)) {
            parts[i] = (double)integer;
        } else if (type != json_type_string || !is_float_word(bt_jsonc_string(value), &parts[i])) {
            return refuse(at, bt_text("[...]"), "is not a real and an imaginary part", err);
        }
    }
    float narrow[] = {(float)parts[0], (float)parts[1]};
    bool is_narrow = type_at(&part) == BATTEN_TYPE_FLOAT32;
    for (size_t i = 0; i < 2; i++) is_narrow &= narrow[i] == parts[i] || isnan(parts[i]);
    batten_builder_scalar(builder, is_narrow ? BATTEN_DTYPE_COMPLEX64 : BATTEN_DTYPE_COMPLEX128,
                          is_narrow ? (const void *)narrow : parts);
    return BATTEN_OK;
}

static batten_status build_map(batten_builder *builder, json_object *pairs, const place *at,
                               batten_error *err) {
    batten_builder_begin_map(builder);
    for (size_t i = 0; i < json_object_array_length(pairs); i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);
        if (!is_pair(pair))
            return refuse(at, bt_text("[...]"), "is not a list of [key, value] pairs", err);
        for (size_t half = 0; half < 2; half++) {
            place part = {at, {0}, map_part(at->field, half), NULL};
            BT_TRY(build_value(builder, json_object_array_get_idx(pair, half), &part, err));
        }
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_list(batten_builder *builder, json_object *list, const place *item,
                                batten_error *err) {
    batten_builder_begin_list(builder);
    for (size_t i = 0; i < json_object_array_length(list); i++)
        BT_TRY(build_value(builder, json_object_array_get_idx(list, i), item, err));
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_array(batten_builder *builder, json_object *list, const place *at,
                                 batten_error *err) {
    if (type_at(at) == BATTEN_TYPE_MAP) return build_map(builder, list, at, err);
    batten_kind kind = kind_at(at);
    if (kind == BATTEN_KIND_COMPLEX && is_pair(list)) return build_complex(builder, list, at, err);
    place item = item_place(at);
    if (kind == BATTEN_KIND_TENSOR) {
        /* The items are further axes until they are elements, of which a complex one is a list. */
        item.field = bt_schema_decoded(bt_tensor_element(at->field));
        json_object *inner = list;
        for (int i = kind_at(&item) == BATTEN_KIND_COMPLEX ? 2 : 1; i > 0; i--) {
            bool is_list = json_object_is_type(inner, json_type_array);
            inner = is_list ? json_object_array_get_idx(inner, 0) : NULL;
        }
        if (json_object_is_type(inner, json_type_array)) item.field = at->field;
    }
    return build_list(builder, list, &item, err);
}

static batten_status build_object(batten_builder *builder, json_object *object, const place *at,
                                  batten_error *err) {
    if (type_at(at) >= BATTEN_TYPE_INTERVAL_MONTHS &&
        type_at(at) <= BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO)
        return build_interval(builder, object, at, err);
    if (kind_at(at) == BATTEN_KIND_TENSOR) return build_empty_tensor(builder, object, at, err);

    size_t next = 0;
    batten_builder_begin_record(builder);
    for (struct lh_entry *member = bt_json_first_member(object); member;
         member = lh_entry_next(member)) {
        place inner = member_place(at, bt_json_member_key(member), &next);
        batten_builder_key_sized(builder, (const char *)inner.key.data, inner.key.size);
        BT_TRY(build_value(builder, lh_entry_v(member), &inner, err));
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_value(batten_builder *builder, json_object *value, const place *at,
                                 batten_error *err) {
    switch (json_object_get_type(value)) {
    case json_type_null: batten_builder_null(builder); break;
    case json_type_boolean: batten_builder_bool(builder, json_object_get_boolean(value)); break;
    case json_type_int: build_integer(builder, value); break;
    case json_type_double: return build_float(builder, value, at, err);
    case json_type_string: return build_string(builder, bt_jsonc_string(value), at, err);
    case json_type_array: return build_array(builder, value, at, err);
    case json_type_object: return build_object(builder, value, at, err);
    }
    return BATTEN_OK;
}

batten_status bt_json_build(batten_builder *builder, json_object *record,
                            const batten_schema *schema, json_object *survey, batten_error *err) {
    place root = {.field = schema, .survey = survey};
    BT_TRY(build_value(builder, record, &root, err));
    return batten_builder_check(builder, err);
}
