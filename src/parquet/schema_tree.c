#include "parquet/schema_tree.h"

/* Levels are kept in bytes. */
enum { MAX_DEPTH = UINT8_MAX };
enum { MAX_ELEMENTS = 1 << 22 };

static batten_time_unit parse_unit(bt_thrift *in, bt_thrift_type type, bt_pq_logical *logical) {
    batten_time_unit unit = BATTEN_SECONDS;
    bt_thrift_expect(in, type, BT_THRIFT_STRUCT);
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field); bt_thrift_skip(in, field.type)) {
        if (field.id >= 1 && field.id <= 3) unit = (batten_time_unit)field.id;
    }
    if (unit == BATTEN_SECONDS) logical->kind = BT_PQ_LOGICAL_OTHER;
    return unit;
}

static void parse_parameters(bt_thrift *in, bt_pq_logical *out) {
    bool is_decimal = out->kind == BT_PQ_LOGICAL_DECIMAL;
    bool is_integer = out->kind == BT_PQ_LOGICAL_INTEGER;
    bool is_time = out->kind == BT_PQ_LOGICAL_TIME || out->kind == BT_PQ_LOGICAL_TIMESTAMP;
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (is_decimal && field.id == 1) {
            out->scale = bt_thrift_i32(in, field.type);
        } else if (is_decimal && field.id == 2) {
            out->precision = bt_thrift_i32(in, field.type);
        } else if (is_integer && field.id == 1) {
            out->bit_width = (uint8_t)bt_thrift_i32(in, field.type);
        } else if (is_integer && field.id == 2) {
            out->is_signed = bt_thrift_bool(in, field.type);
        } else if (is_time && field.id == 1) {
            out->is_utc = bt_thrift_bool(in, field.type);
        } else if (is_time && field.id == 2) {
            out->unit = parse_unit(in, field.type, out);
        } else {
            bt_thrift_skip(in, field.type);
        }
    }
}

static void parse_logical(bt_thrift *in, bt_pq_logical *out) {
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        bool is_known = field.id >= BT_PQ_LOGICAL_STRING && field.id <= BT_PQ_LOGICAL_FLOAT16;
        if (is_known && field.type == BT_THRIFT_STRUCT) {
            out->kind = (bt_pq_logical_kind)field.id;
            parse_parameters(in, out);
        } else {
            out->kind = BT_PQ_LOGICAL_OTHER;
            bt_thrift_skip(in, field.type);
        }
    }
}

static bt_pq_logical logical_of_converted(int32_t converted, int32_t precision, int32_t scale) {
    if (converted >= BT_PQ_CONVERTED_UINT_8 && converted <= BT_PQ_CONVERTED_INT_64) {
        int rank = converted - BT_PQ_CONVERTED_UINT_8;
        return (bt_pq_logical){BT_PQ_LOGICAL_INTEGER, .is_signed = rank >= 4,
                               .bit_width = (uint8_t)(8 << rank % 4)};
    }
    if (converted >= BT_PQ_CONVERTED_TIME_MILLIS && converted <= BT_PQ_CONVERTED_TIMESTAMP_MICROS) {
        int rank = converted - BT_PQ_CONVERTED_TIME_MILLIS;
        return (bt_pq_logical){rank < 2 ? BT_PQ_LOGICAL_TIME : BT_PQ_LOGICAL_TIMESTAMP,
                               .unit = rank % 2 ? BATTEN_MICROSECONDS : BATTEN_MILLISECONDS,
                               .is_utc = true};
    }
    switch (converted) {
    case BT_PQ_CONVERTED_NONE: return (bt_pq_logical){BT_PQ_LOGICAL_NONE};
    case BT_PQ_CONVERTED_UTF8: return (bt_pq_logical){BT_PQ_LOGICAL_STRING};
    case BT_PQ_CONVERTED_MAP:
    case BT_PQ_CONVERTED_MAP_KEY_VALUE: return (bt_pq_logical){BT_PQ_LOGICAL_MAP};
    case BT_PQ_CONVERTED_LIST: return (bt_pq_logical){BT_PQ_LOGICAL_LIST};
    case BT_PQ_CONVERTED_ENUM: return (bt_pq_logical){BT_PQ_LOGICAL_ENUM};
    case BT_PQ_CONVERTED_DECIMAL: return (bt_pq_logical){BT_PQ_LOGICAL_DECIMAL, precision, scale};
    case BT_PQ_CONVERTED_DATE: return (bt_pq_logical){BT_PQ_LOGICAL_DATE};
    case BT_PQ_CONVERTED_JSON: return (bt_pq_logical){BT_PQ_LOGICAL_JSON};
    case BT_PQ_CONVERTED_BSON: return (bt_pq_logical){BT_PQ_LOGICAL_BSON};
    case BT_PQ_CONVERTED_INTERVAL: return (bt_pq_logical){BT_PQ_LOGICAL_INTERVAL};
    default: return (bt_pq_logical){BT_PQ_LOGICAL_OTHER};
    }
}

