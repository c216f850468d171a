#include "parquet/write/revise.h"

#include "parquet/write/schema.h"
#include "parquet/write/thrift_writer.h"

enum { SCHEMA_FIELD = 2, PAIRS_FIELD = 5, COLUMN_ORDERS_FIELD = 7, CHILD_COUNT_FIELD = 5 };

/* ---- The footer ---- */

static batten_bytes footer_field(const bt_pq_metadata *file, int32_t id) {
    for (size_t i = 0; i < file->footer_field_count; i++) {
        if (file->footer_fields[i].id == id) return file->footer_fields[i].value;
    }
    return (batten_bytes){0};
}

/* One top-level field as a footer stores it. */
typedef struct stored_field {
    batten_bytes elements, orders;
    size_t element_count, order_count;
} stored_field;

/* Passes over one SchemaElement, and returns its number of children. */
static int64_t pass_element(bt_thrift *in) {
    int64_t child_count = 0;
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (field.id == CHILD_COUNT_FIELD) {
            child_count = bt_thrift_i32(in, field.type);
        } else {
            bt_thrift_skip(in, field.type);
        }
    }
    return BT_MAX(child_count, 0);
}

/* Cuts the footer's lists of elements and column orders by top-level field. It gives nothing if the
 * footer has fields that the Arrow schema leaves out, since their numbers would not agree. */
static void list_fields(const bt_pq_metadata *file, bt_vec *out) {
    bt_thrift elements = bt_thrift_over(footer_field(file, SCHEMA_FIELD));
    bt_thrift orders = bt_thrift_over(footer_field(file, COLUMN_ORDERS_FIELD));
    bt_thrift_structs(&elements, BT_THRIFT_LIST);
    bool has_orders =
        orders.next && bt_thrift_structs(&orders, BT_THRIFT_LIST) == file->column_count;
    if (pass_element(&elements) != (int64_t)file->root.child_count) return;
    for (size_t i = 0; i < file->root.child_count; i++) {
        stored_field field = {.elements.data = elements.next, .orders.data = orders.next};
        for (int64_t left = 1; left > 0 && !elements.failed; left--, field.element_count++)
            left += pass_element(&elements);
        for (; has_orders && field.order_count < file->root.children[i].column_count;
             field.order_count++) {
            bt_thrift_skip(&orders, BT_THRIFT_STRUCT);
        }
        field.elements.size = (size_t)(elements.next - field.elements.data);
        field.orders.size = has_orders ? (size_t)(orders.next - field.orders.data) : 0;
        bt_vec_append(out, &field, sizeof field);
    }
}

/* Puts the old form of each field that does not change in place of its new one. */
static void reuse_fields(const bt_pq_metadata *file, const batten_schema *schema, const bt_vec *old,
                         bt_vec *fields) {
    if (BT_VEC_COUNT(old, stored_field) != file->schema->child_count) return;
    for (size_t i = 0, hint = 0; i < schema->child_count; i++) {
        size_t found = bt_find_child(file->schema, schema->children[i]->name, hint);
        if (found == SIZE_MAX) continue;
        hint = found + 1;
        if (batten_schema_equals(file->schema->children[found], schema->children[i]))
            BT_VEC_ITEMS(fields, stored_field)[i] = BT_VEC_ITEMS(old, stored_field)[found];
    }
}

static void put_schema(bt_thrift_writer *to, const char *name, const stored_field *fields,
                       size_t count) {
    size_t total = 1;
    for (size_t i = 0; i < count; i++) total += fields[i].element_count;
    bt_thrift_put_list(to, SCHEMA_FIELD, BT_THRIFT_STRUCT, total);
    bt_thrift_writer root = bt_thrift_begin(to->out);
    bt_thrift_put_i32(&root, 3, BT_PQ_REQUIRED);
    bt_thrift_put_binary(&root, 4, bt_text(name));
    bt_thrift_put_i32(&root, CHILD_COUNT_FIELD, (int32_t)count);
    bt_thrift_end(&root);
    for (size_t i = 0; i < count; i++)
        bt_vec_append(to->out, fields[i].elements.data, fields[i].elements.size);
}

