/* The public constructors of schemas. */
#include "scalar/decimal.h"
#include "type/field.h"

static batten_status not_such_a_type(batten_type type, const char *sort, batten_error *err) {
    bool is_known = (size_t)type < BT_COUNT_OF(bt_types);
    return bt_fail(err, BATTEN_INVALID, "%s is not %s", is_known ? bt_types[type].name : "that",
                   sort);
}

/* An invalid schema is BATTEN_CORRUPT when it comes from a file. Here it comes from the caller's
 * arguments, so it is BATTEN_INVALID. */
static batten_status new_from_arguments(const batten_schema *plan, batten_schema **out,
                                        batten_error *err) {
    batten_status status = bt_schema_new(plan, out, err);
    if (status != BATTEN_CORRUPT) return status;
    if (err) err->status = BATTEN_INVALID;
    return BATTEN_INVALID;
}

batten_status batten_schema_of_type(batten_type type, batten_schema **out, batten_error *err) {
    *out = NULL;
    bool is_plain = (size_t)type <= BATTEN_TYPE_FLOAT64 || type == BATTEN_TYPE_DATE32 ||
                    type == BATTEN_TYPE_DATE64 ||
                    (type >= BATTEN_TYPE_INTERVAL_MONTHS && type <= BATTEN_TYPE_STRING_VIEW &&
                     type != BATTEN_TYPE_FIXED_BINARY);
    if (!is_plain) return not_such_a_type(type, "a type without parameters", err);
    return bt_schema_new(&(batten_schema){.type = type, .nullable = true}, out, err);
}

batten_status batten_schema_of_dtype(batten_dtype dtype, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema *element;
    BT_TRY(bt_field_of_element(dtype, &element, err));
    batten_status status = bt_field_with_name(element, "", true, out, err);
    batten_schema_release(element);
    return status;
}

batten_status batten_schema_of_time(batten_type type, batten_time_unit unit, const char *zone,
                                    batten_schema **out, batten_error *err) {
    *out = NULL;
    if (type < BATTEN_TYPE_TIME32 || type > BATTEN_TYPE_DURATION) {
        return not_such_a_type(type, "a time, a timestamp or a duration", err);
    }
    if ((size_t)unit > BATTEN_NANOSECONDS) return bt_fail(err, BATTEN_INVALID, "no such unit");
    batten_schema plan = {.type = type, .nullable = true, .unit = unit};
    if (type == BATTEN_TYPE_TIMESTAMP) plan.time_zone = zone;
    return new_from_arguments(&plan, out, err);
}

batten_status batten_schema_of_decimal(int32_t precision, int32_t scale, batten_schema **out,
                                       batten_error *err) {
    *out = NULL;
    if (precision < 1 || precision > BT_DECIMAL256_DIGITS) {
        return bt_fail(err, BATTEN_INVALID, "a decimal has 1 to %d digits", BT_DECIMAL256_DIGITS);
    }
    bool is_narrow = precision <= BT_DECIMAL128_DIGITS;
    batten_schema plan = {.type = is_narrow ? BATTEN_TYPE_DECIMAL128 : BATTEN_TYPE_DECIMAL256,
                          .nullable = true,
                          .precision = precision,
                          .scale = scale};
    return new_from_arguments(&plan, out, err);
}

batten_status batten_schema_of_list(const batten_schema *item, bool items_may_be_null,
                                    batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema *child;
    batten_dtype dtype = bt_scalar_dtype(item);
    if (bt_dtype_is_complex(dtype) && !items_may_be_null) {
        BT_TRY(bt_field_of_element(dtype, &child, err));
    } else {
        BT_TRY(bt_field_with_name(item, BT_ITEM_NAME, items_may_be_null, &child, err));
    }
    batten_status status = bt_field_of_list(child, "", true, out, err);
    batten_schema_release(child);
    return status;
}

batten_status batten_schema_of_tensor(batten_dtype dtype, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema *element;
    BT_TRY(bt_field_of_element(dtype, &element, err));
    batten_status status = bt_field_of_tensor(element, "", true, out, err);
    batten_schema_release(element);
    return status;
}

batten_status batten_schema_of_record(const char *const *names, batten_schema *const *fields,
                                      size_t count, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema **children = bt_alloc_zeroed(count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status;
    batten_schema *empty = NULL;
    for (size_t i = 0; i < count; i++) {
        BT_TRY_OR_DONE(bt_field_with_name(fields[i], names[i], true, &children[i], err));
    }
    batten_schema plan = {.type = BATTEN_TYPE_STRUCT, .nullable = true};
    BT_TRY_OR_DONE(bt_schema_new(&plan, &empty, err));
    status = bt_field_with_children(empty, children, count, false, out, err);
done:
    batten_schema_release(empty);
    bt_schemas_free(children, count);
    return status;
}