static bool annotation_suits_leaf(const bt_pq_node *leaf) {
    const bt_pq_logical *logical = &leaf->logical;
    bool is_32 = leaf->physical == BT_PQ_INT32, is_64 = leaf->physical == BT_PQ_INT64;
    bool is_bytes = leaf->physical == BT_PQ_BYTE_ARRAY;
    int32_t length = leaf->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY ? leaf->type_length : 0;
    switch (logical->kind) {
    case BT_PQ_LOGICAL_NONE:
    case BT_PQ_LOGICAL_NULL: return true;
    case BT_PQ_LOGICAL_STRING:
    case BT_PQ_LOGICAL_ENUM:
    case BT_PQ_LOGICAL_JSON:
    case BT_PQ_LOGICAL_BSON: return is_bytes;
    case BT_PQ_LOGICAL_DECIMAL:
        return (is_32 || is_64 || is_bytes || length > 0) && logical->precision >= 1 &&
               logical->precision <= BT_PQ_MAX_PRECISION;
    case BT_PQ_LOGICAL_DATE: return is_32;
    case BT_PQ_LOGICAL_TIME:
        return logical->unit == BATTEN_MILLISECONDS ? is_32
                                                    : is_64 && logical->unit != BATTEN_SECONDS;
    case BT_PQ_LOGICAL_TIMESTAMP: return is_64 && logical->unit != BATTEN_SECONDS;
    case BT_PQ_LOGICAL_INTEGER:
        if (logical->bit_width == 64) return is_64;
        return is_32 &&
               (logical->bit_width == 8 || logical->bit_width == 16 || logical->bit_width == 32);
    case BT_PQ_LOGICAL_INTERVAL: return length == 12;
    case BT_PQ_LOGICAL_UUID: return length == 16;
    case BT_PQ_LOGICAL_FLOAT16: return length == 2;
    default: return false;
    }
}

bool bt_pq_element_interpret(bt_pq_element *element) {
    bt_thrift in = bt_thrift_over(element->logical_type);
    element->logical = (bt_pq_logical){BT_PQ_LOGICAL_NONE};
    if (element->logical_type.size > 0) parse_logical(&in, &element->logical);
    if (element->logical.kind == BT_PQ_LOGICAL_NONE) {
        element->logical =
            logical_of_converted(element->converted, element->precision, element->scale);
    }
    return !in.failed && bt_thrift_left(&in) == 0;
}

bt_pq_element bt_pq_element_parse(bt_thrift *in) {
    bt_pq_element out = {.physical = -1, .converted = BT_PQ_CONVERTED_NONE, .field_id = -1};
    static const bt_thrift_type types[] = {
        [1] = BT_THRIFT_I32, [2] = BT_THRIFT_I32,    [3] = BT_THRIFT_I32, [4] = BT_THRIFT_BINARY,
        [5] = BT_THRIFT_I32, [6] = BT_THRIFT_I32,    [7] = BT_THRIFT_I32, [8] = BT_THRIFT_I32,
        [9] = BT_THRIFT_I32, [10] = BT_THRIFT_STRUCT};
    BT_THRIFT_FOR_KNOWN(in, field, types) {
        switch (field.id) {
        case 1: out.physical = bt_thrift_i32(in, field.type); break;
        case 2: out.type_length = bt_thrift_i32(in, field.type); break;
        case 3: out.repetition = bt_thrift_i32(in, field.type); break;
        case 4: out.name = bt_thrift_binary(in, field.type); break;
        case 5: out.child_count = bt_thrift_i32(in, field.type); break;
        case 6: out.converted = bt_thrift_i32(in, field.type); break;
        case 7: out.scale = bt_thrift_i32(in, field.type); break;
        case 8: out.precision = bt_thrift_i32(in, field.type); break;
        case 9: out.field_id = bt_thrift_i32(in, field.type); break;
        default: out.logical_type = bt_thrift_raw(in, field.type);
        }
    }
    if (!in->failed && !bt_pq_element_interpret(&out)) bt_thrift_fail(in);
    return out;
}

typedef struct parser {
    bt_thrift *in;
    bt_arena *arena;
    size_t column_count;
    size_t unclaimed; /* Elements that no group has counted among its children yet. */
    batten_error *err;
} parser;

