#include "ipc/types.h"

#include <inttypes.h>

enum { MAX_TYPE_SLOTS = 3, MAX_UNION_CHILDREN = INT8_MAX + 1, SIGNED = 256 };

/* Where types share a tag, `variant` tells them apart: a width in bits, or the table's choice. */
static const struct {
    bt_ipc_tag tag;
    int variant;
} stored_types[BATTEN_TYPE_DICTIONARY] = {
    [BATTEN_TYPE_NULL] = {BT_TAG_NULL},
    [BATTEN_TYPE_BOOL] = {BT_TAG_BOOL},
    [BATTEN_TYPE_INT8] = {BT_TAG_INT, SIGNED + 8},
    [BATTEN_TYPE_INT16] = {BT_TAG_INT, SIGNED + 16},
    [BATTEN_TYPE_INT32] = {BT_TAG_INT, SIGNED + 32},
    [BATTEN_TYPE_INT64] = {BT_TAG_INT, SIGNED + 64},
    [BATTEN_TYPE_UINT8] = {BT_TAG_INT, 8},
    [BATTEN_TYPE_UINT16] = {BT_TAG_INT, 16},
    [BATTEN_TYPE_UINT32] = {BT_TAG_INT, 32},
    [BATTEN_TYPE_UINT64] = {BT_TAG_INT, 64},
    [BATTEN_TYPE_FLOAT16] = {BT_TAG_FLOATING_POINT, 0},
    [BATTEN_TYPE_FLOAT32] = {BT_TAG_FLOATING_POINT, 1},
    [BATTEN_TYPE_FLOAT64] = {BT_TAG_FLOATING_POINT, 2},
    [BATTEN_TYPE_DECIMAL32] = {BT_TAG_DECIMAL, 32},
    [BATTEN_TYPE_DECIMAL64] = {BT_TAG_DECIMAL, 64},
    [BATTEN_TYPE_DECIMAL128] = {BT_TAG_DECIMAL, 128},
    [BATTEN_TYPE_DECIMAL256] = {BT_TAG_DECIMAL, 256},
    [BATTEN_TYPE_DATE32] = {BT_TAG_DATE, 0},
    [BATTEN_TYPE_DATE64] = {BT_TAG_DATE, 1},
    [BATTEN_TYPE_TIME32] = {BT_TAG_TIME, 32},
    [BATTEN_TYPE_TIME64] = {BT_TAG_TIME, 64},
    [BATTEN_TYPE_TIMESTAMP] = {BT_TAG_TIMESTAMP},
    [BATTEN_TYPE_DURATION] = {BT_TAG_DURATION},
    [BATTEN_TYPE_INTERVAL_MONTHS] = {BT_TAG_INTERVAL, 0},
    [BATTEN_TYPE_INTERVAL_DAY_TIME] = {BT_TAG_INTERVAL, 1},
    [BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO] = {BT_TAG_INTERVAL, 2},
    [BATTEN_TYPE_FIXED_BINARY] = {BT_TAG_FIXED_SIZE_BINARY},
    [BATTEN_TYPE_BINARY] = {BT_TAG_BINARY},
    [BATTEN_TYPE_LARGE_BINARY] = {BT_TAG_LARGE_BINARY},
    [BATTEN_TYPE_BINARY_VIEW] = {BT_TAG_BINARY_VIEW},
    [BATTEN_TYPE_STRING] = {BT_TAG_UTF8},
    [BATTEN_TYPE_LARGE_STRING] = {BT_TAG_LARGE_UTF8},
    [BATTEN_TYPE_STRING_VIEW] = {BT_TAG_UTF8_VIEW},
    [BATTEN_TYPE_LIST] = {BT_TAG_LIST},
    [BATTEN_TYPE_LARGE_LIST] = {BT_TAG_LARGE_LIST},
    [BATTEN_TYPE_LIST_VIEW] = {BT_TAG_LIST_VIEW},
    [BATTEN_TYPE_LARGE_LIST_VIEW] = {BT_TAG_LARGE_LIST_VIEW},
    [BATTEN_TYPE_FIXED_LIST] = {BT_TAG_FIXED_SIZE_LIST},
    [BATTEN_TYPE_MAP] = {BT_TAG_MAP},
    [BATTEN_TYPE_STRUCT] = {BT_TAG_STRUCT},
    [BATTEN_TYPE_SPARSE_UNION] = {BT_TAG_UNION, 0},
    [BATTEN_TYPE_DENSE_UNION] = {BT_TAG_UNION, 1},
    [BATTEN_TYPE_RUN_END] = {BT_TAG_RUN_END_ENCODED},
};

