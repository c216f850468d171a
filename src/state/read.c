/* From the structs of a stored state, whose trees are untrusted, to its nodes. */
#include "state/read.h"

#include "array/array.h"
#include "base/interrupt.h"
#include "codec/base64.h"
#include "codec/json.h"
#include "scalar/charconv.h"
#include "state/copies.h"
#include "tensor/flatten.h"

/* The caller gets the root, which comes first so that freeing can find the rest. */
typedef struct loaded_state {
    batten_state root;
    bt_arena arena;
    bt_state_copies copies;
    bt_names structs_read; /* By address. */
    const bt_state_surroundings *surroundings;
    bt_names outer_paths; /* Of the elements that were read from the surroundings... */
    bt_array_list outer;  /* ...and those, in the same order. */
} loaded_state;

/* A struct that is being read. */
typedef struct scope {
    struct scope *parent;
    batten_value value;
    bt_path path;
    size_t next_field; /* Items mostly come in the order of the fields, so this saves a search. */
} scope;

/* The items of a JSON array that are still to be read. */
typedef struct items {
    const bt_json *array, *next;
} items;

static const bt_json *take(items *rest) {
    const bt_json *item = rest->next;
    rest->next = bt_json_next(rest->array, item);
    return item;
}

static batten_value tree_of(batten_value value) {
    size_t field = value.array ? bt_state_tree_field(value.array->schema) : SIZE_MAX;
    return field == SIZE_MAX ? (batten_value){0} : batten_value_field_at(value, field);
}

bool batten_value_is_state(batten_value value) {
    batten_value tree = tree_of(value);
    return tree.array && !batten_value_is_null(tree) && bt_is_string(tree.array->schema->type);
}

static batten_status malformed(const scope *where, batten_error *err) {
    return bt_at_path(bt_corrupt(err, "the state's tree is malformed"), &where->path, err);
}

/* ---- Scalars ---- */

static batten_status keep_bytes(loaded_state *state, batten_bytes bytes, batten_bytes *out,
                                batten_error *err) {
    *out = (batten_bytes){(const uint8_t *)bt_arena_text(&state->arena, bytes), bytes.size};
    return out->data ? BATTEN_OK : bt_no_memory(err);
}

static bool has_tag(const bt_json *array, const char *tag) {
    const char *first = bt_json_string(bt_json_first(array));
    return bt_json_type_of(array) == BT_JSON_ARRAY && first && strcmp(first, tag) == 0;
}

static items after_tag(const bt_json *array) {
    return (items){array, bt_json_next(array, bt_json_first(array))};
}

static bool read_float(const bt_json *json, double *out) {
    if (bt_json_type_of(json) == BT_JSON_FLOAT)
        return bt_double_of_chars((const char *)bt_json_text(json).data, bt_json_text(json).size,
                                  out);
    uint64_t bits;
    if (!has_tag(json, "float") || !bt_json_uint64(after_tag(json).next, &bits)) return false;
    *out = bt_load_f64(&bits);
    return true;
}

static batten_status read_bytes(loaded_state *state, const scope *where, const bt_json *text,
                                batten_bytes *out, batten_error *err) {
    bt_vec bytes = {0};
    bool is_base64 = bt_json_string(text) && bt_base64_decode(bt_json_text(text), &bytes);
    batten_status status = bt_vec_check(&bytes, err);
    if (status == BATTEN_OK)
        status =
            is_base64 ? keep_bytes(state, bt_vec_bytes(&bytes), out, err) : malformed(where, err);
    bt_vec_free(&bytes);
    return status;
}

static batten_status read_scalar(loaded_state *state, const scope *where, const bt_json *json,
                                 batten_state *out, batten_error *err) {
    bt_json_type type = bt_json_type_of(json);
    items rest = after_tag(json);
    if (type == BT_JSON_STRING || has_tag(json, "int")) {
        out->kind = type == BT_JSON_STRING ? BATTEN_STATE_STRING : BATTEN_STATE_BIG_INT;
        return keep_bytes(state, bt_json_text(rest.next ? rest.next : json), &out->bytes, err);
    }
    if (has_tag(json, "bytes")) {
        out->kind = BATTEN_STATE_BYTES;
        return read_bytes(state, where, rest.next, &out->bytes, err);
    }
    bool is_valid = json != NULL;
    if (type == BT_JSON_BOOL) {
        out->kind = BATTEN_STATE_BOOL;
        out->integer = bt_json_is_true(json);
    } else if (type == BT_JSON_INTEGER) {
        out->kind = BATTEN_STATE_INT;
        is_valid = bt_json_int64(json, &out->integer);
    } else if (has_tag(json, "complex")) {
        out->kind = BATTEN_STATE_COMPLEX;
        is_valid =
            read_float(take(&rest), &out->parts[0]) && read_float(take(&rest), &out->parts[1]);
    } else if (type != BT_JSON_NULL) {
        out->kind = BATTEN_STATE_FLOAT;
        is_valid = read_float(json, out->parts);
    }
    return is_valid ? BATTEN_OK : malformed(where, err);
}

