#include "type/extension.h"

static bool is_bool8_storage(const batten_schema *field) {
    return field->type == BATTEN_TYPE_INT8;
}

static bool is_json_storage(const batten_schema *field) {
    return bt_is_string(field->type);
}

static bool is_uuid_storage(const batten_schema *field) {
    return field->type == BATTEN_TYPE_FIXED_BINARY && field->fixed_size == BT_UUID_SIZE;
}

/* tensor_type.c checks the children of these two. */
static bool is_fixed_tensor_storage(const batten_schema *field) {
    return field->type == BATTEN_TYPE_FIXED_LIST;
}

static bool is_variable_tensor_storage(const batten_schema *field) {
    return field->type == BATTEN_TYPE_STRUCT;
}

static const struct {
    const char *name;
    bool (*is_storage)(const batten_schema *field);
} extensions[] = {
    [BT_EXTENSION_BOOL8] = {"arrow.bool8", is_bool8_storage},
    [BT_EXTENSION_JSON] = {"arrow.json", is_json_storage},
    [BT_EXTENSION_UUID] = {"arrow.uuid", is_uuid_storage},
    [BT_EXTENSION_FIXED_TENSOR] = {"arrow.fixed_shape_tensor", is_fixed_tensor_storage},
    [BT_EXTENSION_VARIABLE_TENSOR] = {"arrow.variable_shape_tensor", is_variable_tensor_storage},
};

bt_extension bt_extension_of(const batten_schema *field) {
    const batten_bytes *name = bt_schema_lookup(field, BT_EXTENSION_NAME_KEY);
    if (!name) return BT_EXTENSION_NONE;
    for (size_t i = BT_EXTENSION_OTHER + 1; i < BT_COUNT_OF(extensions); i++) {
        if (extensions[i].is_storage(field) && bt_bytes_equal(*name, bt_text(extensions[i].name))) {
            return (bt_extension)i;
        }
    }
    return BT_EXTENSION_OTHER;
}

const char *bt_extension_name(bt_extension extension) {
    BT_ASSERT(extension > BT_EXTENSION_OTHER);
    return extensions[extension].name;
}
