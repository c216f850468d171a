#include "wire/schema.h"

#include "batten/piece.h"

/* A field's flags. */
enum {
    NULLABLE = 1,
    ORDERED = 2,
    BASE_NAME = 4,
    BASE_METADATA = 8,
    HAS_PARAMETERS = 16,
    FLAGS = 31
};
/* How the next children relate to the base's. REPEATED_CHILDREN have the base's names, and are
 * otherwise like the child before them. */
enum { NEW_CHILD, CHANGED_CHILD, SAME_CHILDREN, REPEATED_CHILDREN };

static bool same_metadata(const batten_schema *a, const batten_schema *b) {
    if (a->metadata_count != b->metadata_count) return false;
    for (size_t i = 0; i < a->metadata_count; i++) {
        if (!bt_bytes_equal(a->metadata[i].key, b->metadata[i].key) ||
            !bt_bytes_equal(a->metadata[i].value, b->metadata[i].value)) {
            return false;
        }
    }
    return true;
}

static bool same_labels(const batten_schema *a, const batten_schema *b) {
    if (a == b) return true;
    if (strcmp(a->name, b->name) != 0 || a->ordered != b->ordered || !same_metadata(a, b)) {
        return false;
    }
    for (size_t i = 0; i < a->child_count; i++) {
        if (!same_labels(a->children[i], b->children[i])) return false;
    }
    return true;
}

static bool is_identical(const batten_schema *a, const batten_schema *b) {
    return a == b || (batten_schema_equals(a, b) && same_labels(a, b));
}

static bool differ_only_in_name(const batten_schema *a, const batten_schema *b) {
    batten_schema renamed = *b;
    renamed.name = a->name;
    return is_identical(a, &renamed);
}

/* How many children, from `first` on, can be written as one run of the base's, from `match` on. */
static size_t run_length(const batten_schema *schema, size_t first, const batten_schema *base,
                         size_t match, bt_reliance reliance) {
    size_t run = 0;
    for (; first + run < schema->child_count && match + run < base->child_count; run++) {
        const batten_schema *child = schema->children[first + run];
        const batten_schema *model = base->children[match + run];
        bool continues = reliance == BT_RELIES_ON_TYPES
                             ? is_identical(child, model)
                             : first > 0 && strcmp(child->name, model->name) == 0 &&
                                   differ_only_in_name(child, schema->children[first - 1]);
        if (!continues) break;
    }
    return run;
}

static void put_field(bt_vec *out, const batten_schema *schema, const batten_schema *base,
                      bt_reliance reliance);

static void put_children(bt_vec *out, const batten_schema *schema, const batten_schema *base,
                         bt_reliance reliance) {
    bt_put_number(out, schema->child_count);
    uint64_t run_kind = reliance == BT_RELIES_ON_TYPES ? SAME_CHILDREN : REPEATED_CHILDREN;
    for (size_t i = 0, expected = 0; i < schema->child_count;) {
        const batten_schema *child = schema->children[i];
        size_t match = reliance == BT_RELIES_ON_NOTHING
                           ? SIZE_MAX
                           : bt_find_child(base, child->name, expected);
        if (match == SIZE_MAX) {
            bt_put_number(out, NEW_CHILD);
            bt_put_schema(out, schema->children[i++]);
            continue;
        }
        size_t run = run_length(schema, i, base, match, reliance);
        bt_put_number(out, run > 0 ? run_kind : CHANGED_CHILD);
        bt_put_signed(out, (int64_t)match - (int64_t)expected);
        if (run > 0) bt_put_number(out, run);
        if (run == 0) put_field(out, child, base->children[match], reliance);
        i += BT_MAX(run, 1);
        expected = match + BT_MAX(run, 1);
    }
}

static bool has_parameters(batten_type type) {
    return bt_is_decimal(type) || (type >= BATTEN_TYPE_TIME32 && type <= BATTEN_TYPE_DURATION) ||
           type == BATTEN_TYPE_FIXED_BINARY || type == BATTEN_TYPE_FIXED_LIST ||
           type == BATTEN_TYPE_DICTIONARY || bt_is_union(type);
}

static void put_parameters(bt_vec *out, const batten_schema *schema) {
    bt_put_number(out, schema->index_type);
    bt_put_number(out, schema->unit);
    bt_put_signed(out, schema->precision);
    bt_put_signed(out, schema->scale);
    bt_put_signed(out, schema->fixed_size);
    bt_put_text(out, schema->time_zone);
    size_t codes = schema->type_codes ? schema->child_count : 0;
    bt_put_bytes(out, (batten_bytes){(const uint8_t *)schema->type_codes, codes});
}

