#include "type/type_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "type/class.h"
#include "type/uuid.h"

static void append_stored_children(const batten_schema *schema, bt_vec *text) {
    bool has_names = schema->type == BATTEN_TYPE_STRUCT || bt_is_union(schema->type);
    bool shows_nulls = has_names || bt_is_list(schema->type);
    const batten_schema *parent = schema->type == BATTEN_TYPE_MAP ? schema->children[0] : schema;
    bt_vec_append_byte(text, '<');
    if (schema->type == BATTEN_TYPE_DICTIONARY) {
        bt_vec_printf(text, "%s, ", bt_types[schema->index_type].name);
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        const batten_schema *child = parent->children[i];
        if (i > 0) bt_vec_printf(text, ", ");
        if (has_names) bt_vec_printf(text, "%s: ", child->name);
        bt_schema_to_text(child, text);
        if (shows_nulls && !child->nullable) bt_vec_printf(text, " not null");
    }
    bt_vec_printf(text, "%s>", schema->ordered ? ", ordered" : "");
}

void bt_schema_to_text(const batten_schema *schema, bt_vec *text) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    batten_type type = schema->type;
    const batten_bytes *extension = bt_schema_lookup(schema, BT_EXTENSION_NAME_KEY);
    if (extension) bt_vec_printf(text, "%s(", (const char *)extension->data);
    bt_vec_printf(text, "%s", bt_types[type].name);
    if (type >= BATTEN_TYPE_LIST) append_stored_children(schema, text);
    if (bt_is_decimal(type)) {
        bt_vec_printf(text, "(%d, %d)", schema->precision, schema->scale);
    } else if (bt_has_unit(type)) {
        bt_vec_printf(text, "[%s%s%s]", units[schema->unit], *schema->time_zone ? ", tz=" : "",
                      schema->time_zone);
    } else if (type == BATTEN_TYPE_FIXED_BINARY || type == BATTEN_TYPE_FIXED_LIST) {
        bt_vec_printf(text, "[%d]", schema->fixed_size);
    }
    if (extension) bt_vec_append_byte(text, ')');
}

batten_status batten_schema_type_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    bt_schema_to_text(schema, &text);
    return bt_vec_to_text(&text, out, err);
}

static void append_text(bt_vec *text, const char *words) {
    bt_vec_append(text, words, strlen(words));
}

/* Escapes the C0 and C1 controls, which a terminal would obey. */
static void append_escaped(bt_vec *text, batten_bytes words) {
    for (size_t i = 0; i < words.size; i++) {
        uint8_t byte = words.data[i];
        bool is_c1 = byte == 0xC2 && i + 1 < words.size && words.data[i + 1] < 0xA0;
        if (is_c1 || byte < ' ' || byte == 0x7F) {
            bt_vec_printf(text, "\\x%02x", is_c1 ? words.data[++i] : byte);
        } else {
            bt_vec_append_byte(text, byte);
        }
    }
}

static void append_value_type(const batten_schema *schema, bt_vec *text);

static void append_tensor(const batten_schema *schema, bt_vec *text) {
    bt_vec_printf(text, "tensor<%s", batten_dtype_name(batten_schema_dtype(schema)));
    bt_tensor_type type;
    if (bt_tensor_type_of(schema, &type, NULL) == BATTEN_OK) {
        for (int32_t i = 0; i < type.rank; i++) {
            int64_t size = type.shape[type.is_permuted ? type.permutation[i] : i];
            append_text(text, i == 0 ? ", " : " x ");
            if (size < 0) append_text(text, "?");
            if (size >= 0) bt_vec_printf(text, "%" PRId64, size);
        }
    }
    append_text(text, ">");
}

static void append_children(const char *word, const batten_schema *parent, bool has_names,
                            bt_vec *text) {
    bt_vec_printf(text, "%s<", word);
    for (size_t i = 0; i < parent->child_count; i++) {
        if (i > 0) append_text(text, ", ");
        if (has_names) bt_vec_printf(text, "%s: ", parent->children[i]->name);
        append_value_type(parent->children[i], text);
    }
    if (parent->type == BATTEN_TYPE_FIXED_LIST) bt_vec_printf(text, ", %d", parent->fixed_size);
    append_text(text, ">");
}

static void append_value_type(const batten_schema *schema, bt_vec *text) {
    schema = bt_schema_decoded(schema);
    batten_dtype dtype = bt_value_dtype(schema);
    switch (bt_class_of(schema)) {
    case BT_CLASS_BOOL:
    case BT_CLASS_NUMBER:
    case BT_CLASS_COMPLEX: append_text(text, batten_dtype_name(dtype)); break;
    case BT_CLASS_STRING: append_text(text, "string"); break;
    case BT_CLASS_LIST: append_children("list", schema, false, text); break;
    case BT_CLASS_MAP: append_children("map", schema->children[0], false, text); break;
    case BT_CLASS_RECORD: append_children("struct", schema, true, text); break;
    case BT_CLASS_UNION: append_children("union", schema, false, text); break;
    case BT_CLASS_TENSOR: append_tensor(schema, text); break;
    default: bt_is_uuid(schema) ? append_text(text, "uuid") : bt_schema_to_text(schema, text);
    }
}

batten_status batten_schema_value_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    append_value_type(schema, &text);
    return bt_vec_to_text(&text, out, err);
}

bt_type_label bt_label(const batten_schema *schema) {
    bt_type_label label = {"its type"};
    bt_vec text = {0};
    append_value_type(schema, &text);
    if (!text.failed) {
        size_t size = BT_MIN(text.size, sizeof label.text - sizeof "...");
        while (size < text.size && bt_utf8_is_continuation(text.data[size])) size--;
        (void)snprintf(label.text, sizeof label.text, "%.*s%s", (int)size, (const char *)text.data,
                       size < text.size ? "..." : "");
    }
    bt_vec_free(&text);
    return label;
}

static void append_escaped_type(const batten_schema *schema, bt_vec *text) {
    bt_vec type = {0};
    append_value_type(schema, &type);
    append_escaped(text, bt_vec_bytes(&type));
    text->failed |= type.failed;
    bt_vec_free(&type);
}

static void list_fields(const batten_schema *record, int indent, bt_vec *text) {
    for (size_t i = 0; i < record->child_count; i++) {
        const batten_schema *field = record->children[i];
        bt_vec_printf(text, "%s%*s", text->size ? "\n" : "", indent, "");
        append_escaped(text, bt_text(field->name));
        append_text(text, ":");
        if (bt_class_of(field) == BT_CLASS_RECORD && field->child_count > 0) {
            list_fields(bt_schema_decoded(field), indent + 2, text);
        } else {
            append_text(text, " ");
            append_escaped_type(field, text);
        }
    }
}

batten_status batten_schema_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    if (bt_class_at(schema, NULL) == BT_CLASS_RECORD) {
        list_fields(bt_schema_decoded(schema), 0, &text);
    } else {
        append_escaped_type(schema, &text);
    }
    return bt_vec_to_text(&text, out, err);
}

batten_status bt_mismatch(const batten_schema *held, const char *given, const bt_path *path,
                          batten_error *err) {
    return bt_misfit(err, path, "holds %s, and cannot take %s", bt_label(held).text, given);
}
