#include "preview.h"

#include <math.h>

#include "batten/json.h"
#include "console.h"

/* A value, or the part of a tensor from `axis` on that starts at item `place` of the list `value`.
 */
typedef struct node {
    batten_value value;
    const batten_tensor *tensor;
    int32_t axis;
    int64_t place;
    /* The text is used only if all of it fits, so no room is kept for an ellipsis. */
    bool is_trial;
} node;

/* Each returns whether all of it fitted `width`. Otherwise it may have added more than that. */
static bool add_node(text *to, node shown, int width);

void text_add_value(text *to, batten_value value) {
    char *json;
    check(batten_json_value_text(value, &json, &last_error));
    text_add(to, json);
    batten_free(json);
}

void text_add_type(text *to, const batten_schema *field, bool as_stored) {
    char *type;
    check((as_stored ? batten_schema_type_text : batten_schema_value_text)(field, &type,
                                                                           &last_error));
    text_add_escaped(to, bytes_of(type));
    batten_free(type);
}

const batten_schema *decoded_field(const batten_schema *field) {
    batten_type type = batten_schema_type(field);
    if (type != BATTEN_TYPE_DICTIONARY && type != BATTEN_TYPE_RUN_END) return field;
    return decoded_field(batten_schema_child(field, type == BATTEN_TYPE_RUN_END));
}

bool holds_numbers(const batten_schema *field) {
    batten_type type = batten_schema_type(decoded_field(field));
    return type >= BATTEN_TYPE_INT8 && type <= BATTEN_TYPE_DECIMAL256;
}

static batten_type type_of(batten_value value) {
    if (batten_value_is_null(value)) return BATTEN_TYPE_NULL;
    return batten_schema_type(batten_array_schema(value.array));
}

static bool is_text(batten_type type) {
    return type >= BATTEN_TYPE_STRING && type <= BATTEN_TYPE_STRING_VIEW;
}

static bool is_text_or_bytes(batten_value value) {
    batten_type type = type_of(value);
    if (batten_value_kind(value) == BATTEN_KIND_UUID) return false;
    return is_text(type) || (type >= BATTEN_TYPE_FIXED_BINARY && type <= BATTEN_TYPE_BINARY_VIEW);
}

static bool is_printable_ascii(batten_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] < ' ' || bytes.data[i] > '~') return false;
    return true;
}

/* Looks only at the start of long text. A character is at most 4 bytes, and few take no column. */
static bool add_string(text *to, batten_value value, bool in_quotes, int width) {
    batten_bytes bytes = batten_value_bytes(value);
    size_t size = SMALLER(bytes.size, 8 * (size_t)width + 8);
    text shown = {0};
    if (is_text(type_of(value))) {
        while (size < bytes.size && (bytes.data[size] & 0xC0) == 0x80) size++;
        (in_quotes ? text_add_json : text_add_escaped)(&shown, (batten_bytes){bytes.data, size});
    } else if (is_printable_ascii((batten_bytes){bytes.data, size})) {
        text_add(&shown, "b"); /* Old writers stored text as bytes. */
        text_add_json(&shown, (batten_bytes){bytes.data, size});
    } else {
        text_add(&shown, "0x");
        for (size_t i = 0; i < size; i++) text_format(&shown, "%02x", bytes.data[i]);
    }
    if (size < bytes.size) text_add(&shown, "…");
    bool fits = size == bytes.size && width_of(string_of(&shown)) <= width;
    text_clip(&shown, width);
    text_add(to, string_of(&shown));
    text_free(&shown);
    return fits;
}

/* As in JSON, but for the quotes. */
static void add_exact(text *to, batten_value value) {
    text json = {0};
    text_add_value(&json, value);
    char *middle = type_of(value) == BATTEN_TYPE_TIMESTAMP ? strchr(json.data, 'T') : NULL;
    if (middle) *middle = ' ';
    for (size_t i = 0; i < json.size; i++)
        if (json.data[i] != '"') text_add_bytes(to, json.data + i, 1);
    text_free(&json);
}

void text_add_rounded(text *to, double number) {
    text_format(to, fabs(number) >= 9999.5 && fabs(number) < 1e11 ? "%.0f" : "%.4g", number);
}

static void add_brief(text *to, batten_value value) {
    batten_type type = type_of(value);
    bool is_float = (type >= BATTEN_TYPE_FLOAT16 && type <= BATTEN_TYPE_FLOAT64) ||
                    batten_value_kind(value) == BATTEN_KIND_BFLOAT16 ||
                    batten_value_kind(value) == BATTEN_KIND_FLOAT8;
    double number = is_float ? batten_value_float(value) : NAN;
    if (isfinite(number)) {
        text_add_rounded(to, number);
    } else {
        add_exact(to, value);
    }
}

/* Sequences. */

static int64_t length_of(node parent) {
    if (parent.tensor) return parent.tensor->shape[parent.axis];
    if (type_of(parent.value) != BATTEN_TYPE_STRUCT) return batten_value_length(parent.value);
    return (int64_t)batten_schema_num_children(batten_array_schema(parent.value.array));
}

