#include "builder/column.h"

#include <stdio.h>

void bt_nodes_push_copy(bt_finisher *finisher, bt_nodes *nodes, bt_node node) {
    bt_node *copy = bt_arena_alloc(&finisher->scratch, 1, sizeof node);
    if (!copy) {
        nodes->pointers.failed = true;
        return;
    }
    *copy = node;
    bt_nodes_push(nodes, copy);
}

void bt_nodes_push_items(bt_finisher *finisher, bt_nodes *nodes, const bt_node *list) {
    if (list->kind == BT_NODE_ARRAY) {
        bt_node items = *list;
        items.count *= bt_node_length(list);
        items.rank--;
        bt_nodes_push_copy(finisher, nodes, items);
        return;
    }
    for (const bt_node *item = list + 1; item < bt_node_next(list); item = bt_node_next(item)) {
        bt_nodes_push(nodes, item);
    }
}

batten_status bt_node_mismatch(const batten_schema *held, const bt_node *node, const bt_path *path,
                               batten_error *err) {
    static const char *const scalars[] = {
        [BT_CLASS_BOOL] = "a bool",
        [BT_CLASS_DECIMAL] = "a decimal",
        [BT_CLASS_DATE] = "a date",
        [BT_CLASS_TIME] = "a time",
        [BT_CLASS_TIMESTAMP] = "a timestamp with no time zone",
        [BT_CLASS_ZONED_TIMESTAMP] = "a timestamp with a time zone",
        [BT_CLASS_DURATION] = "a duration",
        [BT_CLASS_STRING] = "a string",
        [BT_CLASS_BINARY] = "bytes",
    };
    BT_ASSERT(!bt_node_is_null(node));
    char text[64];
    const char *given = text;
    if (node->kind == BT_NODE_ARRAY) {
        (void)snprintf(text, sizeof text, "a %d-d array", node->rank);
    } else if (node->class == BT_CLASS_NUMBER) {
        (void)snprintf(text, sizeof text, "the number %s", bt_number_to_text(node->number).text);
    } else if (node->kind == BT_NODE_SCALAR) {
        given = bt_node_is_uuid(node) ? "a UUID" : scalars[node->class];
    } else if (node->kind == BT_NODE_LIST) {
        given = "a list";
    } else {
        given = node->kind == BT_NODE_MAP ? "a map" : "a record";
    }
    return bt_mismatch(held, given, path, err);
}

batten_status bt_column_finish(bt_finisher *finisher, bt_column *column, const batten_schema *model,
                               batten_array *const *children, size_t count, batten_array **out) {
    batten_schema **fields = bt_arena_alloc(&finisher->scratch, count, sizeof *fields);
    if (!fields) return bt_no_memory(finisher->err);
    for (size_t i = 0; i < count; i++) fields[i] = (batten_schema *)children[i]->schema;
    batten_status status;
    batten_schema *typed, *schema = NULL;
    BT_TRY(bt_field_with_children(model, fields, count, !column->path, &typed, finisher->err));
    BT_TRY_OR_DONE(
        bt_field_with_name(typed, column->field->name, column->nullable, &schema, finisher->err));
    batten_array plan = column->plan;
    plan.schema = schema;
    plan.children = children;
    status = bt_array_new(&plan, out, finisher->err);
done:
    batten_schema_release(schema);
    batten_schema_release(typed);
    return status;
}

static int64_t item_count(const bt_node *node) {
    if (bt_node_is_null(node)) return 0;
    return node->kind == BT_NODE_MAP ? node->length / 2 : bt_node_length(node);
}

batten_status bt_column_set_offsets(bt_column *column, const batten_schema *model,
                                    batten_error *err) {
    column->plan.schema = model;
    uint8_t *offsets = bt_plan_offsets(&column->plan);
    if (!offsets) return bt_no_memory(err);
    size_t width = bt_offset_width(model);
    int64_t at = 0, end = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        int64_t length = item_count(node);
        for (int64_t k = 0; k < node->count; k++) {
            bt_store_integer(offsets, width, ++at, end += length);
        }
    }
    return bt_check_offset(model, end, column->path, err);
}