/* ---- Tensors ---- */

/* Returns how many there are, or -1. */
static int32_t read_axes(const bt_json *array, int64_t out[BATTEN_MAX_RANK]) {
    if (bt_json_type_of(array) != BT_JSON_ARRAY) return -1;
    int32_t count = 0;
    for (items rest = {array, bt_json_first(array)}; rest.next; count++) {
        if (count == BATTEN_MAX_RANK || !bt_json_int64(take(&rest), &out[count])) return -1;
    }
    return count;
}

/* Reads a field of the surroundings, unless another view already has. */
static batten_status read_outer(loaded_state *state, batten_field_path field, batten_value *out,
                                batten_error *err) {
    bt_vec key = {0};
    batten_array *array = NULL;
    batten_status status;
    for (size_t i = 0; i < field.depth; i++)
        bt_vec_append(&key, field.names[i], strlen(field.names[i]) + 1);
    BT_TRY_OR_DONE(bt_vec_check(&key, err));
    size_t number = bt_names_find(&state->outer_paths, bt_vec_bytes(&key));
    if (number == BT_NO_NAME) {
        number = state->outer.count;
        BT_TRY_OR_DONE(state->surroundings->read(state->surroundings->context, field, &array, err));
        BT_TRY_OR_DONE(bt_array_list_push(&state->outer, array, err));
        BT_TRY_OR_DONE(bt_names_add(&state->outer_paths, bt_vec_bytes(&key), err));
    }
    *out = batten_array_at(state->outer.items[number], 0);
done:
    bt_vec_free(&key);
    return status;
}

/* Follows a path that starts `levels` above the part that is being read. */
static batten_status follow_outer_path(loaded_state *state, const scope *where, uint64_t levels,
                                       items path, batten_value *out, batten_error *err) {
    const char *first = bt_json_string(path.next);
    if (state->surroundings) {
        batten_field_path part = state->surroundings->part;
        if (levels >= part.depth) return malformed(where, err);
        const char *names[BATTEN_MAX_DEPTH];
        batten_field_path field = {names, part.depth - levels};
        memcpy((void *)names, (const void *)part.names, field.depth * sizeof *names);
        while (path.next) {
            const char *name = bt_json_string(take(&path));
            if (!name || field.depth == BATTEN_MAX_DEPTH) return malformed(where, err);
            names[field.depth++] = name;
        }
        batten_status status = read_outer(state, field, out, err);
        if (status != BATTEN_NOT_FOUND) return status;
    }
    batten_status status = bt_fail(err, BATTEN_UNSUPPORTED,
                                   "the tensor shares its memory with one in '%.100s'; read a "
                                   "part of the state that has both",
                                   first);
    return bt_at_path(status, &where->path, err);
}

/* Follows a view's path to the list of its elements. */
static batten_status follow_path(loaded_state *state, const scope *where, items path,
                                 batten_value *out, batten_error *err) {
    uint64_t levels;
    if (!bt_json_uint64(take(&path), &levels) || !bt_json_string(path.next))
        return malformed(where, err);
    const scope *ancestor = where;
    for (; ancestor->parent && levels > 0; levels--) ancestor = ancestor->parent;
    if (levels > 0) return follow_outer_path(state, where, levels, path, out, err);
    for (*out = ancestor->value; path.next;) {
        const char *name = bt_json_string(take(&path));
        if (!name) return malformed(where, err);
        *out = batten_value_field(*out, name);
    }
    return BATTEN_OK;
}

static batten_status read_tensor(loaded_state *state, const scope *where, const bt_json *json,
                                 batten_state *out, batten_error *err) {
    batten_tensor *tensor = bt_arena_alloc(&state->arena, 1, sizeof *tensor);
    if (!tensor) return bt_no_memory(err);
    out->kind = BATTEN_STATE_TENSOR;
    out->tensor = tensor;
    items rest = after_tag(json);
    tensor->dtype = bt_dtype_named(bt_json_string(take(&rest)));
    tensor->rank = read_axes(take(&rest), tensor->shape);
    int64_t count, offset = 0;
    if (!tensor->dtype || tensor->rank < 0 || !bt_shape_size(tensor->rank, tensor->shape, &count))
        return malformed(where, err);
    bool is_all = has_tag(json, "tensor");
    batten_value list = {0};
    if (is_all) {
        bt_tensor_set_strides(tensor);
        list = batten_value_field(where->value, batten_dtype_name(tensor->dtype));
    } else if (read_axes(take(&rest), tensor->strides) == tensor->rank &&
               bt_json_int64(take(&rest), &offset)) {
        BT_TRY(follow_path(state, where, rest, &list, err));
    } else {
        return malformed(where, err);
    }
    return bt_at_path(bt_state_copies_add(&state->copies, list, tensor, offset, is_all, err),
                      &where->path, err);
}