static node inner(node parent, batten_value value) {
    return (node){value, .is_trial = parent.is_trial};
}

static node tensor_part(node part) {
    if (part.axis < part.tensor->rank) return part;
    return inner(part, batten_value_item(part.value, part.place));
}

static bool add_member(text *to, node parent, int64_t index, int width) {
    if (parent.tensor) {
        int64_t step = parent.tensor->strides[parent.axis++];
        parent.place += index * (step / (int64_t)batten_dtype_size(parent.tensor->dtype));
        return add_node(to, tensor_part(parent), width);
    }
    batten_value member;
    if (type_of(parent.value) == BATTEN_TYPE_STRUCT) {
        const batten_schema *record = batten_array_schema(parent.value.array);
        text_add_escaped(to,
                         bytes_of(batten_schema_name(batten_schema_child(record, (size_t)index))));
        member = batten_value_field_at(parent.value, (size_t)index);
    } else {
        member = batten_value_item(parent.value, index);
        if (type_of(parent.value) != BATTEN_TYPE_MAP)
            return add_node(to, inner(parent, member), width);
        if (!add_node(to, inner(parent, batten_value_field_at(member, 0)), width)) return false;
        member = batten_value_field_at(member, 1);
    }
    text_add(to, ": ");
    return add_node(to, inner(parent, member), width - width_of(to->data));
}

/* Shows the members that fit, and then how many are left out, unless a shape says that. */
static bool add_members(text *to, node parent, const char *brackets, int width) {
    int64_t length = length_of(parent), shown = 0;
    text member = {0}, rest = {0};
    size_t start = to->size;
    text_format(to, "%c", brackets[0]);
    bool is_whole = true;
    for (; shown < length && is_whole; shown++) {
        text_cut(&rest, 0);
        text_cut(&member, 0);
        if (shown < length - 1 && !parent.is_trial) text_add(&rest, ", …");
        if (rest.size && !parent.tensor)
            text_format(&rest, "+%lld", (long long)(length - shown - 1));
        int room =
            width - width_of(to->data + start) - width_of(string_of(&rest)) - (shown ? 3 : 1);
        is_whole = room > 0 && add_member(&member, parent, shown, room);
        if (!is_whole && (room < 8 || width_of(string_of(&member)) > room)) break;
        text_format(to, "%s%s", shown > 0 ? ", " : "", string_of(&member));
    }
    if (shown < length) text_add(to, shown > 0 ? ", …" : "…");
    if (shown < length && !parent.tensor) text_format(to, "+%lld", (long long)(length - shown));
    text_format(to, "%c", brackets[1]);
    text_free(&member);
    text_free(&rest);
    return is_whole && width >= 2;
}

static bool add_sequence(text *to, node parent, const char *brackets, int width) {
    size_t start = to->size;
    node trial = parent;
    trial.is_trial = true;
    if (add_members(to, trial, brackets, width)) return true;
    text_cut(to, start);
    return !parent.is_trial && add_members(to, parent, brackets, width);
}

static bool add_tensor(text *to, node shown, const batten_tensor *tensor, int width) {
    size_t start = to->size;
    bool is_empty = false;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        text_format(to, "%lld%s", (long long)tensor->shape[axis],
                    axis + 1 < tensor->rank ? "×" : " ");
        is_empty = is_empty || tensor->shape[axis] == 0;
    }
    width -= width_of(string_of(to) + start);
    if (is_empty) {
        text_add(to, "[]");
        return width >= 2;
    }
    if (type_of(shown.value) == BATTEN_TYPE_STRUCT)
        shown.value = batten_value_field(shown.value, "data");
    shown.tensor = tensor;
    return add_node(to, tensor_part(shown), width);
}

static bool add_node(text *to, node shown, int width) {
    if (shown.tensor) return add_sequence(to, shown, "[]", width);
    batten_type type = type_of(shown.value);
    batten_tensor tensor;
    if (batten_value_kind(shown.value) == BATTEN_KIND_TENSOR &&
        batten_value_tensor(shown.value, &tensor, NULL) == BATTEN_OK) {
        bool fits = add_tensor(to, shown, &tensor, width);
        batten_owner_release(tensor.owner);
        return fits;
    }
    if (type == BATTEN_TYPE_STRUCT || type == BATTEN_TYPE_MAP)
        return add_sequence(to, shown, "{}", width);
    if (type >= BATTEN_TYPE_LIST && type <= BATTEN_TYPE_FIXED_LIST)
        return add_sequence(to, shown, "[]", width);
    if (is_text_or_bytes(shown.value)) return add_string(to, shown.value, true, LARGER(width, 1));
    size_t start = to->size;
    add_brief(to, shown.value);
    return width_of(to->data + start) <= width;
}

void preview(text *to, batten_value value, int width) {
    text_cut(to, 0);
    batten_type type = type_of(value);
    if (is_text_or_bytes(value)) {
        (void)add_string(to, value, false, width);
    } else if (type >= BATTEN_TYPE_LIST) {
        (void)add_node(to, (node){value}, width);
    } else {
        add_exact(to, value);
    }
    text_clip(to, width);
}
