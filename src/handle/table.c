#include "handle/table.h"
#include "array/check_views.h"

#include "array/trim.h"
#include "array/validate.h"
#include "batten/piece.h"
#include "dataset/open/open.h"
#include "dataset/read/collect.h"
#include "filter/filter.h"
#include "wire/schema.h"

/* The chunks of a table often share a dictionary, which is then stored once. Each is known by its
 * place in a list, counted from 1; 0 says that a new one follows. */
typedef bt_array_list dictionaries;

enum { MAX_LOOK_BACK = 1024 };

static batten_status put_array(bt_vec *out, const batten_array *array, dictionaries *known,
                               batten_error *err);

static batten_status put_dictionary(bt_vec *out, const batten_array *values, dictionaries *known,
                                    batten_error *err) {
    for (size_t place = known->count; place > 0 && known->count - place < MAX_LOOK_BACK; place--) {
        if (known->items[place - 1] != values) continue;
        bt_put_number(out, place);
        return BATTEN_OK;
    }
    bt_put_number(out, 0);
    BT_TRY(put_array(out, values, known, err));
    return bt_array_list_push(known, batten_array_retain(values), err);
}

static batten_status put_trimmed(bt_vec *out, const batten_array *array, dictionaries *known,
                                 batten_error *err) {
    bt_put_number(out, (uint64_t)array->length);
    bt_put_buffer(out, bt_buffer_bytes(&array->validity));
    bt_put_buffer(out, bt_buffer_bytes(&array->offsets));
    bt_put_buffer(out, bt_buffer_bytes(&array->values));
    if (bt_layout_of(array->schema) == BT_LAYOUT_VIEWS) {
        bt_put_number(out, array->block_count);
        for (size_t i = 0; i < array->block_count; i++) {
            bt_put_buffer(out, bt_buffer_bytes(&array->blocks[i]));
        }
    }
    if (array->schema->type == BATTEN_TYPE_DICTIONARY) {
        return put_dictionary(out, array->children[0], known, err);
    }
    for (size_t i = 0; i < array->schema->child_count; i++) {
        BT_TRY(put_trimmed(out, array->children[i], known, err));
    }
    return BATTEN_OK;
}

static batten_status put_array(bt_vec *out, const batten_array *array, dictionaries *known,
                               batten_error *err) {
    batten_array *trimmed = NULL;
    BT_TRY(bt_array_trim(array, (bt_span){0, array->length}, &trimmed, err));
    batten_status status = put_trimmed(out, trimmed, known, err);
    batten_array_release(trimmed);
    return status;
}

static batten_status get_level(bt_wire *wire, const batten_schema *schema, dictionaries *known,
                               batten_array **out, batten_error *err);

static batten_status get_dictionary(bt_wire *wire, const batten_schema *schema, dictionaries *known,
                                    batten_array **out, batten_error *err) {
    size_t place = bt_get_number(wire, known->count);
    if (place == 0 || place > known->count) {
        BT_TRY(get_level(wire, schema, known, out, err));
        BT_TRY(bt_array_validate_trusting_dictionaries(*out, (bt_span){0, (*out)->length}, err));
        return bt_array_list_push(known, batten_array_retain(*out), err);
    }
    wire->is_damaged |= !bt_schema_same_type(known->items[place - 1]->schema, schema);
    BT_TRY(bt_wire_check(wire, err));
    *out = batten_array_retain(known->items[place - 1]);
    return BATTEN_OK;
}

/* Takes only the buffers that the layout has. */
static void get_buffers(bt_wire *wire, batten_array *plan, bt_vec *blocks) {
    const batten_schema *schema = plan->schema;
    plan->validity = bt_get_buffer(wire);
    plan->offsets = bt_get_buffer(wire);
    plan->values = bt_get_buffer(wire);
    wire->is_damaged |= (plan->validity.size > 0 && !bt_has_validity(schema)) ||
                        (plan->offsets.size > 0 && bt_offset_width(schema) == 0);
    size_t count = bt_layout_of(schema) == BT_LAYOUT_VIEWS ? bt_get_count(wire) : 0;
    for (; count > 0 && !wire->is_damaged; count--) {
        bt_buffer block = bt_get_buffer(wire);
        bt_vec_append(blocks, &block, sizeof block);
        bt_release(block.owner); /* The wire keeps it alive. */
    }
    plan->blocks = BT_VEC_ITEMS(blocks, bt_buffer);
    plan->block_count = BT_VEC_COUNT(blocks, bt_buffer);
}

static batten_status get_level(bt_wire *wire, const batten_schema *schema, dictionaries *known,
                               batten_array **out, batten_error *err) {
    batten_array **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    batten_array plan = {.schema = schema, .null_count = BT_COUNT_NULLS, .children = children};
    plan.length = (int64_t)bt_get_number(wire, INT64_MAX);
    bt_vec blocks = {0};
    get_buffers(wire, &plan, &blocks);
    batten_status status;
    BT_TRY_OR_DONE(children && !blocks.failed ? bt_wire_check(wire, err) : bt_no_memory(err));
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY_OR_DONE((schema->type == BATTEN_TYPE_DICTIONARY ? get_dictionary : get_level)(
            wire, schema->children[i], known, &children[i], err));
    }
    BT_TRY_OR_DONE(bt_array_check_sizes(&plan, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_arrays_free(children, schema->child_count);
    bt_array_plan_release(&plan);
    bt_vec_free(&blocks);
    return status;
}

static batten_status get_array(bt_wire *wire, const batten_schema *schema, dictionaries *known,
                               bt_array_list *out, batten_error *err) {
    batten_array *array = NULL;
    BT_TRY(get_level(wire, schema, known, &array, err));
    BT_TRY(bt_array_list_push(out, array, err));
    return bt_array_validate_trusting_dictionaries(array, (bt_span){0, array->length}, err);
}

batten_status bt_put_table(bt_vec *out, const batten_table *table, batten_error *err) {
    size_t count = batten_table_num_chunks(table);
    bt_put_schema(out, batten_table_schema(table));
    bt_put_number(out, count);
    dictionaries known = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        status = put_array(out, batten_table_chunk(table, i), &known, err);
    }
    bt_array_list_free(&known);
    return status;
}