/* Orders that were missing or unusable stay missing, as they would vouch for the old statistics. */
static void put_orders(bt_thrift_writer *to, const stored_field *fields, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (fields[i].order_count == 0) return;
        total += fields[i].order_count;
    }
    bt_thrift_put_list(to, COLUMN_ORDERS_FIELD, BT_THRIFT_STRUCT, total);
    for (size_t i = 0; i < count; i++)
        bt_vec_append(to->out, fields[i].orders.data, fields[i].orders.size);
}

static void put_raw(bt_thrift_writer *to, const bt_pq_footer_field *field) {
    bt_thrift_put_field(to, field->id, field->type);
    bt_vec_append(to->out, field->value.data, field->value.size);
}

static void put_footer(const bt_pq_metadata *file, const bt_pq_metadata *fresh,
                       const stored_field *fields, size_t count, bt_vec *out) {
    bt_thrift_writer to = bt_thrift_begin(out);
    const bt_pq_footer_field *first = file->footer_fields, *end = first + file->footer_field_count;
    for (const bt_pq_footer_field *field = first; field < end; field++) {
        if (field->id < SCHEMA_FIELD) put_raw(&to, field);
    }
    put_schema(&to, file->root.name, fields, count);
    for (size_t i = 0; i < fresh->footer_field_count; i++) {
        int32_t id = fresh->footer_fields[i].id;
        if (id > SCHEMA_FIELD && id <= PAIRS_FIELD) put_raw(&to, &fresh->footer_fields[i]);
    }
    for (const bt_pq_footer_field *field = first; field < end; field++) {
        if (field->id == COLUMN_ORDERS_FIELD) {
            put_orders(&to, fields, count);
        } else if (field->id > PAIRS_FIELD) {
            put_raw(&to, field);
        }
    }
    bt_thrift_end(&to);
}

batten_status bt_pqw_revise_footer(const bt_pq_metadata *file, const batten_schema *schema,
                                   const bt_schema_codec *codec, bt_vec *out, batten_error *err) {
    bt_vec fresh_footer = {0}, old = {0}, fields = {0};
    bt_pq_metadata fresh = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pqw_empty_footer(schema, codec, &fresh_footer, err));
    BT_TRY_OR_DONE(bt_pq_metadata_parse(bt_vec_bytes(&fresh_footer), &fresh, err));
    list_fields(&fresh, &fields);
    list_fields(file, &old);
    BT_TRY_OR_DONE(old.failed ? bt_no_memory(err) : bt_vec_check(&fields, err));
    BT_ASSERT(BT_VEC_COUNT(&fields, stored_field) == schema->child_count);
    reuse_fields(file, schema, &old, &fields);
    put_footer(file, &fresh, BT_VEC_ITEMS(&fields, stored_field), schema->child_count, out);
    status = bt_vec_check(out, err);
done:
    bt_pq_metadata_end(&fresh);
    bt_vec_free(&fresh_footer);
    bt_vec_free(&old);
    bt_vec_free(&fields);
    return status;
}

/* ---- Matching columns ---- */

/* Whether the chunks of one leaf would be read as the other's: the same path, levels and type. */
static bool are_stored_alike(const bt_pq_column *a, const bt_pq_column *b) {
    if (a->order != b->order || a->node->physical != b->node->physical ||
        bt_pq_physical_width(a->node) != bt_pq_physical_width(b->node) ||
        a->node->logical.kind != b->node->logical.kind) {
        return false;
    }
    const bt_pq_node *one = a->node, *other = b->node;
    for (; one->parent && other->parent; one = one->parent, other = other->parent) {
        if (one->repetition != other->repetition || strcmp(one->name, other->name) != 0)
            return false;
    }
    return !one->parent && !other->parent;
}

