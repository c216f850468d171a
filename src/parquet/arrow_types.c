/* Here `origin` is always the matching field of the stored Arrow schema, or NULL. */
#include "parquet/arrow_types.h"

#include <stdio.h>
#include <stdlib.h>

#include "codec/base64.h"
#include "format_api/annotation.h"
#include "format_api/history.h"
#include "parquet/annotation.h"
#include "type/class.h"
#include "type/uuid.h"

typedef struct linker {
    bt_pq_metadata *metadata;
    batten_time_unit int96_unit;
    batten_error *err;
} linker;

static batten_type plain_type(bt_pq_physical physical) {
    static const batten_type types[] = {
        [BT_PQ_BOOLEAN] = BATTEN_TYPE_BOOL,
        [BT_PQ_INT32] = BATTEN_TYPE_INT32,
        [BT_PQ_INT64] = BATTEN_TYPE_INT64,
        [BT_PQ_INT96] = BATTEN_TYPE_TIMESTAMP,
        [BT_PQ_FLOAT] = BATTEN_TYPE_FLOAT32,
        [BT_PQ_DOUBLE] = BATTEN_TYPE_FLOAT64,
        [BT_PQ_BYTE_ARRAY] = BATTEN_TYPE_BINARY,
        [BT_PQ_FIXED_LEN_BYTE_ARRAY] = BATTEN_TYPE_FIXED_BINARY,
    };
    return types[physical];
}

static batten_schema leaf_type(const bt_pq_node *leaf, batten_time_unit int96_unit) {
    const bt_pq_logical *logical = &leaf->logical;
    switch (logical->kind) {
    case BT_PQ_LOGICAL_NULL: return (batten_schema){.type = BATTEN_TYPE_NULL};
    case BT_PQ_LOGICAL_STRING:
    case BT_PQ_LOGICAL_JSON: return (batten_schema){.type = BATTEN_TYPE_STRING};
    case BT_PQ_LOGICAL_DATE: return (batten_schema){.type = BATTEN_TYPE_DATE32};
    case BT_PQ_LOGICAL_FLOAT16: return (batten_schema){.type = BATTEN_TYPE_FLOAT16};
    case BT_PQ_LOGICAL_INTEGER: {
        int narrowest = logical->is_signed ? BATTEN_TYPE_INT8 : BATTEN_TYPE_UINT8;
        return (batten_schema){
            .type = (batten_type)(narrowest + __builtin_ctz(logical->bit_width / 8U))};
    }
    case BT_PQ_LOGICAL_DECIMAL:
        return (batten_schema){.type = logical->precision <= 38 ? BATTEN_TYPE_DECIMAL128
                                                                : BATTEN_TYPE_DECIMAL256,
                               .precision = logical->precision,
                               .scale = logical->scale};
    case BT_PQ_LOGICAL_TIME:
        return (batten_schema){.type = leaf->physical == BT_PQ_INT32 ? BATTEN_TYPE_TIME32
                                                                     : BATTEN_TYPE_TIME64,
                               .unit = logical->unit};
    case BT_PQ_LOGICAL_TIMESTAMP:
        return (batten_schema){.type = BATTEN_TYPE_TIMESTAMP,
                               .unit = logical->unit,
                               .time_zone = logical->is_utc ? "UTC" : NULL};
    default: break;
    }
    batten_schema plan = {.type = plain_type(leaf->physical)};
    if (leaf->physical == BT_PQ_INT96) plan.unit = int96_unit;
    if (leaf->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY) plan.fixed_size = leaf->type_length;
    return plan;
}

/* Restores what the stored Arrow schema says and Parquet's types cannot. This never changes the
 * meaning of a value. */
