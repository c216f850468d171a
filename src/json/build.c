#include "json/build.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "array/array.h"
#include "base/text.h"
#include "codec/base64.h"
#include "scalar/charconv.h"
#include "scalar/number_text.h"
#include "scalar/time_text.h"
#include "type/class.h"
#include "type/uuid.h"

/* Where a value is bound for. */
typedef struct place {
    const struct place *parent;
    batten_bytes key;           /* Its `data` is NULL for the root, and for an item of a list. */
    const batten_schema *field; /* NULL for a new one. */
    bt_json_survey *survey;     /* NULL if it has not seen this path. */
    size_t path;                /* Its number in the survey. */
} place;

static batten_status build_value(batten_builder *builder, const bt_json *value, const place *at,
                                 batten_error *err);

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

static const place *root_of(const place *at) {
    return at->parent ? root_of(at->parent) : at;
}

static void find_in_survey(place *at) {
    const place *parent = at->parent;
    if (parent->survey && bt_json_survey_find(parent->survey, parent->path, at->key, &at->path))
        at->survey = parent->survey;
}

/* Keys mostly come in the schema's order, so the search starts at `*next`. */
static const batten_schema *member_field(const place *at, const char *key, size_t *next) {
    if (type_at(at) == BATTEN_TYPE_MAP) return map_part(at->field, 1);
    size_t count = type_at(at) == BATTEN_TYPE_STRUCT ? at->field->child_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (*next == count) *next = 0;
        const batten_schema *child = at->field->children[(*next)++];
        if (strcmp(child->name, key) == 0) return bt_schema_decoded(child);
    }
    return NULL;
}

static place item_place(const place *at) {
    place out = {at};
    find_in_survey(&out);
    if (bt_is_list(type_at(at))) out.field = bt_schema_decoded(at->field->children[0]);
    return out;
}

static void append_path(const place *at, bt_vec *out) {
    if (at->parent) append_path(at->parent, out);
    if (!at->key.data) return;
    if (out->size > 0) bt_vec_append_byte(out, '.');
    bt_vec_append(out, at->key.data, at->key.size);
}

static batten_status refuse(const place *at, batten_bytes text, const char *fault,
                            batten_error *err) {
    bt_vec path = {0};
    append_path(at, &path);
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
    return at->survey && bt_json_survey_has_number(at->survey, at->path);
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
    if (bt_is_binary(type_at(at)))
        return (kind_at(at) == BATTEN_KIND_UUID ? build_uuid : build_bytes)(builder, text, at, err);
    if (bt_is_decimal(type_at(at))) {
        batten_builder_decimal(builder, (const char *)text.data, text.size);
        return BATTEN_OK;
    }
    if (is_float_word(text, &number)) {
        if (type_at(at) == BATTEN_TYPE_NULL && !root_of(at)->survey)
            return bt_fail(err, BATTEN_NOT_FOUND, "the records need a survey");
        if (holds_numbers(at)) {
            batten_builder_float(builder, number);
            return BATTEN_OK;
        }
    }
    batten_builder_string_sized(builder, (const char *)text.data, text.size);
    return BATTEN_OK;
}

/* The nearest double. It is an error if that loses an integer's digits, or the whole number. */
static batten_status read_double(const bt_json *value, const place *at, double *out,
                                 batten_error *err) {
    batten_bytes text = bt_json_text(value);
    bool is_in_range = bt_double_of_chars((const char *)text.data, text.size, out);
    if (bt_json_type_of(value) == BT_JSON_INTEGER) {
        char exact[DBL_MAX_10_EXP + sizeof "-1"] = "";
        if (is_in_range) (void)snprintf(exact, sizeof exact, "%.0f", *out);
        if (bt_bytes_equal(bt_text(exact), text)) return BATTEN_OK;
        return refuse(at, text, "is beyond 64 bits; put it in quotes to keep it as text", err);
    }
    if (!is_in_range) return refuse(at, text, "is too large or too small for a float64", err);
    if (isnan(*out)) *out = NAN; /* printf() writes -nan, which means no more than nan. */
    return BATTEN_OK;
}