/* `base` may be NULL only with BT_RELIES_ON_NOTHING. */
static void put_field(bt_vec *out, const batten_schema *schema, const batten_schema *base,
                      bt_reliance reliance) {
    /* Widening may change the metadata and the children of an extension type. */
    bool is_extension = bt_schema_lookup(schema, BT_EXTENSION_NAME_KEY) != NULL;
    bool keeps_own_metadata =
        reliance == BT_RELIES_ON_NAMES && (is_extension || schema->metadata_count == 0);
    unsigned flags = (schema->nullable ? NULLABLE : 0) | (schema->ordered ? ORDERED : 0) |
                     (has_parameters(schema->type) ? HAS_PARAMETERS : 0);
    if (base && strcmp(schema->name, base->name) == 0) flags |= BASE_NAME;
    if (base && !keeps_own_metadata && same_metadata(schema, base)) flags |= BASE_METADATA;
    bt_put_number(out, schema->type);
    bt_put_number(out, flags);
    if (!(flags & BASE_NAME)) bt_put_text(out, schema->name);
    if (flags & HAS_PARAMETERS) put_parameters(out, schema);
    if (!(flags & BASE_METADATA)) {
        bt_put_number(out, schema->metadata_count);
        for (size_t i = 0; i < schema->metadata_count; i++) {
            bt_put_bytes(out, schema->metadata[i].key);
            bt_put_bytes(out, schema->metadata[i].value);
        }
    }
    if (reliance == BT_RELIES_ON_NAMES && is_extension) reliance = BT_RELIES_ON_NOTHING;
    put_children(out, schema, base, reliance);
}

void bt_put_schema(bt_vec *out, const batten_schema *schema) {
    put_field(out, schema, NULL, BT_RELIES_ON_NOTHING);
}

void bt_put_fields(bt_vec *out, const batten_schema *schema, const batten_schema *base,
                   bt_reliance reliance) {
    BT_ASSERT(schema->type == BATTEN_TYPE_STRUCT);
    bt_put_number(out, schema->type);
    bt_put_number(out, (schema->nullable ? NULLABLE : 0U) | BASE_METADATA);
    bt_put_text(out, schema->name);
    put_children(out, schema, base, reliance);
}

static batten_status get_field(bt_wire *wire, const batten_schema *base, int depth,
                               batten_schema **out, batten_error *err);

static batten_status add_child(bt_vec *children, batten_schema *child, batten_error *err) {
    bt_vec_append(children, &child, sizeof child);
    if (children->failed) batten_schema_release(child);
    return bt_vec_check(children, err);
}

static batten_status repeat_last(const bt_vec *children, const char *name, batten_schema **out,
                                 batten_error *err) {
    batten_schema plan =
        *BT_VEC_ITEMS(children, batten_schema *)[BT_VEC_COUNT(children, batten_schema *) - 1];
    plan.name = name;
    return bt_schema_new(&plan, out, err);
}

/* Reads one new or changed child, or a run of the base's. */
static batten_status get_children(bt_wire *wire, const batten_schema *base, int depth,
                                  size_t *expected, bt_vec *children, batten_error *err) {
    uint64_t relation = bt_get_number(wire, base ? REPEATED_CHILDREN : NEW_CHILD);
    size_t match = 0, run = 1;
    if (base && relation != NEW_CHILD) {
        match = *expected + (uint64_t)bt_get_signed(wire);
        if (relation >= SAME_CHILDREN) run = bt_get_number(wire, base->child_count);
        wire->is_damaged |= relation == REPEATED_CHILDREN && children->size == 0;
        wire->is_damaged |= run == 0 || !bt_fits(match, run, base->child_count);
        *expected = match + run;
    }
    BT_TRY(bt_wire_check(wire, err));
    for (size_t i = 0; i < run; i++) {
        const batten_schema *model =
            base && relation != NEW_CHILD ? base->children[match + i] : NULL;
        batten_schema *child = relation == SAME_CHILDREN ? batten_schema_retain(model) : NULL;
        if (model && relation == REPEATED_CHILDREN)
            BT_TRY(repeat_last(children, model->name, &child, err));
        if (!child) BT_TRY(get_field(wire, model, depth + 1, &child, err));
        BT_TRY(add_child(children, child, err));
    }
    return BATTEN_OK;
}

static int32_t get_int32(bt_wire *wire) {
    int64_t number = bt_get_signed(wire);
    wire->is_damaged |= number < INT32_MIN || number > INT32_MAX;
    return (int32_t)number;
}