static void restore_leaf(const batten_schema *origin, batten_schema *plan) {
    bool differs_only_in_layout =
        (plan->type == BATTEN_TYPE_STRING && bt_is_string(origin->type)) ||
        (plan->type == BATTEN_TYPE_BINARY && bt_is_binary(origin->type) &&
         origin->type != BATTEN_TYPE_FIXED_BINARY) ||
        (bt_is_decimal(plan->type) && bt_is_decimal(origin->type) &&
         plan->precision == origin->precision && plan->scale == origin->scale);
    /* A NumPy array keeps its dtype, though pyarrow leaves seconds as the stored milliseconds. */
    if (plan->type == BATTEN_TYPE_TIMESTAMP && origin->type == plan->type &&
        plan->unit == BATTEN_MILLISECONDS && origin->unit == BATTEN_SECONDS &&
        bt_schema_lookup(origin, BT_DTYPE_KEY)) {
        plan->unit = BATTEN_SECONDS;
    }
    if (differs_only_in_layout) {
        plan->type = origin->type;
    } else if (plan->type == BATTEN_TYPE_INT64 && origin->type == BATTEN_TYPE_DURATION) {
        plan->type = origin->type;
        plan->unit = origin->unit;
    } else if (plan->time_zone && origin->type == BATTEN_TYPE_TIMESTAMP && origin->time_zone[0]) {
        plan->time_zone = origin->time_zone;
    }
}

static bool has_key(const batten_key_value *pair, const char *key) {
    return bt_bytes_equal(pair->key, bt_text(key));
}

static void add_pair(bt_vec *pairs, const char *key, const char *value) {
    batten_key_value pair = {bt_text(key), bt_text(value)};
    bt_vec_append(pairs, &pair, sizeof pair);
}

static const char *implied_extension(const bt_pq_node *node, const batten_schema *plan) {
    if (node->logical.kind == BT_PQ_LOGICAL_JSON && bt_is_string(plan->type))
        return bt_extension_name(BT_EXTENSION_JSON);
    bool is_uuid =
        node->logical.kind == BT_PQ_LOGICAL_UUID && plan->type == BATTEN_TYPE_FIXED_BINARY;
    return is_uuid ? bt_extension_name(BT_EXTENSION_UUID) : NULL;
}

static batten_status make_schema(const bt_pq_node *node, batten_schema plan,
                                 const batten_schema *origin, bool with_extension,
                                 batten_schema **out, batten_error *err) {
    bt_vec pairs = {0}, annotation = {0};
    char field_id[16];
    for (size_t i = 0; origin && i < origin->metadata_count; i++) {
        const batten_key_value *pair = &origin->metadata[i];
        bool is_extension =
            has_key(pair, BT_EXTENSION_NAME_KEY) || has_key(pair, BT_EXTENSION_METADATA_KEY);
        bool is_replaced = (node->field_id >= 0 && has_key(pair, BT_PQ_FIELD_ID_KEY)) ||
                           has_key(pair, BT_ANNOTATION_KEY);
        if (!is_replaced && (with_extension || !is_extension)) {
            bt_vec_append(&pairs, pair, sizeof *pair);
        }
    }
    if (node->field_id >= 0) {
        (void)snprintf(field_id, sizeof field_id, "%d", node->field_id);
        add_pair(&pairs, BT_PQ_FIELD_ID_KEY, field_id);
    }
    if (!with_extension && implied_extension(node, &plan)) {
        add_pair(&pairs, BT_EXTENSION_NAME_KEY, implied_extension(node, &plan));
        add_pair(&pairs, BT_EXTENSION_METADATA_KEY, "");
    }
    /* A repeated node stands for both a list and its elements, and annotates the elements. */
    if (!bt_is_list(plan.type)) bt_pq_annotation_put(node, &annotation);
    /* The stored Arrow schema is decoded with the null type in place of any that is unknown. */
    if (annotation.size == 0 && origin && origin->type == BATTEN_TYPE_NULL &&
        plan.type == BATTEN_TYPE_FIXED_BINARY)
        bt_vec_append(&annotation, BT_UNKNOWN_ARROW_TYPE, sizeof BT_UNKNOWN_ARROW_TYPE);
    pairs.failed |= annotation.failed;
    if (annotation.size > 0 && !pairs.failed)
        add_pair(&pairs, BT_ANNOTATION_KEY, (const char *)annotation.data);
    batten_status status = bt_schema_new_with_pairs(plan, &pairs, out, err);
    bt_vec_free(&annotation);
    bt_vec_free(&pairs);
    return status;
}

/* Sets the field's schema, which the caller then owns. An extension type holds only where its
 * storage type came back whole. */