/* In a float32 field, "0.1" stands for the float32 that prints so, and does not widen the field. */
static double at_width(double number, const place *at) {
    if (!at->field || type_at(at) == BATTEN_TYPE_FLOAT64) return number;
    batten_dtype dtype = bt_value_dtype(at->field);
    return bt_dtype_is_real(dtype) ? bt_float_printed_as(number, dtype) : number;
}

static batten_status build_number(batten_builder *builder, const bt_json *value, const place *at,
                                  batten_error *err) {
    batten_bytes text = bt_json_text(value);
    bool is_negative_zero = bt_is_float(type_at(at)) && bt_bytes_equal(text, bt_text("-0"));
    int64_t integer;
    uint64_t big;
    if (!is_negative_zero && bt_json_int64(value, &integer)) {
        batten_builder_int(builder, integer);
    } else if (!is_negative_zero && bt_json_uint64(value, &big)) {
        batten_builder_uint(builder, big);
    } else if (bt_is_decimal(type_at(at)) && bt_is_digit(text.data[text.data[0] == '-'])) {
        batten_builder_decimal(builder, (const char *)text.data, text.size);
    } else {
        double number;
        BT_TRY(read_double(value, at, &number, err));
        batten_builder_float(builder, at_width(number, at));
    }
    return BATTEN_OK;
}

/* Values that are written as arrays and objects. */

static bool is_array(const bt_json *value) {
    return bt_json_type_of(value) == BT_JSON_ARRAY;
}

static bool is_pair(const bt_json *value) {
    return is_array(value) && bt_json_count(value) == 2;
}

static bool read_integer(const bt_json *value, int64_t least, int64_t most, int64_t *out) {
    return bt_json_int64(value, out) && *out >= least && *out <= most;
}

/* The object's members of these names; false if it has any others, or one of them twice. */
static bool read_members(const bt_json *object, const char *const *names, size_t count,
                         const bt_json **out) {
    for (const bt_json *key = bt_json_first(object); key; key = bt_json_next(object, key)) {
        size_t i = 0;
        while (i < count && !bt_bytes_equal(bt_json_text(key), bt_text(names[i]))) i++;
        if (i == count || out[i]) return false;
        out[i] = bt_json_value_of(key);
    }
    return true;
}

