#include "builder/records.h"

/* A large tape has left the CPU's cache by the time that it is split. */
enum { PREFETCHED_NODES = 64 };

typedef struct splitter {
    bt_finisher *finisher;
    const bt_column *column;
    const batten_schema *model;
    bt_vec *fields;
    bool needs_fillers;
} splitter;

static size_t field_count(const splitter *self) {
    return BT_VEC_COUNT(self->fields, bt_field_nodes);
}

static bt_field_nodes *field_at(const splitter *self, size_t index) {
    return BT_VEC_ITEMS(self->fields, bt_field_nodes) + index;
}

static const char *key_text(const splitter *self, size_t key) {
    return (const char *)bt_name_at(&self->finisher->builder->keys, key).data;
}

static batten_status key_misfit(const splitter *self, size_t key, const char *cause) {
    bt_path path = {self->column->path, key_text(self, key)};
    return bt_misfit(self->finisher->err, &path, "%s", cause);
}

static batten_status add_field(splitter *self, const batten_schema *schema, size_t key) {
    if (key != BT_NO_NAME && self->finisher->field_of_key[key]) {
        return key_misfit(self, key, "several fields have this name");
    }
    bt_field_nodes field = {schema, key};
    bt_vec_append(self->fields, &field, sizeof field);
    BT_TRY(bt_vec_check(self->fields, self->finisher->err));
    if (key != BT_NO_NAME) self->finisher->field_of_key[key] = field_count(self);
    return BATTEN_OK;
}

static batten_status add_known_fields(splitter *self) {
    for (size_t i = 0; i < self->model->child_count; i++) {
        const batten_schema *field = self->model->children[i];
        self->needs_fillers |= !field->nullable;
        size_t key = bt_names_find(&self->finisher->builder->keys, bt_text(field->name));
        BT_TRY(add_field(self, field, key));
    }
    return BATTEN_OK;
}

/* The rows that a field has had no value for are null. */
static inline void catch_up(splitter *self, bt_field_nodes *field, int64_t row) {
    int64_t missed = row - field->nodes.length;
    if (missed <= 0) return;
    bt_nodes_push_copy(self->finisher, &field->nodes, (bt_node){BT_NODE_NULL, .count = missed});
}

static batten_status add_record(splitter *self, const bt_node *record, int64_t row) {
    bt_finisher *finisher = self->finisher;
    const bt_node *end = bt_node_next(record);
    for (const bt_node *value = record + 1; value < end; value = bt_node_next(value)) {
        __builtin_prefetch(value + PREFETCHED_NODES);
        if (!finisher->field_of_key[value->key]) {
            if (finisher->is_declared) return key_misfit(self, value->key, "is not in the schema");
            BT_TRY(add_field(self, NULL, value->key));
        }
        bt_field_nodes *field = field_at(self, finisher->field_of_key[value->key] - 1);
        if (field->nodes.length > row) return key_misfit(self, value->key, "is given twice");
        catch_up(self, field, row);
        if (record->kind == BT_NODE_COLUMNS && value->kind != BT_NODE_COLUMNS) {
            bt_nodes_push_items(finisher, &field->nodes, value);
        } else {
            bt_nodes_push(&field->nodes, value);
        }
    }
    return BATTEN_OK;
}

static void add_fillers(splitter *self, int64_t row, int64_t count) {
    for (size_t i = 0; self->needs_fillers && i < self->model->child_count; i++) {
        bt_field_nodes *field = field_at(self, i);
        if (field->schema->nullable) continue;
        catch_up(self, field, row);
        bt_nodes_push_copy(self->finisher, &field->nodes,
                           (bt_node){BT_NODE_FILLER, .count = count});
    }
}

static batten_status split(splitter *self) {
    const bt_column *column = self->column;
    size_t known_size = self->model->child_count * sizeof(bt_field_nodes);
    if (!bt_vec_reserve(self->fields, known_size)) return bt_no_memory(self->finisher->err);
    BT_TRY(add_known_fields(self));
    int64_t row = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (bt_node_is_null(node)) {
            add_fillers(self, row, node->count);
        } else if (node->kind >= BT_NODE_RECORD) {
            BT_TRY(add_record(self, node, row));
        } else if (column->field == self->model) {
            return bt_node_mismatch(self->model, node, column->path, self->finisher->err);
        } else {
            return bt_misfit(self->finisher->err, column->path, "mixes records with other values");
        }
        row += node->count;
    }
    for (size_t i = 0; i < field_count(self); i++) catch_up(self, field_at(self, i), row);
    return BATTEN_OK;
}

batten_status bt_split_records(bt_finisher *finisher, const bt_column *column,
                               const batten_schema *model, bt_vec *fields) {
    BT_ASSERT(model->type == BATTEN_TYPE_STRUCT && fields->size == 0);
    splitter self = {finisher, column, model, fields};
    batten_status status = split(&self);
    for (size_t i = 0; i < field_count(&self); i++) {
        size_t key = field_at(&self, i)->key;
        if (key != BT_NO_NAME) finisher->field_of_key[key] = 0;
    }
    return status;
}