static batten_status finish_field(const linker *state, bt_pq_field *field, batten_schema plan,
                                  const batten_schema *origin) {
    batten_schema *schema;
    bool with_extension = origin && bt_schema_lookup(origin, BT_EXTENSION_NAME_KEY);
    BT_TRY(make_schema(field->node, plan, origin, with_extension, &schema, state->err));
    if (with_extension && !bt_schema_same_type(schema, origin)) {
        bt_release(schema);
        BT_TRY(make_schema(field->node, plan, origin, false, &schema, state->err));
    }
    field->schema = schema;
    return BATTEN_OK;
}

/* The name and nullability that a field gets from its place. */
typedef struct role {
    const char *name;
    bool nullable;
} role;

static batten_status link_leaf(const linker *state, bt_pq_field *field, role given,
                               const batten_schema *origin) {
    state->metadata->columns[field->node->first_column].field = field;
    batten_schema plan = leaf_type(field->node, state->int96_unit);
    batten_schema *values = NULL;
    if (origin && origin->type == BATTEN_TYPE_DICTIONARY &&
        (plan.type == BATTEN_TYPE_STRING || plan.type == BATTEN_TYPE_BINARY)) {
        plan.nullable = true;
        BT_TRY(bt_schema_new(&plan, &values, state->err));
        plan = (batten_schema){.type = BATTEN_TYPE_DICTIONARY,
                               .index_type = origin->index_type,
                               .ordered = origin->ordered,
                               .child_count = 1,
                               .children = &values};
    } else if (origin) {
        restore_leaf(origin, &plan);
    }
    plan.name = given.name;
    plan.nullable = given.nullable || plan.type == BATTEN_TYPE_NULL;
    batten_status status = finish_field(state, field, plan, origin);
    bt_release(values);
    return status;
}

/* Gives `parent` its children, and places each as the value of one of `nodes`. */
static batten_status add_children(const linker *state, bt_pq_field *parent, const bt_pq_node *nodes,
                                  size_t count, bool is_list) {
    parent->children = bt_arena_alloc(&state->metadata->arena, count, sizeof *parent);
    if (!parent->children) return bt_no_memory(state->err);
    parent->child_count = count;
    for (size_t i = 0; i < count; i++) {
        parent->children[i] = (bt_pq_field){
            .node = &nodes[i],
            .parent = parent,
            .list_depth = (uint8_t)(parent->list_depth + is_list),
            .slot_level = is_list ? (uint8_t)(parent->valid_level + 1) : parent->slot_level,
            .valid_level = nodes[i].max_definition,
        };
    }
    return BATTEN_OK;
}

static batten_status link_field(const linker *state, bt_pq_field *field, bool is_key,
                                const batten_schema *origin);
static batten_status link_value(const linker *state, bt_pq_field *field, role given,
                                const batten_schema *origin);

static bool stands_for_empty_struct(const bt_pq_node *group) {
    return group->parent && group->child_count == 1 &&
           group->children->logical.kind == BT_PQ_LOGICAL_NULL && group->children->is_leaf &&
           group->children->repetition != BT_PQ_REPEATED &&
           strcmp(group->children->name, BT_PQ_EMPTY_STRUCT_CHILD) == 0;
}

/* Links each child of a struct. The caller frees `*out` with bt_schemas_free(), on failure too. */
static batten_status link_members(const linker *state, bt_pq_field *field, bool is_entry,
                                  const batten_schema *origin, batten_schema ***out) {
    size_t count = field->node->child_count;
    *out = bt_alloc_zeroed(count, sizeof **out);
    if (!*out) return bt_no_memory(state->err);
    BT_TRY(add_children(state, field, field->node->children, count, false));
    bool matches = origin && origin->type == BATTEN_TYPE_STRUCT && origin->child_count == count;
    for (size_t i = 0; i < count; i++) {
        bt_pq_field *child = &field->children[i];
        BT_TRY(link_field(state, child, is_entry && i == 0, matches ? origin->children[i] : NULL));
        (*out)[i] = (batten_schema *)child->schema;
    }
    return BATTEN_OK;
}

