#include "trend/numbers.h"

#include <math.h>

#include "scalar/ticks.h"
#include "scalar/time_text.h"
#include "type/class.h"

bool bt_holds_quantities(const batten_schema *field) {
    bt_class class = bt_class_of(field);
    return class == BT_CLASS_NULL || class == BT_CLASS_BOOL || class == BT_CLASS_NUMBER ||
           class == BT_CLASS_DECIMAL || class == BT_CLASS_DURATION;
}

bool bt_holds_instants(const batten_schema *field) {
    bt_class class = bt_class_of(field);
    return class >= BT_CLASS_DATE && class <= BT_CLASS_ZONED_TIMESTAMP;
}

/* Of a little-endian integer in two's complement, whose size is a multiple of 4. */
static double integer_of(batten_bytes stored) {
    size_t at = stored.size - 4;
    double number = bt_load_i32(stored.data + at);
    for (; at > 0; at -= 4) number = number * 0x1p32 + bt_load_u32(stored.data + at - 4);
    return number;
}

/* How many stored units make one: a second, or the one of a decimal. */
static double units_in_one(const batten_schema *field) {
    if (bt_is_decimal(field->type)) return pow(10, batten_schema_scale(field));
    return bt_is_temporal(field->type) ? 1e9 / (double)bt_tick_of_field(field) : 1;
}

static double number_of(batten_value value, bool is_bool) {
    const batten_schema *field = value.array->schema;
    if (is_bool) return batten_value_bool(value);
    if (bt_is_decimal(field->type)) return integer_of(batten_value_bytes(value));
    return bt_is_temporal(field->type) ? (double)batten_value_int(value)
                                       : batten_value_float(value);
}

static void load_one_by_one(bt_numbers *out) {
    bt_run run = out->source;
    bool is_bool = bt_class_of(run.array->schema) == BT_CLASS_BOOL;
    for (int64_t i = 0; i < run.count; i++) {
        batten_value value = batten_array_at(run.array, run.start + i);
        out->is_null[i] |= batten_value_is_null(value);
        out->values[i] = out->is_null[i] ? NAN : number_of(value, is_bool);
    }
}

/* The types that logs mostly have get a loop of their own. Returns false for the others. */
static bool load_at_once(bt_numbers *out) {
    bt_run run = out->source;
    batten_type type = run.array->schema->type;
    const void *stored = run.array->values.data;
    int64_t first = run.array->offset + run.start;
    if (type == BATTEN_TYPE_FLOAT64) {
        memcpy(out->values, (const double *)stored + first, (size_t)run.count * sizeof(double));
    } else if (type == BATTEN_TYPE_FLOAT32) {
        for (int64_t i = 0; i < run.count; i++) out->values[i] = ((const float *)stored)[first + i];
    } else if (type == BATTEN_TYPE_INT64 || type == BATTEN_TYPE_TIMESTAMP) {
        for (int64_t i = 0; i < run.count; i++)
            out->values[i] = (double)((const int64_t *)stored)[first + i];
    } else {
        return false;
    }
    return true;
}

static void mark_nulls(bt_numbers *out) {
    bt_run run = out->source;
    for (int64_t i = 0; run.array->validity.data && i < run.count; i++)
        out->is_null[i] |= bt_array_is_null(run.array, run.start + i);
}

void bt_numbers_load(const batten_array *rows, batten_field_path path, bt_span span,
                     bt_numbers *out) {
    BT_ASSERT(span.count <= BT_NUMBERS_BLOCK);
    memset(out->is_null, 0, (size_t)span.count);
    out->source = (bt_run){rows, span.start, span.count};
    for (size_t level = 0, child = 0; level < path.depth; level++) {
        const batten_array *record = out->source.array;
        (void)batten_schema_find(record->schema, path.names[level], &child, NULL);
        out->source.array = record->children[child];
        out->source.start += record->offset;
        mark_nulls(out);
    }
    if (!load_at_once(out)) load_one_by_one(out);
    double units = units_in_one(bt_schema_decoded(out->source.array->schema));
    for (int64_t i = 0; units != 1 && i < span.count; i++) out->values[i] /= units;
    for (int64_t i = 0; i < span.count; i++)
        if (out->is_null[i]) out->values[i] = NAN;
}

bool bt_may_be_rounded(const batten_schema *field, double number) {
    batten_type type = bt_schema_decoded(field)->type;
    if (bt_is_integer(type)) return fabs(number) >= 0x1p53;
    return bt_is_decimal(type) || type == BATTEN_TYPE_DURATION;
}

/* Both are little-endian integers of one sign, so their bytes order them. */
int bt_compare_rounded(batten_value a, batten_value b) {
    batten_bytes one = batten_value_bytes(a), other = batten_value_bytes(b);
    for (size_t i = one.size; i-- > 0;)
        if (one.data[i] != other.data[i]) return one.data[i] - other.data[i];
    return 0;
}
