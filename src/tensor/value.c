/* Reading single values, as batten/value.h describes. It is in this layer since one may be a
 * tensor. */
#include "batten/value.h"

#include "scalar/decimal.h"
#include "scalar/ticks.h"
#include "tensor/dense.h"
#include "tensor/locate.h"
#include "type/field.h"

static const batten_value nothing = {0};

batten_value batten_array_at(const batten_array *array, int64_t index) {
    if (!array || index < 0 || index >= array->length) return nothing;
    array = bt_array_resolve(array, &index);
    return (batten_value){array, index};
}

bool batten_value_is_null(batten_value value) {
    return !value.array || bt_array_is_null(value.array, value.index);
}

/* BATTEN_TYPE_NULL for a null. */
static batten_type type_of(batten_value value) {
    return batten_value_is_null(value) ? BATTEN_TYPE_NULL : value.array->schema->type;
}

batten_kind batten_value_kind(batten_value value) {
    return batten_value_is_null(value) ? BATTEN_KIND_NULL : batten_schema_kind(value.array->schema);
}

bool batten_value_bool(batten_value value) {
    batten_type type = type_of(value);
    if (type == BATTEN_TYPE_BOOL)
        return bt_bit(value.array->values.data, value.array->offset + value.index);
    return type == BATTEN_TYPE_INT8 && bt_class_of(value.array->schema) == BT_CLASS_BOOL &&
           batten_value_int(value) != 0;
}

int64_t batten_value_int(batten_value value) {
    batten_type type = type_of(value);
    bool is_count = type >= BATTEN_TYPE_DATE32 && type <= BATTEN_TYPE_DURATION;
    return bt_is_integer(type) || is_count ? bt_array_integer_at(value.array, value.index) : 0;
}

uint64_t batten_value_uint(batten_value value) {
    return (uint64_t)batten_value_int(value);
}

batten_bytes batten_value_bytes(batten_value value) {
    bt_layout layout = bt_types[type_of(value)].layout;
    bool has_bytes =
        layout == BT_LAYOUT_FIXED || layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_VIEWS;
    return has_bytes ? bt_array_bytes_at(value.array, value.index) : (batten_bytes){0};
}

double batten_value_float(batten_value value) {
    batten_type type = type_of(value);
    if (!bt_is_float(type) && !bt_is_integer(type)) return 0;
    bt_number number = bt_number_load(bt_scalar_dtype(value.array->schema),
                                      bt_array_bytes_at(value.array, value.index).data);
    if (number.form == BT_FLOATING) return number.real;
    return number.form == BT_SIGNED ? (double)number.integer : (double)number.big;
}

batten_status batten_value_complex(batten_value value, double parts[2], batten_error *err) {
    parts[0] = parts[1] = 0;
    if (batten_value_kind(value) != BATTEN_KIND_COMPLEX) {
        return bt_fail(err, BATTEN_SCHEMA, "the value is not a complex number");
    }
    int64_t first;
    BT_TRY(bt_complex_at(value.array, value.index, &first, err));
    parts[0] = batten_value_float((batten_value){value.array->children[0], first});
    parts[1] = batten_value_float((batten_value){value.array->children[0], first + 1});
    return BATTEN_OK;
}

size_t batten_value_decimal(batten_value value, char text[BATTEN_DECIMAL_TEXT_SIZE]) {
    bt_decimal decimal = {0};
    if (bt_is_decimal(type_of(value))) {
        bt_decimal_load(value.array->schema, bt_array_bytes_at(value.array, value.index).data,
                        &decimal);
    }
    return bt_decimal_to_text(&decimal, text);
}

batten_interval batten_value_interval(batten_value value) {
    const uint8_t *stored = batten_value_bytes(value).data;
    if (!stored) return (batten_interval){0};
    switch (type_of(value)) {
    case BATTEN_TYPE_INTERVAL_MONTHS: return (batten_interval){.months = bt_load_i32(stored)};
    case BATTEN_TYPE_INTERVAL_DAY_TIME:
        return (batten_interval){0, bt_load_i32(stored),
                                 bt_load_i32(stored + 4) * bt_tick_of_unit(BATTEN_MILLISECONDS)};
    case BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO:
        return (batten_interval){bt_load_i32(stored), bt_load_i32(stored + 4),
                                 bt_load_i64(stored + 8)};
    default: return (batten_interval){0};
    }
}