static batten_status link_struct(const linker *state, bt_pq_field *field, role given, bool is_entry,
                                 const batten_schema *origin) {
    size_t count = field->node->child_count;
    batten_schema **members;
    batten_status status;
    BT_TRY_OR_DONE(link_members(state, field, is_entry, origin, &members));
    batten_schema plan = {given.name, BATTEN_TYPE_STRUCT, given.nullable, .child_count = count,
                          .children = members};
    if (stands_for_empty_struct(field->node)) {
        bt_pq_metadata *metadata = state->metadata;
        if (!metadata->empty_struct_child) metadata->empty_struct_child = bt_retain(members[0]);
        field->children->schema = metadata->empty_struct_child;
        plan.child_count = 0;
    }
    status = finish_field(state, field, plan, origin);
done:
    bt_schemas_free(members, count);
    return status;
}

/* Makes `field` a list or map of its linked child, and lets go of the child's schema. */
static batten_status finish_list(const linker *state, bt_pq_field *field, role given,
                                 batten_type type, const batten_schema *origin) {
    batten_schema *element = (batten_schema *)field->children->schema;
    batten_schema plan = {given.name, type, given.nullable, .child_count = 1, .children = &element};
    if (origin && (type == BATTEN_TYPE_MAP ? origin->type == type : bt_is_list(origin->type))) {
        plan.type = origin->type;
        plan.fixed_size = origin->fixed_size;
        plan.ordered = origin->ordered;
    }
    batten_status status = finish_field(state, field, plan, origin);
    bt_release(element);
    return status;
}

static const batten_schema *element_origin(const batten_schema *origin) {
    bool has_elements = origin && (bt_is_list(origin->type) || origin->type == BATTEN_TYPE_MAP);
    return has_elements ? origin->children[0] : NULL;
}

/* A list whose elements are the repeated node's own values. */
static batten_status link_repeated(const linker *state, bt_pq_field *field, role given,
                                   const bt_pq_node *repeated, const batten_schema *origin) {
    BT_TRY(add_children(state, field, repeated, 1, true));
    BT_TRY(link_value(state, field->children, (role){repeated->name}, element_origin(origin)));
    return finish_list(state, field, given, BATTEN_TYPE_LIST, origin);
}

/* A list whose elements are the only field of the repeated group. */
static batten_status link_list(const linker *state, bt_pq_field *field, role given,
                               const batten_schema *origin) {
    BT_TRY(add_children(state, field, field->node->children->children, 1, true));
    BT_TRY(link_field(state, field->children, false, element_origin(origin)));
    return finish_list(state, field, given, BATTEN_TYPE_LIST, origin);
}

static batten_status link_map(const linker *state, bt_pq_field *field, role given,
                              const batten_schema *origin) {
    BT_TRY(add_children(state, field, field->node->children, 1, true));
    role entry = {field->node->name};
    BT_TRY(link_struct(state, field->children, entry, true, element_origin(origin)));
    return finish_list(state, field, given, BATTEN_TYPE_MAP, origin);
}

/* The format's rules for lists from before the three-level structure. */
static bool repeated_is_element(const bt_pq_node *list) {
    const bt_pq_node *repeated = list->children;
    if (repeated->child_count != 1 || repeated->children->repetition == BT_PQ_REPEATED) return true;
    size_t size = strlen(list->name);
    return strcmp(repeated->name, "array") == 0 ||
           (strncmp(repeated->name, list->name, size) == 0 &&
            strcmp(repeated->name + size, "_tuple") == 0);
}

/* Links one value of the field's node, whatever the node's repetition. A group whose structure
 * belies its annotation is a struct. */
static batten_status link_value(const linker *state, bt_pq_field *field, role given,
                                const batten_schema *origin) {
    const bt_pq_node *node = field->node;
    if (node->is_leaf) return link_leaf(state, field, given, origin);
    if (node->child_count == 1 && node->children->repetition == BT_PQ_REPEATED) {
        bt_pq_logical_kind kind = node->logical.kind;
        size_t members = node->children->child_count;
        if (kind == BT_PQ_LOGICAL_MAP && members == 2) return link_map(state, field, given, origin);
        if (kind == BT_PQ_LOGICAL_MAP && members == 1)
            return link_list(state, field, given, origin);
        if (kind == BT_PQ_LOGICAL_LIST) {
            return repeated_is_element(node)
                       ? link_repeated(state, field, given, node->children, origin)
                       : link_list(state, field, given, origin);
        }
    }
    return link_struct(state, field, given, false, origin);
}

