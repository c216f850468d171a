#include "type/extension.h"

#include "base/utf8.h"
#include "codec/json.h"

static bool is_any_storage(const batten_schema *field) {
    (void)field;
    return true;
}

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

static bool is_array_nd_storage(const batten_schema *field) {
    int depth = 0;
    for (; field->type == BATTEN_TYPE_LIST; depth++) field = field->children[0];
    return depth >= 2 && (field->type == BATTEN_TYPE_BOOL || bt_is_integer(field->type) ||
                          bt_is_float(field->type));
}

/* The parameters are a shape and the type of the elements, which may widen. */
static bool array_nd_types_agree(const bt_json *a, const bt_json *b) {
    return bt_json_equal(bt_json_first(a), bt_json_first(b));
}

#define ARRAY_ND(rank)                                                                             \
    {"datasets.features.features.Array" #rank "DExtensionType", is_array_nd_storage,               \
     array_nd_types_agree}

static bool agree_on(const bt_json *a, const bt_json *b, const char *key) {
    const bt_json *first = bt_json_get(a, key), *second = bt_json_get(b, key);
    return !first || !second || bt_json_equal(first, second);
}

/* Awkward's other parameters only say which of its layouts held the values. */
static bool awkward_types_agree(const bt_json *a, const bt_json *b) {
    return agree_on(a, b, "node_parameters") && agree_on(a, b, "record_is_tuple");
}

/* Casting converts between shapes and between permutations, but it cannot tell what axes mean. */
static bool tensor_types_agree(const bt_json *a, const bt_json *b) {
    return bt_json_count(bt_json_get(a, "dim_names")) !=
               bt_json_count(bt_json_get(b, "dim_names")) ||
           !bt_json_equal(bt_json_get(a, "permutation"), bt_json_get(b, "permutation")) ||
           agree_on(a, b, "dim_names");
}

static const struct {
    const char *name;
    bool (*is_storage)(const batten_schema *field);
    /* Whether values mean the same under two sets of parameters. NULL if the type has none. */
    bool (*agree)(const bt_json *a, const bt_json *b);
} extensions[] = {
    [BT_EXTENSION_OTHER] = {.agree = bt_json_equal},
    [BT_EXTENSION_ARRAY_2D] = ARRAY_ND(2),
    [BT_EXTENSION_ARRAY_3D] = ARRAY_ND(3),
    [BT_EXTENSION_ARRAY_4D] = ARRAY_ND(4),
    [BT_EXTENSION_ARRAY_5D] = ARRAY_ND(5),
    [BT_EXTENSION_AWKWARD] = {"awkward", is_any_storage, awkward_types_agree},
    [BT_EXTENSION_BOOL8] = {"arrow.bool8", is_bool8_storage},
    [BT_EXTENSION_JSON] = {"arrow.json", is_json_storage},
    [BT_EXTENSION_UUID] = {"arrow.uuid", is_uuid_storage},
    [BT_EXTENSION_FIXED_TENSOR] = {"arrow.fixed_shape_tensor", is_fixed_tensor_storage,
                                   tensor_types_agree},
    [BT_EXTENSION_VARIABLE_TENSOR] = {"arrow.variable_shape_tensor", is_variable_tensor_storage,
                                      tensor_types_agree},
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

/* Writers put the extension type of an encoded field on that field, or on its values. */
static const batten_schema *extended_field(const batten_schema *field) {
    return bt_schema_lookup(field, BT_EXTENSION_NAME_KEY) ? field : bt_schema_decoded(field);
}

const batten_bytes *bt_extension_name_of(const batten_schema *field) {
    return bt_schema_lookup(extended_field(field), BT_EXTENSION_NAME_KEY);
}

static batten_bytes parameters_of(const batten_schema *field) {
    const batten_bytes *text = bt_schema_lookup(extended_field(field), BT_EXTENSION_METADATA_KEY);
    return text && text->size > 0 ? *text : bt_text("{}");
}

/* Parameters are mostly JSON, which writers space and order as they like. Any others must be equal.
 */
static batten_status parameters_agree(bt_extension extension, batten_bytes a, batten_bytes b,
                                      bool *out, batten_error *err) {
    *out = !extensions[extension].agree || bt_bytes_equal(a, b);
    if (*out) return BATTEN_OK;
    bt_json *first, *second = NULL;
    batten_status status = bt_json_parse(a, &first, NULL);
    if (status == BATTEN_OK) status = bt_json_parse(b, &second, NULL);
    *out = status == BATTEN_OK && extensions[extension].agree(first, second);
    bt_free(first);
    bt_free(second);
    return status == BATTEN_NO_MEMORY ? bt_no_memory(err) : BATTEN_OK;
}

/* Text that is fit to quote in a message. */
static const char *quotable(batten_bytes text) {
    enum { LONGEST = 200 };
    bool is_fit = text.size <= LONGEST && bt_utf8_is_valid(text.data, text.size);
    return is_fit ? (const char *)text.data : "{...}";
}

batten_status bt_check_extension_parameters(const batten_schema *held, const batten_schema *given,
                                            const bt_path *path, batten_error *err) {
    const batten_bytes *name = bt_extension_name_of(held), *other = bt_extension_name_of(given);
    if (!name || !other || !bt_bytes_equal(*name, *other)) return BATTEN_OK;
    batten_bytes first = parameters_of(held), second = parameters_of(given);
    bool agree;
    BT_TRY(parameters_agree(bt_extension_of(extended_field(held)), first, second, &agree, err));
    if (agree) return BATTEN_OK;
    return bt_misfit(err, path,
                     "holds the extension type %s with the parameters %s, and cannot take it with "
                     "other parameters: %s",
                     quotable(*name), quotable(first), quotable(second));
}