/* ---- Containers and structs ---- */

static batten_status read_node(loaded_state *state, scope *where, const bt_json *json, int depth,
                               batten_state *out, batten_error *err);

static batten_status read_items(loaded_state *state, scope *where, const bt_json *json, int depth,
                                batten_state *out, batten_error *err) {
    out->count = bt_json_count(json) - 1;
    batten_state *item = bt_arena_alloc(&state->arena, out->count, sizeof *item);
    if (!item) return bt_no_memory(err);
    out->items = item;
    for (items rest = after_tag(json); rest.next; item++)
        BT_TRY(read_node(state, where, take(&rest), depth + 1, item, err));
    return BATTEN_OK;
}

static batten_status read_struct(loaded_state *state, scope *where, int depth, batten_state *out,
                                 batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    batten_bytes identity = {(const uint8_t *)&where->value, sizeof where->value};
    if (bt_names_find(&state->structs_read, identity) != BT_NO_NAME) return malformed(where, err);
    BT_TRY(bt_names_add(&state->structs_read, identity, err));
    bt_json *tree;
    batten_status status = bt_json_parse(batten_value_bytes(tree_of(where->value)), &tree, err);
    if (status != BATTEN_OK) return status == BATTEN_NO_MEMORY ? status : malformed(where, err);
    status = read_node(state, where, tree, depth, out, err);
    bt_free(tree);
    return status;
}

static batten_status read_field(loaded_state *state, scope *where, const char *name, int depth,
                                batten_state *out, batten_error *err) {
    if (!name) return malformed(where, err);
    const batten_schema *schema = where->value.array->schema;
    scope inner = {where, .path = {&where->path, name}};
    for (size_t i = 0; i < schema->child_count && !inner.value.array; i++) {
        size_t field = where->next_field++ % schema->child_count;
        if (strcmp(schema->children[field]->name, name) == 0)
            inner.value = batten_value_field_at(where->value, field);
    }
    if (batten_value_is_state(inner.value)) return read_struct(state, &inner, depth, out, err);
    return bt_at_path(bt_corrupt(err, "this part of the state is missing, or was not selected"),
                      &inner.path, err);
}

static batten_status read_node(loaded_state *state, scope *where, const bt_json *json, int depth,
                               batten_state *out, batten_error *err) {
    if (depth > BATTEN_MAX_DEPTH) return malformed(where, err);
    if (has_tag(json, "label")) {
        items rest = after_tag(json);
        const char *label = bt_json_string(take(&rest));
        if (!label) return malformed(where, err);
        out->label = bt_arena_text(&state->arena, bt_text(label));
        if (!out->label) return bt_no_memory(err);
        json = rest.next;
    }
    if (has_tag(json, "field"))
        return read_field(state, where, bt_json_string(after_tag(json).next), depth, out, err);
    out->kind = has_tag(json, "list")    ? BATTEN_STATE_LIST
                : has_tag(json, "tuple") ? BATTEN_STATE_TUPLE
                : has_tag(json, "dict")  ? BATTEN_STATE_DICT
                                         : BATTEN_STATE_NONE;
    if (bt_state_is_container(out)) {
        BT_TRY(read_items(state, where, json, depth, out, err));
    } else if (has_tag(json, "tensor") || has_tag(json, "view")) {
        BT_TRY(read_tensor(state, where, json, out, err));
    } else {
        BT_TRY(read_scalar(state, where, json, out, err));
    }
    return bt_at_path(bt_state_check_node(out, BATTEN_CORRUPT, err), &where->path, err);
}

batten_status bt_state_read(batten_value value, const bt_state_surroundings *surroundings,
                            batten_state **out, batten_error *err) {
    *out = NULL;
    if (!batten_value_is_state(value))
        return bt_fail(err, BATTEN_SCHEMA, "the value is not a state");
    loaded_state *state = bt_alloc_zeroed(1, sizeof *state);
    if (!state) return bt_no_memory(err);
    state->surroundings = surroundings;
    scope root = {.value = value, .path = {NULL, value.array->schema->name}};
    batten_status status = read_struct(state, &root, 0, &state->root, err);
    if (status == BATTEN_OK) status = bt_state_copies_make(&state->copies, err);
    bt_array_list_free(&state->outer);
    bt_names_free(&state->outer_paths);
    if (status == BATTEN_OK) {
        *out = &state->root;
    } else {
        batten_state_free(&state->root);
    }
    return status;
}

batten_status batten_value_state(batten_value value, batten_state **out, batten_error *err) {
    return bt_state_read(value, NULL, out, err);
}

void batten_state_free(batten_state *tree) {
    loaded_state *state = (loaded_state *)tree;
    if (!state) return;
    bt_state_copies_free(&state->copies);
    bt_names_free(&state->structs_read);
    bt_arena_free(&state->arena);
    bt_free(state);
}