batten_status bt_get_table(bt_wire *wire, batten_table **out, batten_error *err) {
    batten_schema *schema = NULL;
    dictionaries known = {0};
    bt_array_list chunks = {0};
    batten_status status = bt_get_schema(wire, NULL, &schema, err);
    for (size_t left = bt_get_count(wire); left > 0 && status == BATTEN_OK; left--) {
        status = get_array(wire, schema, &known, &chunks, err);
    }
    if (status == BATTEN_OK) status = bt_wire_check(wire, err);
    status = bt_table_finish(status, schema, &chunks, out, err);
    bt_array_list_free(&known);
    batten_schema_release(schema);
    return status;
}

batten_status bt_put_filter(bt_vec *out, const batten_filter *filter, batten_error *err) {
    size_t count = filter ? BT_VEC_COUNT(&filter->conditions, bt_condition) : 0;
    bt_put_number(out, count);
    dictionaries known = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count; i++) {
        const bt_condition *condition = BT_VEC_ITEMS(&filter->conditions, bt_condition) + i;
        bt_put_number(out, condition->comparison);
        bt_put_number(out, condition->starts_group);
        bt_put_number(out, condition->is_text);
        bt_put_number(out, condition->field.depth);
        for (size_t k = 0; k < condition->field.depth; k++)
            bt_put_text(out, condition->field.names[k]);
        bt_put_number(out, condition->operand_count);
        for (size_t k = 0; k < condition->operand_count && status == BATTEN_OK; k++) {
            bt_put_schema(out, condition->operands[k]->schema);
            status = put_array(out, condition->operands[k], &known, err);
        }
    }
    bt_array_list_free(&known);
    return status;
}

static batten_status get_condition(bt_wire *wire, dictionaries *known, batten_filter *filter,
                                   batten_error *err) {
    /* An array of nulls or runs can claim any length in a few bytes, but operands take memory. */
    enum { MAX_OPERANDS = 1 << 26 };
    const char *names[BATTEN_MAX_DEPTH];
    bt_condition condition = {.comparison = (batten_comparison)bt_get_number(wire, BATTEN_NOT_IN)};
    condition.starts_group = bt_get_number(wire, true);
    condition.is_text = bt_get_number(wire, true);
    condition.field = (batten_field_path){names, bt_get_number(wire, BATTEN_MAX_DEPTH)};
    for (size_t i = 0; i < condition.field.depth; i++) names[i] = bt_get_text(wire);
    bt_array_list operands = {0};
    batten_status status;
    int64_t room = MAX_OPERANDS;
    for (size_t left = bt_get_count(wire); left > 0; left--) {
        batten_schema *schema = NULL;
        BT_TRY_OR_DONE(bt_get_schema(wire, NULL, &schema, err));
        status = get_array(wire, schema, known, &operands, err);
        batten_schema_release(schema);
        BT_TRY_OR_DONE(status);
        if ((room -= operands.items[operands.count - 1]->length) < 0) {
            BT_TRY_OR_DONE(
                bt_fail(err, BATTEN_LIMIT, "a condition has over %d values", MAX_OPERANDS));
        }
    }
    BT_TRY_OR_DONE(bt_wire_check(wire, err));
    condition.operands = operands.items;
    condition.operand_count = operands.count;
    status = bt_filter_add(filter, &condition, err);
done:
    bt_array_list_free(&operands);
    return status;
}

batten_status bt_get_filter(bt_wire *wire, batten_filter **out, batten_error *err) {
    BT_TRY(batten_filter_new(out, err));
    dictionaries known = {0};
    batten_status status = BATTEN_OK;
    for (size_t left = bt_get_count(wire); left > 0 && status == BATTEN_OK; left--) {
        status = get_condition(wire, &known, *out, err);
    }
    bt_array_list_free(&known);
    return status == BATTEN_OK ? bt_wire_check(wire, err) : status;
}

batten_status batten_table_serialize(const batten_table *table, uint8_t **out, size_t *size,
                                     batten_error *err) {
    *out = NULL;
    *size = 0;
    for (size_t i = 0; i < batten_table_num_chunks(table); i++)
        BT_TRY(bt_array_check_views(batten_table_chunk(table, i), err));
    bt_vec bytes = bt_wire_start(BT_WIRE_FIRST_VERSION);
    return bt_wire_seal(bt_put_table(&bytes, table, err), &bytes, BT_HANDLE_TABLE, false, out, size,
                        err);
}

batten_status batten_table_deserialize(batten_bytes bytes, void (*release)(void *), void *context,
                                       batten_table **out, batten_error *err) {
    *out = NULL;
    bt_buffer buffer = {0};
    bt_wire wire = {0};
    batten_table *table = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_buffer_from_caller(bytes, release, context, &buffer, err));
    BT_TRY_OR_DONE(bt_buffer_align(&buffer, 8, err));
    BT_TRY_OR_DONE(bt_wire_open(&buffer, BT_HANDLE_TABLE, &wire, err));
    BT_TRY_OR_DONE(bt_get_table(&wire, &table, err));
    BT_TRY_OR_DONE(bt_wire_check_end(&wire, err));
    *out = batten_table_retain(table);
done:
    batten_table_release(table);
    bt_buffer_release(&buffer);
    return bt_wire_close(status, &wire, err);
}
