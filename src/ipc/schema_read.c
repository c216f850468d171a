#include "ipc/schema_read.h"

#include "ipc/types.h"

/* Writers may share tables and strings, so a few bytes can describe a huge schema. What is built is
 * therefore counted, and may be this much larger than its metadata. */
enum { GROWTH_FACTOR = 32, FREE_ALLOWANCE = 16 << 20, FIELD_COST = 256, PAIR_COST = 64 };

typedef struct schema_reader {
    bt_flat *flat;
    bt_vec *ids;
    bt_arena arena;
    uint64_t allowance;
    bool skips_unknown_types;
    bool has_named_field; /* An error already says which field is at fault. */
} schema_reader;

static uint64_t allowance_for(const bt_flat *flat) {
    return FREE_ALLOWANCE + GROWTH_FACTOR * (uint64_t)flat->bytes.size;
}

static batten_status spend(uint64_t *allowance, uint64_t cost, batten_error *err) {
    if (cost > *allowance) {
        return bt_fail(err, BATTEN_LIMIT, "the metadata expands to more than %d times its size",
                       GROWTH_FACTOR);
    }
    *allowance -= cost;
    return BATTEN_OK;
}

static batten_status check_bounds(const bt_flat *flat, batten_error *err) {
    return flat->failed ? bt_corrupt(err, "the metadata points outside itself") : BATTEN_OK;
}

static batten_status read_pairs(bt_flat_table table, size_t slot, uint64_t *allowance,
                                bt_vec *pairs, batten_error *err) {
    bt_flat_vector stored = bt_flat_tables(table, slot);
    for (size_t i = 0; i < stored.count; i++) {
        bt_flat_table entry = bt_flat_table_at(table.flat, stored, i);
        batten_key_value pair = {bt_flat_string(entry, BT_PAIR_KEY),
                                 bt_flat_string(entry, BT_PAIR_VALUE)};
        BT_TRY(spend(allowance, PAIR_COST + pair.key.size + pair.value.size, err));
        bt_vec_append(pairs, &pair, sizeof pair);
    }
    BT_TRY(check_bounds(table.flat, err));
    return bt_vec_check(pairs, err);
}

batten_status bt_ipc_pairs_read(bt_flat_table table, size_t slot, bt_vec *pairs,
                                batten_error *err) {
    uint64_t allowance = allowance_for(table.flat);
    return read_pairs(table, slot, &allowance, pairs, err);
}

/* Makes `plan` a schema, with the metadata in a slot of `table`. */
static batten_status finish(schema_reader *reader, bt_flat_table table, size_t slot,
                            batten_schema plan, batten_schema **out, batten_error *err) {
    bt_vec pairs = {0};
    batten_status status = read_pairs(table, slot, &reader->allowance, &pairs, err);
    if (status == BATTEN_OK) status = bt_schema_new_with_pairs(plan, &pairs, out, err);
    bt_vec_free(&pairs);
    return status;
}

static batten_status read_field(schema_reader *reader, bt_flat_table field, int depth,
                                batten_schema **out, batten_error *err);

/* The caller ends `*out` with bt_schemas_free(), on failure too. */
static batten_status read_fields(schema_reader *reader, bt_flat_vector fields, int depth,
                                 batten_schema ***out, batten_error *err) {
    if (fields.count == 0) return BATTEN_OK;
    if (depth >= BATTEN_MAX_DEPTH) {
        return bt_fail(err, BATTEN_LIMIT, "fields are nested more than %d deep", BATTEN_MAX_DEPTH);
    }
    BT_TRY(spend(&reader->allowance, FIELD_COST * fields.count, err));
    *out = bt_alloc_zeroed(fields.count, sizeof **out);
    if (!*out) return bt_no_memory(err);
    for (size_t i = 0; i < fields.count; i++) {
        bt_flat_table field = bt_flat_table_at(reader->flat, fields, i);
        BT_TRY(read_field(reader, field, depth + 1, &(*out)[i], err));
    }
    return BATTEN_OK;
}

