/* Batten adds two members to a node, which Awkward ignores. "size" is the length of the lists of a
 * regular dimension; they are stored as ordinary lists, so that later rows may have another length.
 * "is_inferred" marks a nullable field that no Awkward type has called optional. */
#include "metadata/awkward_tree.h"

#include <stdio.h>

#include "metadata/document.h"
#include "type/class.h"
#include "type/extension.h"
#include "type/field.h"

/* Parquet has no record without fields, so Awkward finds a filler in one, and wants its node. */
static const char FILLER_NODE[] =
    "{\"mask_type\":null,\"node_type\":null,\"mask_parameters\":null,\"node_parameters\":null,"
    "\"record_is_tuple\":false,\"record_is_scalar\":false}";

typedef struct tree_writer {
    bt_document tree; /* The old tree. Its `text` gathers the new one. */
    const bt_awkward_change *change;
    const char *column;
    bool differs; /* Unless it does, the old tree is left byte for byte. */
} tree_writer;

/* A field, with the node that describes it. Either may be NULL. */
typedef struct described {
    const batten_schema *field;
    const bt_json *node;
} described;

/* What arrives in one field. */
typedef struct arrival {
    described as; /* Without a field, it is all nulls. */
    const batten_array *values, *parent;
    bool is_nothing; /* No values arrive, not even nulls. */
    bool is_first;
} arrival;

static bool is_awkward_extension(const batten_schema *field) {
    return bt_extension_of(field) == BT_EXTENSION_AWKWARD;
}

static bool carries_node(const batten_schema *field) {
    return bt_schema_lookup(field, BT_AWKWARD_NODE_KEY) != NULL;
}

static bool any_field(const batten_schema *field, bool (*test)(const batten_schema *)) {
    for (size_t i = 0; field && i < field->child_count; i++) {
        if (test(field->children[i]) || any_field(field->children[i], test)) return true;
    }
    return false;
}

static bt_document open_own_node(const batten_schema *field) {
    bool is_extension = field && is_awkward_extension(field);
    return bt_document_open(field, is_extension ? BT_EXTENSION_METADATA_KEY : BT_AWKWARD_NODE_KEY);
}

static bool says(const bt_json *node, const char *key, const char *text) {
    return bt_bytes_equal(bt_json_text(bt_json_get(node, key)), bt_text(text));
}

static bool promises_no_nulls(const bt_json *node) {
    return says(node, "option_type", "False") ||
           bt_json_is_true(bt_json_get(node, "is_nonnullable_nulltype"));
}

static bool may_bring_nulls(const arrival *given) {
    if (given->is_nothing) return false;
    if (!given->as.field) return true;
    if (given->values) return bt_has_own_nulls(given->values, given->parent);
    return given->as.field->nullable && !promises_no_nulls(given->as.node);
}

static bool keeps_size(const arrival *given, const bt_json *size) {
    const batten_schema *field = given->as.field;
    if (given->is_nothing || !field || field->type == BATTEN_TYPE_NULL) return true;
    if (!given->values) return bt_json_equal(size, bt_json_get(given->as.node, "size"));
    int64_t length;
    if (!bt_is_list(field->type) || !bt_json_int64(size, &length)) return false;
    bool is_in_record = given->parent->schema->type == BATTEN_TYPE_STRUCT;
    int64_t first = is_in_record ? given->parent->offset : 0;
    for (int64_t i = 0; i < (is_in_record ? given->parent : given->values)->length; i++) {
        bool is_null = bt_array_is_null(given->values, first + i) ||
                       (is_in_record && bt_array_is_null(given->parent, i));
        if (!is_null && bt_array_list_at(given->values, first + i).count != length) return false;
    }
    return true;
}

static bool is_numbered(const batten_schema *record) {
    for (size_t i = 0; i < record->child_count; i++) {
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", i);
        if (strcmp(record->children[i]->name, number) != 0) return false;
    }
    return record->type == BATTEN_TYPE_STRUCT;
}

