/* Spelling schemas the way that their values read. */
#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "type/field.h"
#include "type/uuid.h"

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

static void spell(const batten_schema *schema, bt_vec *text);

static void spell_tensor(const batten_schema *schema, bt_vec *text) {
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

static void spell_children(const char *word, const batten_schema *parent, bool has_names,
                           bt_vec *text) {
    bt_vec_printf(text, "%s<", word);
    for (size_t i = 0; i < parent->child_count; i++) {
        if (i > 0) append_text(text, ", ");
        if (has_names) bt_vec_printf(text, "%s: ", parent->children[i]->name);
        spell(parent->children[i], text);
    }
    if (parent->type == BATTEN_TYPE_FIXED_LIST) bt_vec_printf(text, ", %d", parent->fixed_size);
    append_text(text, ">");
}

static void spell(const batten_schema *schema, bt_vec *text) {
    schema = bt_schema_decoded(schema);
    batten_dtype dtype = bt_scalar_dtype(schema);
    switch (bt_class_of(schema)) {
    case BT_CLASS_NUMBER:
    case BT_CLASS_COMPLEX: append_text(text, batten_dtype_name(dtype)); break;
    case BT_CLASS_STRING: append_text(text, "string"); break;
    case BT_CLASS_LIST: spell_children("list", schema, false, text); break;
    case BT_CLASS_MAP: spell_children("map", schema->children[0], false, text); break;
    case BT_CLASS_RECORD: spell_children("struct", schema, true, text); break;
    case BT_CLASS_UNION: spell_children("union", schema, false, text); break;
    case BT_CLASS_TENSOR: spell_tensor(schema, text); break;
    default: bt_is_uuid(schema) ? append_text(text, "uuid") : bt_schema_to_text(schema, text);
    }
}

batten_status batten_schema_value_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    spell(schema, &text);
    return bt_vec_to_text(&text, out, err);
}

bt_type_label bt_label(const batten_schema *schema) {
    bt_type_label label = {"its type"};
    bt_vec text = {0};
    spell(schema, &text);
    if (!text.failed) {
        size_t size = BT_MIN(text.size, sizeof label.text - sizeof "...");
        while (size < text.size && bt_utf8_is_continuation(text.data[size])) size--;
        (void)snprintf(label.text, sizeof label.text, "%.*s%s", (int)size, (const char *)text.data,
                       size < text.size ? "..." : "");
    }
    bt_vec_free(&text);
    return label;
}

static void append_type(const batten_schema *schema, bt_vec *text) {
    bt_vec type = {0};
    spell(schema, &type);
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
            append_type(field, text);
        }
    }
}

batten_status batten_schema_text(const batten_schema *schema, char **out, batten_error *err) {
    bt_vec text = {0};
    if (bt_class_at(schema, NULL) == BT_CLASS_RECORD) {
        list_fields(bt_schema_decoded(schema), 0, &text);
    } else {
        append_type(schema, &text);
    }
    return bt_vec_to_text(&text, out, err);
}