/* Turns the plan of a field's values into that of a dictionary of them. */
static batten_status encode_plan(schema_reader *reader, bt_flat_table encoding, batten_schema *plan,
                                 batten_schema **values, batten_error *err) {
    batten_schema indices = {.type = BATTEN_TYPE_INT32};
    bt_flat_table index_type = bt_flat_child(encoding, BT_ENCODING_INDEX_TYPE);
    if (index_type.at)
        BT_TRY(bt_ipc_type_read(BT_TAG_INT, index_type, &reader->arena, &indices, err));
    plan->nullable = true;
    BT_TRY(bt_schema_new(plan, values, err));
    *plan = (batten_schema){
        .type = BATTEN_TYPE_DICTIONARY,
        .index_type = indices.type,
        .ordered = bt_flat_scalar(encoding, BT_ENCODING_IS_ORDERED, 1, false) != 0,
        .child_count = 1,
        .children = values,
    };
    return BATTEN_OK;
}

static batten_status read_named_field(schema_reader *reader, bt_flat_table field, const char *name,
                                      int depth, batten_schema **out, batten_error *err) {
    bt_flat_table encoding = bt_flat_child(field, BT_FIELD_ENCODING);
    int64_t id = bt_flat_scalar(encoding, BT_ENCODING_ID, 8, 0);
    if (encoding.at) bt_vec_append(reader->ids, &id, sizeof id);
    int64_t tag = (uint8_t)bt_flat_scalar(field, BT_FIELD_TYPE_TAG, 1, 0);
    bt_flat_table type = bt_flat_child(field, BT_FIELD_TYPE);
    bt_flat_vector fields = bt_flat_tables(field, BT_FIELD_CHILDREN);
    BT_TRY(check_bounds(reader->flat, err));

    batten_schema plan = {.child_count = fields.count};
    batten_schema **children = NULL, *values = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_type_read(tag, type, &reader->arena, &plan, err));
    if (plan.time_zone) BT_TRY_OR_DONE(spend(&reader->allowance, strlen(plan.time_zone), err));
    BT_TRY_OR_DONE(read_fields(reader, fields, depth, &children, err));
    plan.children = children;
    if (encoding.at) BT_TRY_OR_DONE(encode_plan(reader, encoding, &plan, &values, err));
    plan.name = name;
    plan.nullable = bt_flat_scalar(field, BT_FIELD_NULLABLE, 1, false) != 0;
    status = finish(reader, field, BT_FIELD_METADATA, plan, out, err);
done:
    batten_schema_release(values);
    bt_schemas_free(children, fields.count);
    return status;
}

static batten_status read_field(schema_reader *reader, bt_flat_table field, int depth,
                                batten_schema **out, batten_error *err) {
    batten_bytes stored_name = bt_flat_string(field, BT_FIELD_NAME);
    const char *name;
    BT_TRY(spend(&reader->allowance, stored_name.size, err));
    BT_TRY(bt_ipc_text_copy(stored_name, &reader->arena, &name, err));
    batten_status status = read_named_field(reader, field, name, depth, out, err);
    if (status == BATTEN_UNSUPPORTED && reader->skips_unknown_types)
        return bt_schema_new(&(batten_schema){name, BATTEN_TYPE_NULL, .nullable = true}, out, err);
    if (status != BATTEN_OK && !reader->has_named_field) {
        bt_error_prefix(err, "field '%s'", name);
        reader->has_named_field = true;
    }
    return status;
}

static batten_status read_schema(bt_flat_table table, bool skips_unknown_types, batten_schema **out,
                                 bt_vec *ids, batten_error *err) {
    *out = NULL;
    BT_TRY(check_bounds(table.flat, err));
    if (!table.at) return bt_corrupt(err, "the schema is missing");
    schema_reader reader = {.flat = table.flat,
                            .ids = ids,
                            .allowance = allowance_for(table.flat),
                            .skips_unknown_types = skips_unknown_types};
    bt_flat_vector fields = bt_flat_tables(table, BT_SCHEMA_FIELDS);
    batten_schema plan = {.type = BATTEN_TYPE_STRUCT, .child_count = fields.count};
    batten_schema **children = NULL;
    batten_status status;
    BT_TRY_OR_DONE(read_fields(&reader, fields, 1, &children, err));
    BT_TRY_OR_DONE(bt_vec_check(ids, err));
    plan.children = children;
    status = finish(&reader, table, BT_SCHEMA_METADATA, plan, out, err);
done:
    bt_schemas_free(children, fields.count);
    bt_arena_free(&reader.arena);
    return status;
}

batten_status bt_ipc_schema_read(bt_flat_table table, batten_schema **out, bt_vec *ids,
                                 batten_error *err) {
    return read_schema(table, false, out, ids, err);
}

batten_status bt_ipc_schema_read_known(bt_flat_table table, batten_schema **out, bt_vec *ids,
                                       batten_error *err) {
    return read_schema(table, true, out, ids, err);
}