const bt_json *bt_awkward_choose_parameters(const bt_json *stored, const bt_json *given,
                                            const char *name, bt_vec *warning) {
    if (!bt_json_first(given)) given = NULL;
    if (!bt_json_first(stored)) return given;
    if (given && warning && warning->size == 0 && !bt_json_equal(stored, given)) {
        bt_warning_add(warning, "Awkward's parameters of %s%s%s are ",
                       name ? "column \"" : "the rows", name ? name : "", name ? "\"" : "");
        bt_json_print(stored, warning);
        bt_vec_printf(warning, ", and rows that came with ");
        bt_json_print(given, warning);
        bt_vec_printf(warning, " are read with those too");
    }
    return stored;
}

static void print_member(tree_writer *self, const char *key, const bt_json *value) {
    bt_vec_printf(&self->tree.text, ",\"%s\":%s", key, value ? "" : "null");
    if (value) bt_json_print(value, &self->tree.text);
}

static void print_parameters(tree_writer *self, const char *key, const bt_json *stored,
                             const bt_json *given) {
    const bt_json *held = bt_json_get(stored, key);
    const bt_json *chosen = bt_awkward_choose_parameters(held, bt_json_get(given, key),
                                                         self->column, self->change->warning);
    self->differs |= chosen && chosen != held;
    print_member(self, key, chosen);
}

/* Says whether the field is optional. `node` is the one that has described its stored values. */
static void print_option(tree_writer *self, const batten_schema *field, const bt_json *node,
                         bool was_promised, const arrival *given) {
    bool is_promised = was_promised && !may_bring_nulls(given);
    bool is_option = field->nullable && !is_promised;
    /* Awkward ignores the nulls of what it has noted as an UnmaskedArray, too. */
    self->differs |= field->nullable && is_promised != promises_no_nulls(node);
    self->differs |=
        is_option && says(node, "mask_type", "UnmaskedArray") && may_bring_nulls(given);
    bt_vec *text = &self->tree.text;
    bt_vec_printf(text, ",\"mask_type\":%s", is_option ? "\"BitMaskedArray\"" : "null");
    if (field->type == BATTEN_TYPE_NULL) {
        if (is_promised) bt_vec_printf(text, ",\"is_nonnullable_nulltype\":true");
    } else if (!is_option) {
        bt_vec_printf(text, ",\"option_type\":\"False\"");
    }
    if (is_option && (!node || bt_json_is_true(bt_json_get(node, "is_inferred"))))
        bt_vec_printf(text, ",\"is_inferred\":true");
}

/* Finds the nodes of a field's children. Those mostly come in order, so it tries the next first. */
typedef struct node_finder {
    const bt_json *nodes, *next; /* An array of nodes, or for columns an object of them. */
} node_finder;

static node_finder finder_of(const bt_json *nodes) {
    return (node_finder){nodes, bt_json_first(nodes)};
}

/* A NULL name takes the next node, whatever it is called. */
static const bt_json *find_node(node_finder *finder, const char *name) {
    bool is_keyed = bt_json_type_of(finder->nodes) == BT_JSON_OBJECT;
    for (int pass = 0; pass < 2; pass++) {
        const bt_json *item = pass == 0 ? finder->next : bt_json_first(finder->nodes);
        for (; item; item = bt_json_next(finder->nodes, item)) {
            const bt_json *called = is_keyed ? item : bt_json_get(item, "field_name");
            if (name && !bt_bytes_equal(bt_json_text(called), bt_text(name))) continue;
            finder->next = bt_json_next(finder->nodes, item);
            return is_keyed ? bt_json_value_of(item) : item;
        }
    }
    return NULL;
}

/* Which child of `other` stands for a child of `field`, or SIZE_MAX. */
static size_t counterpart(const batten_schema *other, const batten_schema *field, size_t index) {
    if (!other) return SIZE_MAX;
    if (field->type == BATTEN_TYPE_STRUCT)
        return bt_find_child(other, field->children[index]->name, index);
    return index < other->child_count ? index : SIZE_MAX;
}