/* Returns the number of type codes. */
static size_t get_parameters(bt_wire *wire, batten_schema *plan) {
    plan->index_type = (batten_type)bt_get_number(wire, BATTEN_TYPE_DICTIONARY);
    plan->unit = (batten_time_unit)bt_get_number(wire, BATTEN_NANOSECONDS);
    plan->precision = get_int32(wire);
    plan->scale = get_int32(wire);
    plan->fixed_size = get_int32(wire);
    plan->time_zone = bt_get_text(wire);
    batten_bytes codes = bt_get_bytes(wire);
    plan->type_codes = codes.size > 0 ? (const int8_t *)codes.data : NULL;
    return codes.size;
}

static void get_metadata(bt_wire *wire, bt_vec *pairs) {
    for (size_t left = bt_get_count(wire); left > 0 && !wire->is_damaged; left--) {
        batten_key_value pair = {.key = bt_get_bytes(wire)};
        pair.value = bt_get_bytes(wire);
        bt_vec_append(pairs, &pair, sizeof pair);
    }
}

static batten_status get_field(bt_wire *wire, const batten_schema *base, int depth,
                               batten_schema **out, batten_error *err) {
    batten_schema plan = {.type = (batten_type)bt_get_number(wire, BATTEN_TYPE_DICTIONARY)};
    uint64_t flags = bt_get_number(wire, FLAGS);
    wire->is_damaged |=
        depth > BATTEN_MAX_DEPTH || (!base && (flags & (BASE_NAME | BASE_METADATA)));
    plan.nullable = flags & NULLABLE;
    plan.ordered = flags & ORDERED;
    plan.name = base && (flags & BASE_NAME) ? base->name : bt_get_text(wire);
    size_t code_count = flags & HAS_PARAMETERS ? get_parameters(wire, &plan) : 0;
    bt_vec pairs = {0}, children = {0};
    bool has_base_metadata = base && (flags & BASE_METADATA);
    if (!has_base_metadata) get_metadata(wire, &pairs);
    plan.metadata = has_base_metadata ? base->metadata : BT_VEC_ITEMS(&pairs, batten_key_value);
    plan.metadata_count =
        has_base_metadata ? base->metadata_count : BT_VEC_COUNT(&pairs, batten_key_value);

    plan.child_count = bt_get_number(wire, wire->rest.size + (base ? base->child_count : 0));
    batten_status status;
    for (size_t expected = 0; BT_VEC_COUNT(&children, batten_schema *) < plan.child_count;) {
        BT_TRY_OR_DONE(get_children(wire, base, depth, &expected, &children, err));
    }
    wire->is_damaged |= BT_VEC_COUNT(&children, batten_schema *) != plan.child_count ||
                        (code_count > 0 && code_count != plan.child_count);
    BT_TRY_OR_DONE(bt_wire_check(wire, err));
    BT_TRY_OR_DONE(bt_vec_check(&pairs, err));
    plan.children = BT_VEC_ITEMS(&children, batten_schema *);
    status = bt_schema_new(&plan, out, err);
done:
    bt_schemas_free(BT_VEC_ITEMS(&children, batten_schema *),
                    BT_VEC_COUNT(&children, batten_schema *));
    bt_vec_free(&pairs);
    return status;
}

batten_status bt_get_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                            batten_error *err) {
    *out = NULL;
    return get_field(wire, base, 1, out, err);
}

batten_status bt_get_row_schema(bt_wire *wire, const batten_schema *base, batten_schema **out,
                                batten_error *err) {
    *out = NULL;
    wire->is_damaged |= wire->rest.size == 0 || wire->rest.data[0] != BATTEN_TYPE_STRUCT;
    BT_TRY(bt_wire_check(wire, err));
    return bt_get_schema(wire, base, out, err);
}

batten_status batten_schema_serialize(const batten_schema *schema, uint8_t **out, size_t *size,
                                      batten_error *err) {
    bt_vec bytes = bt_wire_start(BT_WIRE_FIRST_VERSION);
    bt_put_schema(&bytes, schema);
    return bt_wire_seal(BATTEN_OK, &bytes, BT_HANDLE_SCHEMA, true, out, size, err);
}

batten_status batten_schema_deserialize(batten_bytes bytes, batten_schema **out,
                                        batten_error *err) {
    *out = NULL;
    bt_wire wire;
    batten_schema *schema = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_wire_open_copy(bytes, BT_HANDLE_SCHEMA, &wire, err));
    BT_TRY_OR_DONE(bt_get_schema(&wire, NULL, &schema, err));
    BT_TRY_OR_DONE(bt_wire_check_end(&wire, err));
    *out = batten_schema_retain(schema);
done:
    batten_schema_release(schema);
    return bt_wire_close(status, &wire, err);
}