/* Arrow has no nullable keys, though some writers declare them. */
static batten_status link_field(const linker *state, bt_pq_field *field, bool is_key,
                                const batten_schema *origin) {
    const bt_pq_node *node = field->node;
    role given = {node->name, node->repetition == BT_PQ_OPTIONAL && !is_key};
    if (node->repetition != BT_PQ_REPEATED) return link_value(state, field, given, origin);
    field->valid_level--;
    return link_repeated(state, field, given, node, origin);
}

static batten_status decode_origin(const bt_pq_metadata *metadata, const bt_schema_codec *codec,
                                   batten_schema **out, batten_error *err) {
    const batten_key_value *stored = NULL;
    for (size_t i = 0; i < metadata->pair_count && !stored; i++) {
        if (has_key(&metadata->pairs[i], BT_PQ_ARROW_SCHEMA_KEY)) stored = &metadata->pairs[i];
    }
    if (!stored || !codec) return BATTEN_OK;
    bt_vec message = {0};
    bool is_base64 = bt_base64_decode(stored->value, &message);
    batten_status status = bt_vec_check(&message, err);
    if (status == BATTEN_OK && !is_base64) status = bt_corrupt(err, "it is not base64");
    if (status == BATTEN_OK) status = codec->decode_known(bt_vec_bytes(&message), out, err);
    bt_vec_free(&message);
    if (status == BATTEN_CORRUPT) bt_error_prefix(err, "the footer's " BT_PQ_ARROW_SCHEMA_KEY);
    /* A message from a later Arrow leaves the file readable, with Parquet's own types. */
    return status == BATTEN_UNSUPPORTED ? BATTEN_OK : status;
}

static int by_key(const void *a, const void *b) {
    batten_bytes first = ((const batten_key_value *)a)->key;
    batten_bytes second = ((const batten_key_value *)b)->key;
    if (first.size != second.size) return first.size < second.size ? -1 : 1;
    return first.size > 0 ? memcmp(first.data, second.data, first.size) : 0;
}

/* The footer's pairs, and then those that only the stored Arrow schema holds. */
static batten_status collect_user_metadata(const bt_pq_metadata *metadata,
                                           const batten_schema *origin, bt_vec *out,
                                           batten_error *err) {
    size_t count = metadata->pair_count;
    for (size_t i = 0; i < count; i++) {
        const batten_key_value *pair = &metadata->pairs[i];
        if (!has_key(pair, BT_PQ_ARROW_SCHEMA_KEY) && !has_key(pair, BT_HISTORY_KEY))
            bt_vec_append(out, pair, sizeof *pair);
    }
    if (!origin || origin->metadata_count == 0) return bt_vec_check(out, err);
    batten_key_value *sorted = bt_alloc_zeroed(count, sizeof *sorted);
    if (!sorted) return bt_no_memory(err);
    bt_copy(sorted, metadata->pairs, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_key);
    for (size_t i = 0; i < origin->metadata_count; i++) {
        const batten_key_value *pair = &origin->metadata[i];
        if (!bsearch(pair, sorted, count, sizeof *pair, by_key)) {
            bt_vec_append(out, pair, sizeof *pair);
        }
    }
    bt_free(sorted);
    return bt_vec_check(out, err);
}

batten_status bt_pq_metadata_link(bt_pq_metadata *metadata, const bt_schema_codec *codec,
                                  batten_time_unit int96_unit, batten_error *err) {
    linker state = {metadata, int96_unit, err};
    batten_schema *origin = NULL, **members = NULL;
    bt_vec pairs = {0};
    batten_status status;
    metadata->fields = (bt_pq_field){.node = &metadata->root};
    BT_TRY_OR_DONE(decode_origin(metadata, codec, &origin, err));
    BT_TRY_OR_DONE(link_members(&state, &metadata->fields, false, origin, &members));
    BT_TRY_OR_DONE(collect_user_metadata(metadata, origin, &pairs, err));
    batten_schema plan = {
        .type = BATTEN_TYPE_STRUCT, .child_count = metadata->root.child_count, .children = members};
    status = bt_schema_new_with_pairs(plan, &pairs, &metadata->schema, err);
    metadata->fields.schema = metadata->schema;
done:
    bt_vec_free(&pairs);
    bt_schemas_free(members, metadata->root.child_count);
    bt_release(origin);
    return status;
}
