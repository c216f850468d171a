#include "json/print.h"

#include "array/array.h"
#include "base/utf8.h"
#include "codec/base64.h"
#include "codec/json.h"
#include "scalar/number_text.h"
#include "scalar/time_text.h"
#include "tensor/locate.h"
#include "type/class.h"
#include "type/uuid.h"

/* A multiple of 3, so that chunks of base64 join with no padding between them. */
enum { CHUNK_SIZE = 3 << 15 };

typedef bt_json_printer printer;

static batten_status put_value(printer *out, batten_value value);

static inline void put(printer *out, const char *text) {
    bt_vec_append(&out->text, text, strlen(text));
}

static inline batten_status check_room(printer *out) {
    BT_TRY(bt_vec_check(&out->text, out->err));
    return out->text.size >= out->full_size ? out->when_full(out) : BATTEN_OK;
}

static batten_status put_quoted(printer *out, batten_bytes bytes, bool is_text) {
    put(out, "\"");
    while (bytes.size > 0) {
        size_t size = BT_MIN(bytes.size, CHUNK_SIZE);
        while (is_text && size < bytes.size && bt_utf8_is_continuation(bytes.data[size])) size++;
        batten_bytes chunk = {bt_bytes_take(&bytes, size), size};
        (is_text ? bt_json_escape : bt_base64_encode)(chunk, &out->text);
        BT_TRY(check_room(out));
    }
    put(out, "\"");
    return BATTEN_OK;
}

/* JSON has no number for NaN or an infinity, so those become strings. */
static void put_float(printer *out, batten_bytes stored, batten_dtype dtype) {
    uint64_t bits = 0;
    char text[BT_NUMBER_TEXT_SIZE];
    memcpy(&bits, stored.data, stored.size);
    size_t size = bt_float_to_text(bits, dtype, text);
    bool is_word = text[size - 1] > '9';
    if (is_word) put(out, "\"");
    bt_vec_append(&out->text, text, size);
    if (is_word) put(out, "\"");
}

/* A bfloat16 that is stored as float32 is the upper half of it, and prints with fewer digits. */
static void put_float32(printer *out, batten_value value) {
    batten_bytes stored = batten_value_bytes(value);
    bool is_narrower = bt_load_u16(stored.data) == 0 &&
                       bt_value_dtype(value.array->schema) == BATTEN_DTYPE_BFLOAT16;
    if (is_narrower) bt_bytes_take(&stored, 2);
    put_float(out, stored, is_narrower ? BATTEN_DTYPE_BFLOAT16 : BATTEN_DTYPE_FLOAT32);
}

static void put_integer(printer *out, batten_value value) {
    const batten_schema *field = value.array->schema;
    int64_t number = bt_array_integer_at(value.array, value.index);
    if (field->metadata_count > 0 && bt_dtype_is_stored_as_bits(bt_scalar_dtype(field))) {
        put_float(out, bt_array_bytes_at(value.array, value.index), bt_scalar_dtype(field));
    } else if (field->type == BATTEN_TYPE_INT8 && bt_value_dtype(field) == BATTEN_DTYPE_BOOL) {
        put(out, number ? "true" : "false");
    } else if (bt_vec_reserve(&out->text, BT_NUMBER_TEXT_SIZE)) {
        char *end = (char *)out->text.data + out->text.size;
        out->text.size += field->type == BATTEN_TYPE_UINT64
                              ? bt_unsigned_to_text((uint64_t)number, end)
                              : bt_signed_to_text(number, end);
    }
}

