/* Adding a planned state to a builder: a record for each struct, with its tree printed as JSON. */
#include <inttypes.h>
#include <math.h>

#include "builder/tape.h"
#include "codec/base64.h"
#include "codec/deferred.h"
#include "codec/json.h"
#include "state/plan.h"
#include "tensor/flatten.h"

typedef struct state_writer {
    batten_builder *builder;
    bt_state_plan plan;
    size_t copy_below;
    bt_vec tree;
} state_writer;

/* ---- Trees ---- */

static void put(bt_vec *out, const char *text) {
    bt_vec_append(out, text, strlen(text));
}

static void put_string(bt_vec *out, batten_bytes text) {
    put(out, "\"");
    bt_json_escape(text, out);
    put(out, "\"");
}

static void put_integer(bt_vec *out, int64_t value) {
    char text[BT_NUMBER_TEXT_SIZE];
    bt_vec_append(out, text, bt_signed_to_text(value, text));
}

static void put_integers(bt_vec *out, const int64_t *values, int32_t count) {
    put(out, ",[");
    for (int32_t i = 0; i < count; i++) {
        if (i > 0) put(out, ",");
        put_integer(out, values[i]);
    }
    put(out, "]");
}

static void put_float(bt_vec *out, const double *value) {
    char text[BT_NUMBER_TEXT_SIZE];
    if (isfinite(*value)) {
        bt_vec_append(out, text, bt_float_to_text(bt_load_u64(value), BATTEN_DTYPE_FLOAT64, text));
    } else {
        bt_vec_printf(out, "[\"float\",%" PRIu64 "]", bt_load_u64(value));
    }
}

static void put_scalar(bt_vec *out, const batten_state *node) {
    switch (node->kind) {
    case BATTEN_STATE_BOOL: put(out, node->integer ? "true" : "false"); break;
    case BATTEN_STATE_INT: put_integer(out, node->integer); break;
    case BATTEN_STATE_FLOAT: put_float(out, node->parts); break;
    case BATTEN_STATE_STRING: put_string(out, node->bytes); break;
    case BATTEN_STATE_BIG_INT:
        put(out, "[\"int\",");
        put_string(out, node->bytes);
        put(out, "]");
        break;
    case BATTEN_STATE_COMPLEX:
        put(out, "[\"complex\",");
        put_float(out, &node->parts[0]);
        put(out, ",");
        put_float(out, &node->parts[1]);
        put(out, "]");
        break;
    case BATTEN_STATE_BYTES:
        put(out, "[\"bytes\",\"");
        bt_base64_encode(node->bytes, out);
        put(out, "\"]");
        break;
    default: put(out, "null");
    }
}

/* Appends how many levels up the two structs' common ancestor is, and the names down from there. */
static void put_path(state_writer *writer, size_t from, size_t to) {
    const bt_state_struct *target = bt_state_struct_at(&writer->plan, to);
    if (to <= from && from < target->end) {
        put(&writer->tree, ",");
        put_integer(&writer->tree,
                    (int64_t)(bt_state_struct_at(&writer->plan, from)->depth - target->depth));
        return;
    }
    put_path(writer, from, target->parent);
    put(&writer->tree, ",");
    put_string(&writer->tree, bt_text(target->name));
}

static void put_tensor(state_writer *writer, size_t number) {
    const bt_state_struct *own = bt_state_struct_at(&writer->plan, number);
    const batten_tensor *elements = bt_state_struct_at(&writer->plan, own->holder)->elements;
    batten_tensor tensor = *own->node->tensor;
    bool is_all = bt_is_same_tensor(&tensor, elements);
    bool is_view = !is_all || own->holder != number;
    bt_vec *out = &writer->tree;
    bt_vec_printf(out, "[\"%s\",\"%s\"", is_view ? "view" : "tensor",
                  batten_dtype_name(tensor.dtype));
    put_integers(out, tensor.shape, tensor.rank);
    if (is_view) {
        if (is_all) bt_tensor_set_strides(&tensor); /* Elements are stored in C order. */
        put_integers(out, tensor.strides, tensor.rank);
        put(out, ",");
        put_integer(out, (const uint8_t *)tensor.data - (const uint8_t *)elements->data);
        put_path(writer, number, own->holder);
        put(out, ",");
        put_string(out, bt_text(batten_dtype_name(elements->dtype)));
    }
    put(out, "]");
}