static batten_status build_interval(batten_builder *builder, const bt_json *object, const place *at,
                                    batten_error *err) {
    static const char *const names[] = {"months", "days", "nanoseconds"};
    const bt_json *given[3] = {0};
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

static batten_status build_empty_tensor(batten_builder *builder, const bt_json *object,
                                        const place *at, batten_error *err) {
    static const char *const names[] = {"data", "shape"};
    const bt_json *given[2] = {0};
    int64_t shape[BATTEN_MAX_RANK];
    bool fits = read_members(object, names, 2, given) && is_array(given[0]) && is_array(given[1]) &&
                !bt_json_first(given[0]) && bt_json_count(given[1]) <= BATTEN_MAX_RANK;
    size_t rank = 0;
    bool is_empty = false;
    for (const bt_json *axis = bt_json_first(given[1]); axis && fits;
         axis = bt_json_next(given[1], axis), rank++) {
        fits = read_integer(axis, 0, INT64_MAX, &shape[rank]);
        is_empty = is_empty || (fits && shape[rank] == 0);
    }
    if (!fits || !is_empty)
        return refuse(at, bt_text("{...}"), "is no tensor; give one as nested lists", err);
    batten_builder_tensor(builder, batten_schema_dtype(at->field), (int32_t)rank, shape, "");
    return BATTEN_OK;
}

static batten_status build_complex(batten_builder *builder, const bt_json *pair, const place *at,
                                   batten_error *err) {
    place part = item_place(at);
    double parts[2];
    const bt_json *value = bt_json_first(pair);
    for (size_t i = 0; i < 2; i++, value = bt_json_next(pair, value)) {
        bt_json_type type = bt_json_type_of(value);
        int64_t integer;
        if (read_integer(value, -(INT64_C(1) << 53), INT64_C(1) << 53, &integer)) {
            parts[i] = copysign((double)integer, bt_json_text(value).data[0] == '-' ? -1 : 1);
        } else if (type == BT_JSON_FLOAT || type == BT_JSON_INTEGER) {
            BT_TRY(read_double(value, at, &parts[i], err));
            parts[i] = at_width(parts[i], &part);
        } else if (type != BT_JSON_STRING || !is_float_word(bt_json_text(value), &parts[i])) {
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

static batten_status build_map(batten_builder *builder, const bt_json *pairs, const place *at,
                               batten_error *err) {
    batten_builder_begin_map(builder);
    for (const bt_json *pair = bt_json_first(pairs); pair; pair = bt_json_next(pairs, pair)) {
        if (!is_pair(pair))
            return refuse(at, bt_text("[...]"), "is not a list of [key, value] pairs", err);
        const bt_json *value = bt_json_first(pair);
        for (size_t half = 0; half < 2; half++, value = bt_json_next(pair, value)) {
            place part = {at, .field = map_part(at->field, half)};
            BT_TRY(build_value(builder, value, &part, err));
        }
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_list(batten_builder *builder, const bt_json *list, const place *item,
                                batten_error *err) {
    batten_builder_begin_list(builder);
    for (const bt_json *value = bt_json_first(list); value; value = bt_json_next(list, value))
        BT_TRY(build_value(builder, value, item, err));
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_array(batten_builder *builder, const bt_json *list, const place *at,
                                 batten_error *err) {
    if (type_at(at) == BATTEN_TYPE_MAP) return build_map(builder, list, at, err);
    batten_kind kind = kind_at(at);
    if (kind == BATTEN_KIND_COMPLEX && is_pair(list)) return build_complex(builder, list, at, err);
    place item = item_place(at);
    if (kind == BATTEN_KIND_TENSOR) {
        /* In a tensor, a nested list is another axis unless it is a complex element, which is
         * written as a list of two numbers. */
        item.field = bt_schema_decoded(bt_tensor_element(at->field));
        const bt_json *inner = list;
        for (int i = kind_at(&item) == BATTEN_KIND_COMPLEX ? 2 : 1; i > 0; i--)
            inner = is_array(inner) ? bt_json_first(inner) : NULL;
        if (is_array(inner)) item.field = at->field;
    }
    return build_list(builder, list, &item, err);
}

static batten_status build_object(batten_builder *builder, const bt_json *object, const place *at,
                                  batten_error *err) {
    if (type_at(at) >= BATTEN_TYPE_INTERVAL_MONTHS &&
        type_at(at) <= BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO)
        return build_interval(builder, object, at, err);
    if (kind_at(at) == BATTEN_KIND_TENSOR) return build_empty_tensor(builder, object, at, err);

    size_t next = 0;
    batten_builder_begin_record(builder);
    for (const bt_json *key = bt_json_first(object); key; key = bt_json_next(object, key)) {
        batten_bytes name = bt_json_text(key);
        place inner = {at, name, member_field(at, (const char *)name.data, &next)};
        find_in_survey(&inner);
        batten_builder_key_sized(builder, (const char *)name.data, name.size);
        BT_TRY(build_value(builder, bt_json_value_of(key), &inner, err));
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_value(batten_builder *builder, const bt_json *value, const place *at,
                                 batten_error *err) {
    switch (bt_json_type_of(value)) {
    case BT_JSON_NULL: batten_builder_null(builder); break;
    case BT_JSON_BOOL: batten_builder_bool(builder, bt_json_is_true(value)); break;
    case BT_JSON_INTEGER:
    case BT_JSON_FLOAT: return build_number(builder, value, at, err);
    case BT_JSON_STRING: return build_string(builder, bt_json_text(value), at, err);
    case BT_JSON_ARRAY: return build_array(builder, value, at, err);
    case BT_JSON_OBJECT: return build_object(builder, value, at, err);
    }
    return BATTEN_OK;
}

batten_status bt_json_build(batten_builder *builder, const bt_json *record,
                            const batten_schema *schema, bt_json_survey *survey,
                            batten_error *err) {
    place root = {.field = schema, .survey = survey, .path = BT_JSON_ROOT_PATH};
    BT_TRY(build_value(builder, record, &root, err));
    return batten_builder_check(builder, err);
}