static void print_node(tree_writer *self, const batten_schema *field, described stored,
                       arrival given);

/* Here the `node` of `stored` and of `given` is the container of their children's nodes. */
static void print_children(tree_writer *self, const batten_schema *field, described stored,
                           arrival given, bool are_columns) {
    node_finder stored_nodes = finder_of(stored.node), given_nodes = finder_of(given.as.node);
    self->differs |= field->child_count > 0 && bt_json_count(stored.node) != field->child_count;
    for (size_t i = 0; i < field->child_count; i++) {
        const batten_schema *child = field->children[i];
        const char *name = field->type == BATTEN_TYPE_STRUCT ? child->name : NULL;
        const bt_json *in_place = stored_nodes.next;
        size_t old = counterpart(stored.field, field, i),
               new = counterpart(given.as.field, field, i);
        described was = {old == SIZE_MAX ? NULL : stored.field->children[old],
                         find_node(&stored_nodes, name)};
        self->differs |= !are_columns && was.node != in_place;
        arrival part = {.parent = given.values, .is_first = given.is_first};
        if (new != SIZE_MAX && !given.is_nothing) {
            part.as = (described){given.as.field->children[new], find_node(&given_nodes, name)};
            part.values = given.values ? given.values->children[new] : NULL;
        } else {
            part.is_nothing = given.is_nothing || !given.as.field ||
                              given.as.field->type == BATTEN_TYPE_NULL ||
                              self->change->adds_columns;
            part.is_first = false;
        }
        if (part.is_first && self->change->adds_columns) was = (described){0};
        if (i > 0) bt_vec_append_byte(&self->tree.text, ',');
        if (are_columns) {
            self->column = child->name;
            bt_document_quote(&self->tree, child->name);
            bt_vec_append_byte(&self->tree.text, ':');
        }
        print_node(self, child, was, part);
    }
}

static bool is_same_class(const batten_schema *a, const batten_schema *b) {
    return a && bt_class_of(a) == bt_class_of(b) && bt_is_encoded(a) == bt_is_encoded(b);
}

static void print_node(tree_writer *self, const batten_schema *field, described stored,
                       arrival given) {
    bt_document own = open_own_node(field), brought = open_own_node(given.as.field);
    bt_vec *text = &self->tree.text;
    text->failed |= own.edits.failed || brought.edits.failed;
    if (!is_same_class(stored.field, field)) stored.node = NULL;
    if (!given.as.node) given.as.node = brought.root;
    const bt_json *offered = is_same_class(given.as.field, field) ? given.as.node : NULL;
    if (!offered) offered = own.root;
    const bt_json *node = stored.node ? stored.node : offered;
    bool is_whole_story = stored.node || given.is_first; /* `node` speaks of all stored values. */
    self->differs |= !stored.node || stored.field->nullable != field->nullable;

    bt_vec_printf(text, "{\"field_name\":");
    bt_document_quote(&self->tree, field->name);
    print_option(self, field, node, is_whole_story && promises_no_nulls(node), &given);
    print_member(self, "node_type", bt_json_get(node, "node_type"));
    print_parameters(self, "node_parameters", stored.node, offered);
    print_parameters(self, "mask_parameters", stored.node, offered);
    bool was_tuple = bt_json_is_true(bt_json_get(node, "record_is_tuple"));
    bool is_tuple = was_tuple && is_numbered(field);
    bt_vec_printf(text, ",\"record_is_tuple\":%s,\"record_is_scalar\":false",
                  is_tuple ? "true" : "false");
    const bt_json *size = bt_json_get(node, "size");
    bool is_regular = size && is_whole_story && keeps_size(&given, size);
    if (is_regular) print_member(self, "size", size);
    self->differs |= is_tuple != was_tuple || (size && !is_regular);

    bt_vec_printf(text, ",\"subfield_metadata\":[");
    stored.node = bt_json_get(stored.node, "subfield_metadata");
    given.as.node = bt_json_get(given.as.node, "subfield_metadata");
    print_children(self, field, stored, given, false);
    if (field->type == BATTEN_TYPE_STRUCT && field->child_count == 0)
        bt_vec_printf(text, "%s", FILLER_NODE);
    bt_vec_printf(text, "]}");
    bt_document_free(&own);
    bt_document_free(&brought);
}

