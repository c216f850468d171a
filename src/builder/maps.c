#include "builder/maps.h"

/* Adds a record's or a map's entries, or a list of pairs; false for any other node. */
static bool add_entries(bt_finisher *finisher, const bt_node *node, bt_nodes sides[2]) {
    if (bt_node_is_null(node)) return true;
    if (node->kind < BT_NODE_LIST || node->kind == BT_NODE_COLUMNS) return false;
    size_t side = 0;
    for (const bt_node *item = node + 1; item < bt_node_next(node); item = bt_node_next(item)) {
        if (node->kind == BT_NODE_MAP) {
            bt_nodes_push(&sides[side++ % 2], item);
        } else if (node->kind == BT_NODE_RECORD) {
            batten_bytes key = bt_name_at(&finisher->builder->keys, item->key);
            bt_nodes_push_copy(finisher, &sides[0],
                               (bt_node){BT_NODE_SCALAR, BT_CLASS_STRING, .count = 1, .text = key});
            bt_nodes_push(&sides[1], item);
        } else {
            const bt_node *key = item + 1, *end = bt_node_next(item);
            if (item->kind != BT_NODE_LIST || item->length != 2 || key->count != 1 ||
                bt_node_next(bt_node_next(key)) != end) {
                return false;
            }
            bt_nodes_push(&sides[0], key);
            bt_nodes_push(&sides[1], bt_node_next(key));
        }
    }
    return true;
}

batten_status bt_split_maps(bt_finisher *finisher, const bt_column *column,
                            batten_schema *fields[2], bt_nodes sides[2]) {
    batten_error *err = finisher->err;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        if (add_entries(finisher, bt_nodes_at(column->nodes, i), sides)) continue;
        return bt_misfit(err, column->path,
                         "holds maps, and can take only maps, records and lists of pairs");
    }
    if (column->field->type == BATTEN_TYPE_MAP) {
        fields[0] = batten_schema_retain(column->field->children[0]->children[0]);
        fields[1] = batten_schema_retain(column->field->children[0]->children[1]);
        return BATTEN_OK;
    }
    BT_TRY(bt_schema_new(&(batten_schema){.name = "value", .nullable = true}, &fields[1], err));
    if (sides[0].length > 0) return bt_field_placeholder("key", &fields[0], err);
    /* Keys cannot have the null type, so those of maps that are all empty are strings for now. */
    return bt_schema_new(&(batten_schema){.name = "key", .type = BATTEN_TYPE_STRING}, &fields[0],
                         err);
}

static batten_status map_model(const bt_finisher *finisher, const batten_schema *field,
                               batten_array *const sides[2], batten_schema **out) {
    batten_schema *fields[2] = {(batten_schema *)sides[0]->schema,
                                (batten_schema *)sides[1]->schema};
    batten_schema *entries, plan = {.name = field->name, .type = BATTEN_TYPE_MAP};
    batten_key_value dict_mark = {bt_text(BT_KIND_KEY), bt_text(BT_KIND_DICT)};
    if (field->type == BATTEN_TYPE_MAP) {
        plan = *field;
        /* Nothing says that these keys are in order. */
        plan.ordered &= finisher->is_declared;
        BT_TRY(
            bt_field_with_children(field->children[0], fields, 2, true, &entries, finisher->err));
    } else {
        plan.metadata = &dict_mark;
        plan.metadata_count = bt_is_integer(fields[0]->type);
        batten_schema pair = {
            .name = "entries", .type = BATTEN_TYPE_STRUCT, .children = fields, .child_count = 2};
        BT_TRY(bt_schema_new(&pair, &entries, finisher->err));
    }
    bool is_same = field->type == BATTEN_TYPE_MAP && entries == field->children[0] &&
                   plan.ordered == field->ordered;
    plan.children = &entries;
    plan.child_count = 1;
    if (is_same) *out = batten_schema_retain(field);
    batten_status status = is_same ? BATTEN_OK : bt_schema_new(&plan, out, finisher->err);
    batten_schema_release(entries);
    return status;
}

batten_status bt_join_maps(bt_finisher *finisher, bt_column *column, batten_array *const sides[2],
                           batten_array **out) {
    if (sides[0]->null_count > 0 || sides[0]->schema->type == BATTEN_TYPE_NULL) {
        return bt_misfit(finisher->err, column->path, "the key of a map cannot be null");
    }
    batten_status status;
    batten_schema *model;
    batten_array *entries = NULL;
    BT_TRY(map_model(finisher, column->field, sides, &model));
    batten_array plan = {model->children[0], sides[0]->length, .children = sides};
    BT_TRY_OR_DONE(bt_array_new(&plan, &entries, finisher->err));
    BT_TRY_OR_DONE(bt_column_set_offsets(column, model, finisher->err));
    status = bt_column_finish(finisher, column, model, &entries, 1, out);
done:
    batten_array_release(entries);
    batten_schema_release(model);
    return status;
}