static batten_status add_leaf(parser *state, const bt_pq_element *stored, bt_pq_node *node) {
    if (stored->physical > BT_PQ_FIXED_LEN_BYTE_ARRAY) {
        return bt_fail(state->err, BATTEN_UNSUPPORTED, "field '%s' has unknown physical type %d",
                       node->name, stored->physical);
    }
    if (stored->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY && stored->type_length <= 0) {
        return bt_corrupt(state->err, "field '%s' has values of %d bytes", node->name,
                          stored->type_length);
    }
    node->is_leaf = true;
    node->physical = (bt_pq_physical)stored->physical;
    node->type_length = stored->type_length;
    if (!annotation_suits_leaf(node)) node->logical.kind = BT_PQ_LOGICAL_OTHER;
    node->column_count = 1;
    state->column_count++;
    return BATTEN_OK;
}

static batten_status parse_node(parser *state, const bt_pq_node *parent, int depth,
                                bt_pq_node *node);

static batten_status add_children(parser *state, int32_t count, int depth, bt_pq_node *node) {
    if ((size_t)count > state->unclaimed) {
        return bt_corrupt(state->err, "group '%s' has %d fields, more than the schema holds",
                          node->name, count);
    }
    state->unclaimed -= (size_t)count;
    node->child_count = (size_t)count;
    node->children = bt_arena_alloc(state->arena, node->child_count, sizeof *node);
    if (!node->children) return bt_no_memory(state->err);
    for (size_t i = 0; i < node->child_count; i++) {
        BT_TRY(parse_node(state, node, depth + 1, &node->children[i]));
    }
    node->column_count = state->column_count - node->first_column;
    return BATTEN_OK;
}

static batten_status parse_node(parser *state, const bt_pq_node *parent, int depth,
                                bt_pq_node *node) {
    if (depth > MAX_DEPTH) {
        return bt_fail(state->err, BATTEN_LIMIT, "the schema is nested over %d deep",
                       BATTEN_MAX_DEPTH);
    }
    const uint8_t *start = state->in->next;
    bt_pq_element stored = bt_pq_element_parse(state->in);
    if (state->in->failed || !stored.name.data || (uint32_t)stored.repetition > BT_PQ_REPEATED) {
        return bt_corrupt(state->err, "the footer's schema is malformed");
    }
    if (memchr(stored.name.data, 0, stored.name.size)) {
        return bt_fail(state->err, BATTEN_UNSUPPORTED, "a field's name holds a NUL character");
    }
    bool is_known = (uint32_t)stored.converted <= BT_PQ_CONVERTED_INTERVAL;
    *node = (bt_pq_node){
        .name = bt_arena_text(state->arena, stored.name),
        .parent = parent,
        .converted = is_known ? (bt_pq_converted)stored.converted : BT_PQ_CONVERTED_NONE,
        .logical = stored.logical,
        .field_id = stored.field_id,
        .element = {start, (size_t)(state->in->next - start)},
        .first_column = state->column_count,
    };
    if (!node->name) return bt_no_memory(state->err);
    if (parent) { /* Some writers call the root repeated, which means nothing. */
        node->repetition = (bt_pq_repetition)stored.repetition;
        node->max_definition =
            (uint8_t)(parent->max_definition + (node->repetition != BT_PQ_REQUIRED));
        node->max_repetition =
            (uint8_t)(parent->max_repetition + (node->repetition == BT_PQ_REPEATED));
    }
    if (parent && stored.child_count == 0 && stored.physical >= 0) {
        return add_leaf(state, &stored, node);
    }
    return add_children(state, stored.child_count, depth, node);
}

batten_status bt_pq_schema_tree_parse(bt_thrift *in, bt_thrift_type type, bt_arena *arena,
                                      bt_pq_node *root, batten_error *err) {
    size_t count = bt_thrift_structs(in, type);
    /* The least that an element takes is a field header, an empty name and a stop. */
    if (count == 0 || count > bt_thrift_left(in) / 3) {
        return bt_corrupt(err, "the footer's schema is malformed");
    }
    if (count > MAX_ELEMENTS) {
        return bt_fail(err, BATTEN_LIMIT, "the schema has over %d elements", MAX_ELEMENTS);
    }
    parser state = {in, arena, .unclaimed = count - 1, .err = err};
    BT_TRY(parse_node(&state, NULL, 0, root));
    if (state.unclaimed == 0) return BATTEN_OK;
    return bt_corrupt(err, "%zu of the schema's elements belong to no group", state.unclaimed);
}