/* Removes the nodes that fields carry, now that the tree has them. */
static batten_status strip(const batten_schema *field, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema **children = bt_alloc_zeroed(field->child_count, sizeof *children);
    batten_status status;
    BT_TRY_OR_DONE(children ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < field->child_count; i++)
        BT_TRY_OR_DONE(strip(field->children[i], &children[i], err));
    BT_TRY_OR_DONE(bt_schema_with_children(field, children, field->child_count, out, err));
    if (is_awkward_extension(field)) {
        BT_TRY_OR_DONE(bt_metadata_set(out, BT_EXTENSION_NAME_KEY, NULL, err));
        BT_TRY_OR_DONE(bt_metadata_set(out, BT_EXTENSION_METADATA_KEY, NULL, err));
    }
    status = bt_metadata_set(out, BT_AWKWARD_NODE_KEY, NULL, err);
done:
    bt_schemas_free(children, field->child_count);
    return status;
}

/* Awkward cannot read a file that has both a tree and its extension types. */
static bool needs_tree(const batten_schema *schema, const batten_schema *given) {
    if (bt_schema_lookup(schema, BT_AWKWARD_TREE_KEY)) return true;
    bool is_offered = any_field(schema, carries_node) || any_field(given, carries_node) ||
                      (given && bt_schema_lookup(given, BT_AWKWARD_TREE_KEY));
    return is_offered && !any_field(schema, is_awkward_extension);
}

static batten_status save(tree_writer *self, batten_schema **schema, batten_error *err) {
    BT_TRY(bt_vec_check(&self->tree.text, err));
    batten_bytes text = bt_vec_bytes(&self->tree.text);
    if (self->differs) BT_TRY(bt_metadata_set(schema, BT_AWKWARD_TREE_KEY, &text, err));
    if (!any_field(*schema, carries_node) && !any_field(*schema, is_awkward_extension))
        return BATTEN_OK;
    batten_schema *plain;
    batten_status status = strip(*schema, &plain, err);
    bt_release(status == BATTEN_OK ? *schema : plain);
    if (status == BATTEN_OK) *schema = plain;
    return status;
}

batten_status bt_awkward_tree_update(batten_schema **schema, const bt_awkward_change *change,
                                     batten_error *err) {
    if (!needs_tree(*schema, change->given)) return BATTEN_OK;
    tree_writer self = {bt_document_open(*schema, BT_AWKWARD_TREE_KEY), change};
    bt_document given_tree = bt_document_open(change->given, BT_AWKWARD_TREE_KEY);
    batten_status status = BATTEN_OK;
    if (self.tree.edits.failed || given_tree.edits.failed) {
        status = bt_no_memory(err);
    } else if (bt_json_type_of(self.tree.root) == BT_JSON_OBJECT ||
               !bt_schema_lookup(*schema, BT_AWKWARD_TREE_KEY)) {
        arrival given = {{change->given, given_tree.root},
                         change->rows,
                         .is_nothing = !change->given,
                         .is_first = change->is_first};
        bt_vec_append_byte(&self.tree.text, '{');
        print_children(&self, *schema, (described){change->before, self.tree.root}, given, true);
        bt_vec_append_byte(&self.tree.text, '}');
        status = save(&self, schema, err);
    }
    bt_document_free(&given_tree);
    bt_document_free(&self.tree);
    return status;
}
