/* Prints Arrow values as JSON. */
#include "batten/json.h"

#include "array/array.h"
#include "array/check_views.h"
#include "base/interrupt.h"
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

typedef struct printer {
    bt_vec text;
    batten_json_output output; /* NULL to keep all of the text. */
    void *context;
    batten_error *err;
} printer;

static batten_status put_value(printer *out, batten_value value);

static void put(printer *out, const char *text) {
    bt_vec_append(&out->text, text, strlen(text));
}

static batten_status flush(printer *out) {
    BT_TRY(bt_vec_check(&out->text, out->err));
    BT_TRY(bt_check_interrupt(out->err));
    if (!out->output || out->text.size == 0) return BATTEN_OK;
    int failure = out->output(out->context, out->text.data, out->text.size);
    out->text.size = 0;
    if (failure == 0) return BATTEN_OK;
    bt_error_set(out->err, BATTEN_IO, "cannot write JSON: %s", strerror(failure));
    if (out->err) out->err->system_errno = failure;
    return BATTEN_IO;
}

static batten_status flush_if_full(printer *out) {
    return out->text.size >= CHUNK_SIZE || out->text.failed ? flush(out) : BATTEN_OK;
}

static batten_status put_quoted(printer *out, batten_bytes bytes, bool is_text) {
    put(out, "\"");
    while (bytes.size > 0) {
        size_t size = BT_MIN(bytes.size, CHUNK_SIZE);
        while (is_text && size < bytes.size && bt_utf8_is_continuation(bytes.data[size])) size++;
        batten_bytes chunk = {bt_bytes_take(&bytes, size), size};
        (is_text ? bt_json_escape : bt_base64_encode)(chunk, &out->text);
        BT_TRY(flush_if_full(out));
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
    char text[BT_NUMBER_TEXT_SIZE];
    if (field->metadata_count > 0 && bt_dtype_is_stored_as_bits(bt_scalar_dtype(field))) {
        put_float(out, bt_array_bytes_at(value.array, value.index), bt_scalar_dtype(field));
    } else if (field->type == BATTEN_TYPE_INT8 && bt_value_dtype(field) == BATTEN_DTYPE_BOOL) {
        put(out, number ? "true" : "false");
    } else if (field->type == BATTEN_TYPE_UINT64) {
        bt_vec_append(&out->text, text, bt_unsigned_to_text((uint64_t)number, text));
    } else {
        bt_vec_append(&out->text, text, bt_signed_to_text(number, text));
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

static batten_status put_record(printer *out, batten_value record) {
    const batten_schema *schema = record.array->schema;
    put(out, "{");
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i > 0) put(out, ",");
        BT_TRY(put_quoted(out, bt_text(schema->children[i]->name), true));
        put(out, ":");
        BT_TRY(put_value(out, batten_value_field_at(record, i)));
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
    BT_TRY(flush_if_full(out));
    bool is_null = !value.array || bt_array_is_null(value.array, value.index);
    batten_type type = is_null ? BATTEN_TYPE_NULL : value.array->schema->type;
    switch (type) {
    case BATTEN_TYPE_NULL: put(out, "null"); break;
    case BATTEN_TYPE_BOOL: put(out, batten_value_bool(value) ? "true" : "false"); break;
    case BATTEN_TYPE_FLOAT32: put_float32(out, value); break;
    case BATTEN_TYPE_FLOAT16:
    case BATTEN_TYPE_FLOAT64: put_float(out, batten_value_bytes(value), (batten_dtype)type); break;
    case BATTEN_TYPE_STRUCT:
    case BATTEN_TYPE_FIXED_LIST: return put_tensor_or_stored(out, value);
    default:
        if (bt_is_list(type) || type == BATTEN_TYPE_MAP) return put_list(out, value);
        if (bt_is_string(type) || (bt_is_binary(type) && !bt_is_uuid(value.array->schema)))
            return put_quoted(out, batten_value_bytes(value), bt_is_string(type));
        (bt_is_integer(type) ? put_integer : put_other_scalar)(out, value);
    }
    return BATTEN_OK;
}

static batten_status put_rows(printer *out, const batten_array *rows) {
    for (int64_t row = 0; row < rows->length; row++) {
        BT_TRY(put_record(out, (batten_value){rows, row}));
        put(out, "\n");
        BT_TRY(flush_if_full(out));
    }
    return flush(out);
}

batten_status batten_json_write_rows(const batten_array *rows, batten_json_output output,
                                     void *context, batten_error *err) {
    if (rows->schema->type != BATTEN_TYPE_STRUCT || !output)
        return bt_fail(err, BATTEN_INVALID, "writing JSON takes a struct array and an output");
    BT_TRY(bt_array_check_views(rows, err));
    printer out = {.output = output, .context = context, .err = err};
    batten_status status = put_rows(&out, rows);
    bt_vec_free(&out.text);
    return status;
}

batten_status batten_json_value_text(batten_value value, char **out, batten_error *err) {
    *out = NULL;
    printer kept = {.err = err};
    batten_status status = put_value(&kept, value);
    if (status == BATTEN_OK) status = bt_vec_to_text(&kept.text, out, err);
    bt_vec_free(&kept.text);
    return status;
}