static int64_t read_variant(int64_t tag, bt_flat_table table) {
    switch (tag) {
    case BT_TAG_INT: {
        int64_t bits = bt_flat_scalar(table, 0, 4, 0);
        if (bits < 0 || bits >= SIGNED) return -1;
        return bits + (bt_flat_scalar(table, 1, 1, false) ? SIGNED : 0);
    }
    case BT_TAG_DECIMAL: return bt_flat_scalar(table, 2, 4, 128);
    case BT_TAG_TIME: return bt_flat_scalar(table, 1, 4, 32);
    case BT_TAG_DATE: return bt_flat_scalar(table, 0, 2, stored_types[BATTEN_TYPE_DATE64].variant);
    case BT_TAG_FLOATING_POINT:
    case BT_TAG_INTERVAL:
    case BT_TAG_UNION: return bt_flat_scalar(table, 0, 2, 0);
    default: return 0;
    }
}

static batten_status find_type(int64_t tag, int64_t variant, batten_type *out, batten_error *err) {
    for (size_t type = 0; type < BT_COUNT_OF(stored_types); type++) {
        if (stored_types[type].tag != tag || stored_types[type].variant != variant) continue;
        *out = (batten_type)type;
        return BATTEN_OK;
    }
    if (tag == BT_TAG_INT && variant % SIGNED == 128) { /* An extension of polars. */
        return bt_fail(err, BATTEN_UNSUPPORTED, "128-bit integers are not part of Arrow");
    }
    if (tag > BT_TAG_LARGE_LIST_VIEW) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "Arrow type number %" PRId64 " is unknown", tag);
    }
    return bt_corrupt(err, "its type is missing, or has an impossible width or unit");
}

static batten_status read_unit(bt_flat_table table, batten_time_unit absent, batten_schema *plan,
                               batten_error *err) {
    int64_t unit = bt_flat_scalar(table, 0, 2, absent);
    if (unit < BATTEN_SECONDS || unit > BATTEN_NANOSECONDS) {
        return bt_corrupt(err, "time unit %" PRId64 " does not exist", unit);
    }
    plan->unit = (batten_time_unit)unit;
    return BATTEN_OK;
}

static batten_status read_type_codes(bt_flat_table table, bt_arena *arena, batten_schema *plan,
                                     batten_error *err) {
    bt_flat_vector stored = bt_flat_items(table, 1, sizeof(int32_t));
    if (!stored.items) return BATTEN_OK;
    if (stored.count != plan->child_count) {
        return bt_corrupt(err, "a union of %zu fields has %zu type codes", plan->child_count,
                          stored.count);
    }
    int8_t *codes = bt_arena_alloc(arena, stored.count, 1);
    if (!codes) return bt_no_memory(err);
    for (size_t i = 0; i < stored.count; i++) {
        int32_t code = bt_load_i32(stored.items + i * sizeof code);
        if (code < 0 || code > INT8_MAX) return bt_corrupt(err, "a union has type code %d", code);
        codes[i] = (int8_t)code;
    }
    plan->type_codes = codes;
    return BATTEN_OK;
}

batten_status bt_ipc_text_copy(batten_bytes text, bt_arena *arena, const char **out,
                               batten_error *err) {
    if (text.size > 0 && memchr(text.data, 0, text.size)) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "a name in the schema holds a NUL character");
    }
    *out = bt_arena_text(arena, text);
    return *out ? BATTEN_OK : bt_no_memory(err);
}