/* A scalar that is neither an integer nor a float. */
static void put_other_scalar(printer *out, batten_value value) {
    const batten_schema *field = value.array->schema;
    if (bt_is_temporal(field->type)) {
        put(out, "\"");
        bt_temporal_to_text(field, bt_array_integer_at(value.array, value.index), &out->text);
        put(out, "\"");
    } else if (bt_is_uuid(field)) {
        put(out, "\"");
        bt_uuid_to_text(batten_value_bytes(value).data, &out->text);
        put(out, "\"");
    } else if (bt_is_decimal(field->type)) {
        char text[BATTEN_DECIMAL_TEXT_SIZE];
        put(out, "\"");
        bt_vec_append(&out->text, text, batten_value_decimal(value, text));
        put(out, "\"");
    } else {
        batten_interval interval = batten_value_interval(value);
        bt_vec_printf(&out->text, "{\"months\":%d,\"days\":%d,\"nanoseconds\":%lld}",
                      interval.months, interval.days, (long long)interval.nanoseconds);
    }
}

/* As batten_value_field_at(), for a record that is not null. Few fields need resolving. */
static inline batten_value field_of(batten_value record, size_t index) {
    batten_value field = {record.array->children[index], record.array->offset + record.index};
    bool is_plain = field.array->schema->child_count == 0;
    return is_plain ? field : batten_array_at(field.array, field.index);
}

static batten_status put_record(printer *out, batten_value record) {
    const batten_schema *schema = record.array->schema;
    put(out, "{");
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i > 0) put(out, ",");
        BT_TRY(put_quoted(out, bt_text(schema->children[i]->name), true));
        put(out, ":");
        BT_TRY(put_value(out, field_of(record, i)));
    }
    put(out, "}");
    return BATTEN_OK;
}

/* Keys need not be text or unique, so a map is a list of pairs. */
static batten_status put_pair(printer *out, batten_value entry) {
    put(out, "[");
    BT_TRY(put_value(out, batten_value_field_at(entry, 0)));
    put(out, ",");
    BT_TRY(put_value(out, batten_value_field_at(entry, 1)));
    put(out, "]");
    return BATTEN_OK;
}

static batten_status put_list(printer *out, batten_value list) {
    bool is_map = list.array->schema->type == BATTEN_TYPE_MAP;
    bt_span span = bt_array_list_at(list.array, list.index);
    put(out, "[");
    for (int64_t i = 0; i < span.count; i++) {
        if (i > 0) put(out, ",");
        batten_value item = batten_array_at(list.array->children[0], span.start + i);
        BT_TRY(is_map ? put_pair(out, item) : put_value(out, item));
    }
    put(out, "]");
    return BATTEN_OK;
}

/* A tensor's axes in the order that its values have, each with its step in the stored elements. */
typedef struct tensor_axes {
    const batten_array *elements;
    int32_t rank;
    int64_t shape[BATTEN_MAX_RANK], steps[BATTEN_MAX_RANK];
} tensor_axes;

static batten_status put_axis(printer *out, const tensor_axes *axes, int32_t axis, int64_t place) {
    if (axis == axes->rank) return put_value(out, batten_array_at(axes->elements, place));
    put(out, "[");
    for (int64_t i = 0; i < axes->shape[axis]; i++) {
        if (i > 0) put(out, ",");
        BT_TRY(put_axis(out, axes, axis + 1, place + i * axes->steps[axis]));
    }
    put(out, "]");
    return BATTEN_OK;
}

static batten_status put_tensor(printer *out, const bt_tensor_type *type,
                                const bt_tensor_place *place) {
    tensor_axes axes = {.elements = place->elements, .rank = place->rank};
    for (int32_t axis = 0; axis < axes.rank; axis++) {
        int32_t stored = type->is_permuted ? type->permutation[axis] : axis;
        axes.shape[axis] = place->shape[stored];
        axes.steps[axis] = place->span.count > 0;
        while (++stored < axes.rank) axes.steps[axis] *= place->shape[stored];
    }
    if (axes.rank < 2 || place->span.count > 0) return put_axis(out, &axes, 0, place->span.start);

    /* Nested lists cannot show a shape such as (0, 3). */
    put(out, "{\"data\":[],\"shape\":[");
    for (int32_t axis = 0; axis < axes.rank; axis++)
        bt_vec_printf(&out->text, "%s%lld", axis > 0 ? "," : "", (long long)axes.shape[axis]);
    put(out, "]}");
    return BATTEN_OK;
}