/* A cast into or out of an extension type may arrange the values below it otherwise. */
static bool have_same_extension(const batten_schema *a, const batten_schema *b) {
    const batten_bytes *one = bt_schema_lookup(a, BT_EXTENSION_NAME_KEY);
    const batten_bytes *other = bt_schema_lookup(b, BT_EXTENSION_NAME_KEY);
    return one && other ? bt_bytes_equal(*one, *other) : one == other;
}

typedef struct matching {
    const bt_pq_metadata *before, *after;
    size_t *sources;
} matching;

static void match_field(const matching *state, const bt_pq_field *old, const bt_pq_field *field) {
    if (old->child_count == 0 || field->child_count == 0) {
        size_t from = old->node->first_column, to = field->node->first_column;
        if (old->child_count == field->child_count &&
            bt_schema_same_type(old->schema, field->schema) &&
            are_stored_alike(&state->before->columns[from], &state->after->columns[to])) {
            state->sources[to] = from;
        }
        return;
    }
    if (!have_same_extension(old->schema, field->schema)) return;
    bool by_name = field->schema->type == BATTEN_TYPE_STRUCT && field->schema->child_count > 0;
    for (size_t i = 0, hint = 0; i < field->child_count; i++) {
        size_t found =
            by_name ? bt_find_child(old->schema, field->children[i].schema->name, hint) : i;
        if (found >= old->child_count) continue;
        match_field(state, &old->children[found], &field->children[i]);
        hint = found + 1;
    }
}

/* Plans a recoded column for arrays in which its top-level field has the number `child`. */
static batten_status replan(bt_pqw_column *column, size_t child, bt_arena *arena,
                            batten_error *err) {
    bt_pqw_path_field *path = bt_arena_alloc(arena, column->leaf_depth + 1, sizeof *path);
    if (!path) return bt_no_memory(err);
    memcpy(path, column->path, (column->leaf_depth + 1) * sizeof *path);
    path[0].child = child;
    column->path = path;
    return BATTEN_OK;
}

static batten_status plan_recoded(bt_pqw_encoder *encoder, batten_error *err) {
    const batten_schema *schema = encoder->base.schema;
    bt_pqw_edit *edit = &encoder->edit;
    bt_pqw_column *columns =
        bt_arena_alloc(&encoder->arena, encoder->column_count, sizeof *columns);
    batten_schema **fields = bt_arena_alloc(&encoder->arena, schema->child_count, sizeof *fields);
    if (!columns || !fields) return bt_no_memory(err);
    size_t field_count = 0, last_child = SIZE_MAX;
    for (size_t i = 0; i < encoder->column_count; i++) {
        if (edit->sources[i] != SIZE_MAX) continue;
        size_t child = encoder->columns[i].path[0].child;
        if (child != last_child) fields[field_count++] = schema->children[child];
        last_child = child;
        columns[edit->recoded_count] = encoder->columns[i];
        BT_TRY(replan(&columns[edit->recoded_count++], field_count - 1, &encoder->arena, err));
    }
    edit->recoded = columns;
    return bt_schema_with_children(schema, fields, field_count, &encoder->base.recoded, err);
}

batten_status bt_pqw_match_columns(bt_pqw_encoder *encoder, const bt_pq_metadata *before,
                                   const bt_pq_metadata *after, batten_error *err) {
    size_t count = after->column_count;
    size_t *sources = bt_arena_alloc(&encoder->arena, count, sizeof *sources);
    if (!sources) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) sources[i] = before == after ? i : SIZE_MAX;
    if (before != after)
        match_field(&(matching){before, after, sources}, &before->fields, &after->fields);
    bt_pqw_edit *edit = &encoder->edit;
    edit->sources = sources;
    edit->changes_footer = before != after;
    edit->keeps_columns = count == before->column_count;
    for (size_t i = 0; i < count; i++) edit->keeps_columns &= sources[i] == i;
    return plan_recoded(encoder, err);
}