/* `own` is the node's struct, or NULL if it has none. */
static void put_node(state_writer *writer, const batten_state *node, const bt_state_struct *own);

static void put_container(state_writer *writer, const batten_state *node,
                          const bt_state_struct *own) {
    static const char *const tags[] = {"[\"list\"", "[\"tuple\"", "[\"dict\""};
    const bt_state_struct *structs = bt_state_struct_at(&writer->plan, 0);
    size_t next = own ? (size_t)(own - structs) + 1 : 0, end = own ? own->end : 0;
    bt_vec *out = &writer->tree;
    put(out, tags[node->kind - BATTEN_STATE_LIST]);
    for (const batten_state *item = node->items; item < node->items + node->count; item++) {
        put(out, ",");
        if (next < end && structs[next].node == item) {
            put(out, "[\"field\",");
            put_string(out, bt_text(structs[next].name));
            put(out, "]");
            next = structs[next].end;
        } else {
            put_node(writer, item, NULL);
        }
    }
    put(out, "]");
}

static void put_node(state_writer *writer, const batten_state *node, const bt_state_struct *own) {
    bt_vec *out = &writer->tree;
    if (node->label) {
        put(out, "[\"label\",");
        put_string(out, bt_text(node->label));
        put(out, ",");
    }
    if (bt_state_is_container(node)) {
        put_container(writer, node, own);
    } else if (node->kind == BATTEN_STATE_TENSOR) {
        BT_ASSERT(own);
        put_tensor(writer, (size_t)(own - bt_state_struct_at(&writer->plan, 0)));
    } else {
        put_scalar(out, node);
    }
    if (node->label) put(out, "]");
}

/* ---- Records ---- */

static batten_status add_elements(state_writer *writer, batten_tensor elements, batten_error *err) {
    batten_builder_key(writer->builder, batten_dtype_name(elements.dtype));
    elements.dtype = bt_state_stored_dtype(elements.dtype);
    int64_t count;
    BT_TRY(bt_tensor_check(&elements, &count, err));
    size_t size = (size_t)count * batten_dtype_size(elements.dtype);
    bt_buffer copy = {0};
    if (count > 0 && (size < writer->copy_below || !bt_tensor_is_in_c_order(&elements))) {
        BT_TRY(bt_deferred_check((batten_bytes){elements.data, 1}, err));
        uint8_t *to = bt_buffer_new(size, &copy);
        if (!to) return bt_no_memory(err);
        bt_tensor_copy(&elements, to);
        elements.data = to;
    }
    elements.rank = 1;
    elements.shape[0] = count;
    bt_tensor_set_strides(&elements);
    bt_builder_add_tensor(writer->builder, &elements, copy.owner);
    bt_buffer_release(&copy);
    return BATTEN_OK;
}

static batten_status add_struct(state_writer *writer, size_t number, batten_error *err) {
    const bt_state_struct *own = bt_state_struct_at(&writer->plan, number);
    writer->tree.size = 0;
    put_node(writer, own->node, own);
    BT_TRY(bt_vec_check(&writer->tree, err));
    batten_builder *builder = writer->builder;
    batten_builder_begin_record(builder);
    batten_builder_string_sized(batten_builder_key(builder, BT_TREE_FIELD),
                                (const char *)writer->tree.data, writer->tree.size);
    if (own->elements) BT_TRY(add_elements(writer, *own->elements, err));
    for (size_t i = number + 1; i < own->end; i = bt_state_struct_at(&writer->plan, i)->end) {
        batten_builder_key(builder, bt_state_struct_at(&writer->plan, i)->name);
        BT_TRY(add_struct(writer, i, err));
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

void batten_builder_state(batten_builder *builder, const batten_state *tree, size_t copy_below) {
    if (batten_builder_check(builder, NULL) != BATTEN_OK) return;
    state_writer writer = {builder, .copy_below = copy_below};
    batten_error err;
    batten_status status = bt_state_make_plan(tree, &writer.plan, &err);
    if (status == BATTEN_OK) status = add_struct(&writer, 0, &err);
    if (status != BATTEN_OK) bt_builder_fail(builder, &err);
    bt_state_plan_free(&writer.plan);
    bt_vec_free(&writer.tree);
}
