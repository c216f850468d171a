/* What each type is called and how it is laid out, and a type as text. */
#include "type/schema.h"

const bt_type_traits bt_types[] = {
    [BATTEN_TYPE_NULL] = {"null", "n", BT_LAYOUT_NULL},
    [BATTEN_TYPE_BOOL] = {"bool", "b", BT_LAYOUT_BITS},
    [BATTEN_TYPE_INT8] = {"int8", "c", BT_LAYOUT_FIXED, 1},
    [BATTEN_TYPE_INT16] = {"int16", "s", BT_LAYOUT_FIXED, 2},
    [BATTEN_TYPE_INT32] = {"int32", "i", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_INT64] = {"int64", "l", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_UINT8] = {"uint8", "C", BT_LAYOUT_FIXED, 1},
    [BATTEN_TYPE_UINT16] = {"uint16", "S", BT_LAYOUT_FIXED, 2},
    [BATTEN_TYPE_UINT32] = {"uint32", "I", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_UINT64] = {"uint64", "L", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_FLOAT16] = {"float16", "e", BT_LAYOUT_FIXED, 2},
    [BATTEN_TYPE_FLOAT32] = {"float32", "f", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_FLOAT64] = {"float64", "g", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_DECIMAL32] = {"decimal32", "d:", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_DECIMAL64] = {"decimal64", "d:", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_DECIMAL128] = {"decimal128", "d:", BT_LAYOUT_FIXED, 16},
    [BATTEN_TYPE_DECIMAL256] = {"decimal256", "d:", BT_LAYOUT_FIXED, 32},
    [BATTEN_TYPE_DATE32] = {"date32", "tdD", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_DATE64] = {"date64", "tdm", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_TIME32] = {"time32", "tt", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_TIME64] = {"time64", "tt", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_TIMESTAMP] = {"timestamp", "ts", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_DURATION] = {"duration", "tD", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_INTERVAL_MONTHS] = {"month_interval", "tiM", BT_LAYOUT_FIXED, 4},
    [BATTEN_TYPE_INTERVAL_DAY_TIME] = {"day_time_interval", "tiD", BT_LAYOUT_FIXED, 8},
    [BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO] = {"month_day_nano_interval", "tin", BT_LAYOUT_FIXED, 16},
    [BATTEN_TYPE_FIXED_BINARY] = {"fixed_size_binary", "w:", BT_LAYOUT_FIXED},
    [BATTEN_TYPE_BINARY] = {"binary", "z", BT_LAYOUT_BYTES, 0, 4},
    [BATTEN_TYPE_LARGE_BINARY] = {"large_binary", "Z", BT_LAYOUT_BYTES, 0, 8},
    [BATTEN_TYPE_BINARY_VIEW] = {"binary_view", "vz", BT_LAYOUT_VIEWS, 16},
    [BATTEN_TYPE_STRING] = {"string", "u", BT_LAYOUT_BYTES, 0, 4},
    [BATTEN_TYPE_LARGE_STRING] = {"large_string", "U", BT_LAYOUT_BYTES, 0, 8},
    [BATTEN_TYPE_STRING_VIEW] = {"string_view", "vu", BT_LAYOUT_VIEWS, 16},
    [BATTEN_TYPE_LIST] = {"list", "+l", BT_LAYOUT_LIST, 0, 4},
    [BATTEN_TYPE_LARGE_LIST] = {"large_list", "+L", BT_LAYOUT_LIST, 0, 8},
    [BATTEN_TYPE_LIST_VIEW] = {"list_view", "+vl", BT_LAYOUT_LIST_VIEW, 4, 4},
    [BATTEN_TYPE_LARGE_LIST_VIEW] = {"large_list_view", "+vL", BT_LAYOUT_LIST_VIEW, 8, 8},
    [BATTEN_TYPE_FIXED_LIST] = {"fixed_size_list", "+w:", BT_LAYOUT_FIXED_LIST},
    [BATTEN_TYPE_MAP] = {"map", "+m", BT_LAYOUT_LIST, 0, 4},
    [BATTEN_TYPE_STRUCT] = {"struct", "+s", BT_LAYOUT_STRUCT},
    [BATTEN_TYPE_SPARSE_UNION] = {"sparse_union", "+us:", BT_LAYOUT_SPARSE_UNION, 1},
    [BATTEN_TYPE_DENSE_UNION] = {"dense_union", "+ud:", BT_LAYOUT_DENSE_UNION, 1, 4},
    [BATTEN_TYPE_RUN_END] = {"run_end_encoded", "+r", BT_LAYOUT_RUN_END},
    [BATTEN_TYPE_DICTIONARY] = {"dictionary", "", BT_LAYOUT_DICTIONARY},
};

static void spell_children(const batten_schema *schema, bt_vec *text) {
    bool has_names = schema->type == BATTEN_TYPE_STRUCT || bt_is_union(schema->type);
    bool shows_nulls = has_names || bt_is_list(schema->type);
    const batten_schema *parent = schema->type == BATTEN_TYPE_MAP ? schema->children[0] : schema;
    bt_vec_append_byte(text, '<');
    if (schema->type == BATTEN_TYPE_DICTIONARY) {
        bt_vec_printf(text, "%s, ", bt_types[schema->index_type].name);
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        const batten_schema *child = parent->children[i];
        if (i > 0) bt_vec_printf(text, ", ");
        if (has_names) bt_vec_printf(text, "%s: ", child->name);
        bt_schema_to_text(child, text);
        if (shows_nulls && !child->nullable) bt_vec_printf(text, " not null");
    }
    bt_vec_printf(text, "%s>", schema->ordered ? ", ordered" : "");
}

void bt_schema_to_text(const batten_schema *schema, bt_vec *text) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    batten_type type = schema->type;
    const batten_bytes *extension = bt_schema_lookup(schema, BT_EXTENSION_NAME_KEY);
    if (extension) bt_vec_printf(text, "%s(", (const char *)extension->data);
    bt_vec_printf(text, "%s", bt_types[type].name);
    if (type >= BATTEN_TYPE_LIST) spell_children(schema, text);
    if (bt_is_decimal(type)) {
        bt_vec_printf(text, "(%d, %d)", schema->precision, schema->scale);
    } else if (bt_has_unit(type)) {
        bt_vec_printf(text, "[%s%s%s]", units[schema->unit], *schema->time_zone ? ", tz=" : "",
                      schema->time_zone);
    } else if (type == BATTEN_TYPE_FIXED_BINARY || type == BATTEN_TYPE_FIXED_LIST) {
        bt_vec_printf(text, "[%d]", schema->fixed_size);
    }
    if (extension) bt_vec_append_byte(text, ')');
}

batten_status batten_schema_type_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    bt_schema_to_text(schema, &text);
    return bt_vec_to_text(&text, out, err);
}
