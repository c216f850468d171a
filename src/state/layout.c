#include "state/layout.h"

#include "base/utf8.h"
#include "type/names.h"
#include "type/tensor_type.h"

batten_dtype bt_dtype_named(const char *name) {
    for (batten_dtype dtype = BATTEN_DTYPE_BOOL; name && batten_dtype_size(dtype) > 0; dtype++) {
        if (strcmp(name, batten_dtype_name(dtype)) == 0) return dtype;
    }
    return BATTEN_DTYPE_NONE;
}

size_t bt_state_tree_field(const batten_schema *schema) {
    for (size_t i = 0; schema->type == BATTEN_TYPE_STRUCT && i < schema->child_count; i++) {
        /* Every record that Python reads is asked, so the first byte settles most names. */
        const char *name = schema->children[i]->name;
        if (name[0] == BT_TREE_FIELD[0] && strcmp(name, BT_TREE_FIELD) == 0) return i;
    }
    return SIZE_MAX;
}

bool bt_state_can_hold(batten_dtype found, batten_dtype stored) {
    bool is_bits = found == BATTEN_DTYPE_UINT8 || found == BATTEN_DTYPE_UINT16;
    return found == stored || (is_bits && bt_dtype_is_stored_as_bits(stored) &&
                               batten_dtype_size(found) == batten_dtype_size(stored));
}

bool bt_tensor_reach(const batten_tensor *tensor, bt_reach *out) {
    *out = (bt_reach){0, (int64_t)batten_dtype_size(tensor->dtype)};
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        BT_ASSERT(tensor->shape[axis] > 0);
        int64_t step, *side = tensor->strides[axis] < 0 ? &out->start : &out->end;
        if (!bt_multiply(tensor->shape[axis] - 1, tensor->strides[axis], &step) ||
            !bt_add(*side, step, side)) {
            return false;
        }
    }
    return true;
}

static bool is_text(batten_bytes text) {
    return text.size == 0 || bt_utf8_is_valid(text.data, text.size);
}

static bool is_hexadecimal(batten_bytes text) {
    if (bt_bytes_start_with(text, bt_text("-"))) bt_bytes_take(&text, 1);
    if (!bt_bytes_start_with(text, bt_text("0x")) || text.size == 2) return false;
    for (size_t i = 2; i < text.size; i++) {
        if (text.data[i] == 0 || !strchr("0123456789abcdef", text.data[i])) return false;
    }
    return true;
}

/* `seen` has the earlier keys, each as its kind and then its content. */
static batten_status check_key(const batten_state *key, bt_names *seen, bt_vec *scratch,
                               batten_status fault, batten_error *err) {
    scratch->size = 0;
    bt_vec_append_byte(scratch, (uint8_t)key->kind);
    if (key->kind == BATTEN_STATE_INT) {
        bt_vec_append(scratch, &key->integer, sizeof key->integer);
    } else if (key->kind == BATTEN_STATE_STRING || key->kind == BATTEN_STATE_BIG_INT) {
        bt_vec_append(scratch, key->bytes.data, key->bytes.size);
    } else {
        return bt_fail(err, fault, "a key in a state is neither text nor an integer");
    }
    BT_TRY(bt_vec_check(scratch, err));
    if (bt_names_find(seen, bt_vec_bytes(scratch)) != BT_NO_NAME)
        return bt_fail(err, fault, "a dict in a state has one key twice");
    return bt_names_add(seen, bt_vec_bytes(scratch), err);
}

static batten_status check_keys(const batten_state *dict, batten_status fault, batten_error *err) {
    if (dict->count % 2 != 0) return bt_fail(err, fault, "a key in a state has no value");
    bt_names seen = {0};
    bt_vec scratch = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < dict->count && status == BATTEN_OK; i += 2)
        status = check_key(&dict->items[i], &seen, &scratch, fault, err);
    bt_vec_free(&scratch);
    bt_names_free(&seen);
    return status;
}

batten_status bt_state_check_node(const batten_state *node, batten_status fault,
                                  batten_error *err) {
    if ((size_t)node->kind > BATTEN_STATE_DICT)
        return bt_fail(err, fault, "a state has no kind of node %d", (int)node->kind);
    if ((node->label && !is_text(bt_text(node->label))) ||
        (node->kind == BATTEN_STATE_STRING && !is_text(node->bytes))) {
        return bt_fail(err, fault, "a string in a state is not UTF-8");
    }
    if (node->kind == BATTEN_STATE_BIG_INT && !is_hexadecimal(node->bytes))
        return bt_fail(err, fault, "a large integer in a state is not hexadecimal");
    return node->kind == BATTEN_STATE_DICT ? check_keys(node, fault, err) : BATTEN_OK;
}