/* A struct or a fixed list, which may be a tensor. One that only looks like a tensor, with a shape
 * that disagrees with its data, is printed as it is stored. */
static batten_status put_tensor_or_stored(printer *out, batten_value value) {
    const batten_schema *field = value.array->schema;
    if (bt_tensor_form_of(field) != BT_TENSOR_NONE) {
        bt_tensor_type type;
        bt_tensor_place place;
        batten_status status = bt_tensor_type_of(field, &type, NULL);
        if (status == BATTEN_OK)
            status = bt_tensor_at(value.array, &type, value.index, &place, NULL);
        if (status == BATTEN_OK) return put_tensor(out, &type, &place);
        if (status == BATTEN_NO_MEMORY) return bt_no_memory(out->err);
    }
    return field->type == BATTEN_TYPE_STRUCT ? put_record(out, value) : put_list(out, value);
}

static batten_status put_value(printer *out, batten_value value) {
    BT_TRY(check_room(out));
    bool is_null = !value.array || bt_array_is_null(value.array, value.index);
    batten_type type = is_null ? BATTEN_TYPE_NULL : value.array->schema->type;
    switch (type) {
    case BATTEN_TYPE_NULL: put(out, "null"); break;
    case BATTEN_TYPE_BOOL: put(out, batten_value_bool(value) ? "true" : "false"); break;
    case BATTEN_TYPE_FLOAT32: put_float32(out, value); break;
    case BATTEN_TYPE_FLOAT16:
    case BATTEN_TYPE_FLOAT64:
        put_float(out, bt_array_bytes_at(value.array, value.index), (batten_dtype)type);
        break;
    case BATTEN_TYPE_STRUCT:
    case BATTEN_TYPE_FIXED_LIST: return put_tensor_or_stored(out, value);
    default:
        if (bt_is_list(type) || type == BATTEN_TYPE_MAP) return put_list(out, value);
        if (bt_is_string(type) || (bt_is_binary(type) && !bt_is_uuid(value.array->schema)))
            return put_quoted(out, bt_array_bytes_at(value.array, value.index), bt_is_string(type));
        (bt_is_integer(type) ? put_integer : put_other_scalar)(out, value);
    }
    return BATTEN_OK;
}

batten_status bt_json_print_value(printer *out, batten_value value) {
    return put_value(out, value);
}

batten_status bt_json_keys_of(const batten_schema *schema, bt_json_keys *out, batten_error *err) {
    *out = (bt_json_keys){0};
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i > 0) bt_vec_append_byte(&out->text, ',');
        bt_vec_append_byte(&out->text, '"');
        bt_json_escape(bt_text(schema->children[i]->name), &out->text);
        bt_vec_append(&out->text, "\":", 2);
        bt_vec_append(&out->ends, &out->text.size, sizeof(size_t));
    }
    BT_TRY(bt_vec_check(&out->text, err));
    return bt_vec_check(&out->ends, err);
}

void bt_json_keys_free(bt_json_keys *keys) {
    bt_vec_free(&keys->text);
    bt_vec_free(&keys->ends);
}

batten_status bt_json_print_row(printer *out, const bt_json_keys *keys, batten_value row) {
    const size_t *ends = BT_VEC_ITEMS(&keys->ends, size_t);
    bool is_null = bt_array_is_null(row.array, row.index);
    put(out, "{");
    for (size_t i = 0, start = 0; i < BT_VEC_COUNT(&keys->ends, size_t); start = ends[i++]) {
        bt_vec_append(&out->text, keys->text.data + start, ends[i] - start);
        BT_TRY(put_value(out, is_null ? (batten_value){0} : field_of(row, i)));
    }
    put(out, "}\n");
    return check_room(out);
}