batten_status bt_ipc_type_read(int64_t tag, bt_flat_table table, bt_arena *arena,
                               batten_schema *plan, batten_error *err) {
    BT_TRY(find_type(tag, read_variant(tag, table), &plan->type, err));
    switch (tag) {
    case BT_TAG_DECIMAL:
        plan->precision = (int32_t)bt_flat_scalar(table, 0, 4, 0);
        plan->scale = (int32_t)bt_flat_scalar(table, 1, 4, 0);
        return BATTEN_OK;
    case BT_TAG_FIXED_SIZE_BINARY:
    case BT_TAG_FIXED_SIZE_LIST:
        plan->fixed_size = (int32_t)bt_flat_scalar(table, 0, 4, 0);
        return BATTEN_OK;
    case BT_TAG_MAP: plan->ordered = bt_flat_scalar(table, 0, 1, false) != 0; return BATTEN_OK;
    case BT_TAG_TIME:
    case BT_TAG_DURATION: return read_unit(table, BATTEN_MILLISECONDS, plan, err);
    case BT_TAG_TIMESTAMP:
        BT_TRY(read_unit(table, BATTEN_SECONDS, plan, err));
        return bt_ipc_text_copy(bt_flat_string(table, 1), arena, &plan->time_zone, err);
    case BT_TAG_UNION: return read_type_codes(table, arena, plan, err);
    default: return BATTEN_OK;
    }
}

bt_ipc_tag bt_ipc_type_tag(batten_type type) {
    return stored_types[type].tag;
}

static void fill_slots(const batten_schema *schema, bt_flat_slot slots[MAX_TYPE_SLOTS]) {
    int variant = stored_types[schema->type].variant;
    switch (stored_types[schema->type].tag) {
    case BT_TAG_INT:
        slots[0] = (bt_flat_slot){4, variant % SIGNED};
        slots[1] = (bt_flat_slot){1, variant >= SIGNED};
        break;
    case BT_TAG_DECIMAL:
        slots[0] = (bt_flat_slot){4, schema->precision};
        slots[1] = (bt_flat_slot){4, schema->scale};
        slots[2] = (bt_flat_slot){4, variant};
        break;
    case BT_TAG_TIME:
        slots[0] = (bt_flat_slot){2, schema->unit};
        slots[1] = (bt_flat_slot){4, variant};
        break;
    case BT_TAG_TIMESTAMP:
        slots[0] = (bt_flat_slot){2, schema->unit};
        slots[1] = bt_flat_link_if(schema->time_zone[0] != '\0');
        break;
    case BT_TAG_UNION:
        slots[0] = (bt_flat_slot){2, variant};
        slots[1] = bt_flat_link_if(true);
        break;
    case BT_TAG_FLOATING_POINT:
    case BT_TAG_DATE:
    case BT_TAG_INTERVAL: slots[0] = (bt_flat_slot){2, variant}; break;
    case BT_TAG_DURATION: slots[0] = (bt_flat_slot){2, schema->unit}; break;
    case BT_TAG_FIXED_SIZE_BINARY:
    case BT_TAG_FIXED_SIZE_LIST: slots[0] = (bt_flat_slot){4, schema->fixed_size}; break;
    case BT_TAG_MAP: slots[0] = (bt_flat_slot){1, schema->ordered}; break;
    default: break;
    }
}

static void write_type_codes(bt_flat_builder *builder, bt_flat_link from,
                             const batten_schema *schema) {
    int32_t codes[MAX_UNION_CHILDREN];
    for (size_t i = 0; i < schema->child_count; i++) codes[i] = (uint8_t)schema->type_codes[i];
    batten_bytes items = {(const uint8_t *)codes, schema->child_count * sizeof codes[0]};
    bt_flat_add_vector(builder, from, items, schema->child_count);
}

void bt_ipc_type_write(bt_flat_builder *builder, bt_flat_link from, const batten_schema *schema) {
    bt_flat_slot slots[MAX_TYPE_SLOTS] = {{0}};
    fill_slots(schema, slots);
    bt_flat_add_table(builder, from, slots, MAX_TYPE_SLOTS);
    if (bt_is_union(schema->type)) write_type_codes(builder, slots[1].link, schema);
    if (schema->type == BATTEN_TYPE_TIMESTAMP && slots[1].width > 0) {
        bt_flat_add_string(builder, slots[1].link, bt_text(schema->time_zone));
    }
}