batten_value batten_value_field_at(batten_value record, size_t index) {
    if (type_of(record) != BATTEN_TYPE_STRUCT) return nothing;
    if (index >= record.array->schema->child_count) return nothing;
    return batten_array_at(record.array->children[index], record.array->offset + record.index);
}

batten_value batten_value_field(batten_value record, const char *name) {
    size_t index;
    if (!record.array || batten_schema_find(record.array->schema, name, &index, NULL)) {
        return nothing;
    }
    return batten_value_field_at(record, index);
}

static bool has_items(batten_value value) {
    batten_type type = type_of(value);
    return bt_is_list(type) || type == BATTEN_TYPE_MAP;
}

int64_t batten_value_length(batten_value list) {
    return has_items(list) ? bt_array_list_at(list.array, list.index).count : 0;
}

batten_value batten_value_item(batten_value list, int64_t index) {
    if (!has_items(list)) return nothing;
    bt_span items = bt_array_list_at(list.array, list.index);
    if (index < 0 || index >= items.count) return nothing;
    return batten_array_at(list.array->children[0], items.start + index);
}

static batten_status is_not(const char *wanted, batten_value value, batten_error *err) {
    if (batten_value_is_null(value)) return bt_fail(err, BATTEN_SCHEMA, "a null is not %s", wanted);
    const batten_schema *schema = value.array->schema;
    return bt_misfit(err, (&(bt_path){NULL, schema->name}), "%s is not %s", bt_label(schema).text,
                     wanted);
}

batten_status batten_value_items(batten_value list, batten_array **out, batten_error *err) {
    *out = NULL;
    if (!has_items(list)) return is_not("a list", list, err);
    bt_span items = bt_array_list_at(list.array, list.index);
    return batten_array_slice(list.array->children[0], items.start, items.count, out, err);
}

static batten_status array_nd_at(batten_value value, batten_tensor *out, batten_error *err) {
    batten_array *items;
    BT_TRY(batten_value_items(value, &items, err));
    batten_status status = batten_array_to_tensor(items, NULL, out, err);
    bt_release(items);
    if (status == BATTEN_INVALID) {
        return bt_corrupt(err, "field '%s': the lists of an array have several lengths",
                          value.array->schema->name);
    }
    bt_tensor_type type;
    int64_t size;
    /* With no items, only the type has the lengths of the other axes. */
    if (status == BATTEN_OK && out->shape[0] == 0 &&
        bt_array_nd_type(value.array->schema, &type, NULL) == BATTEN_OK) {
        type.shape[0] = 0;
        if (bt_shape_size(type.rank, type.shape, &size))
            bt_copy(out->shape, type.shape, (size_t)type.rank * sizeof *out->shape);
    }
    return status;
}

batten_status batten_value_tensor(batten_value value, batten_tensor *out, batten_error *err) {
    out->owner = NULL;
    if (batten_value_is_null(value)) return is_not("a tensor", value, err);
    const batten_array *array = value.array;
    if (bt_is_array_nd(array->schema)) return array_nd_at(value, out, err);
    bt_class class = bt_class_of(array->schema);
    bt_tensor_type type;
    BT_TRY(bt_tensor_type_of(array->schema, &type, err));
    bt_run run = {array, value.index, 1};
    out->rank = 0;
    if (class == BT_CLASS_TENSOR) {
        bt_tensor_place place;
        BT_TRY(bt_tensor_at(array, &type, value.index, &place, err));
        run = (bt_run){place.elements, place.span.start, place.span.count};
        out->rank = place.rank;
        bt_copy(out->shape, place.shape, (size_t)place.rank * sizeof *out->shape);
    } else if (class == BT_CLASS_LIST) {
        bt_span items = bt_array_list_at(array, value.index);
        run = (bt_run){array->children[0], items.start, items.count};
        out->rank = 1;
        out->shape[0] = items.count;
    }
    out->dtype = bt_value_dtype(run.array->schema);
    if (out->dtype == BATTEN_DTYPE_NONE) return is_not("a tensor", value, err);
    return bt_tensor_from_runs(&run, 1, NULL, &type, out, err);
}
