#include "codec/json.h"

#include <stdlib.h>

#include "codec/json_parser.h"

static batten_status parse_document(bt_json_parser *parser, batten_bytes text, batten_error *err) {
    bool is_complete;
    BT_TRY(bt_json_parser_feed(parser, &text, &is_complete, err));
    /* A space ends a number that is the whole document. */
    batten_bytes space = bt_text(" ");
    if (!is_complete) BT_TRY(bt_json_parser_feed(parser, &space, &is_complete, err));
    if (!is_complete) return bt_corrupt(err, "not JSON: the text is cut short");
    /* Programs in C sometimes store the NUL that ends their string. */
    if (text.size > 0 && text.data[text.size - 1] == '\0') text.size--;
    return bt_json_is_blank(text) ? BATTEN_OK : bt_corrupt(err, "not JSON: more follows the value");
}

batten_status bt_json_parse(batten_bytes text, bt_json **out, batten_error *err) {
    *out = NULL;
    bt_json_parser parser = {.is_lenient = true};
    batten_status status = parse_document(&parser, text, err);
    if (status == BATTEN_OK && !(*out = bt_alloc(parser.tape.size))) status = bt_no_memory(err);
    if (status == BATTEN_OK) bt_copy(*out, parser.tape.data, parser.tape.size);
    bt_vec_free(&parser.tape);
    return status;
}

static void put_escape(uint8_t code, bt_vec *out) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = code ? strchr(special, code) : NULL;
    if (found) {
        char pair[] = {'\\', letters[found - special]};
        bt_vec_append(out, pair, sizeof pair);
    } else {
        bt_vec_printf(out, "\\u%04x", code);
    }
}

/* Has no branch, so that it costs little for the text that most files hold. */
static bool is_plain_ascii(batten_bytes text) {
    uint8_t is_special = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        is_special |= (byte < ' ') | (byte >= 0x7F) | (byte == '"') | (byte == '\\');
    }
    return !is_special;
}

/* JSON allows DEL and U+0080 to U+009F as they are, but terminals obey them. */
void bt_json_escape(batten_bytes text, bt_vec *out) {
    size_t start = 0;
    for (size_t i = is_plain_ascii(text) ? text.size : 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool is_high_control =
            byte == 0xC2 && i + 1 < text.size && (text.data[i + 1] & 0xE0) == 0x80;
        if (byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7F && !is_high_control)
            continue;
        bt_vec_append(out, text.data + start, i - start);
        i += is_high_control;
        put_escape(text.data[i], out);
        start = i + 1;
    }
    if (start < text.size) bt_vec_append(out, text.data + start, text.size - start);
}

typedef struct printer {
    const bt_json_edit *edits; /* Sorted by target. */
    size_t count;
    bt_vec *out;
} printer;

static int order_edits(const void *a, const void *b) {
    const bt_json_edit *left = a, *right = b;
    uintptr_t left_at = (uintptr_t)left->target, right_at = (uintptr_t)right->target;
    return left_at != right_at ? (left_at > right_at) - (left_at < right_at)
                               : (int)left->action - (int)right->action;
}

/* The first edit of that action and target, or NULL. */
static const bt_json_edit *find_edit(const printer *self, bt_json_edit wanted) {
    if (self->count == 0) return NULL;
    const bt_json_edit *edit =
        bsearch(&wanted, self->edits, self->count, sizeof wanted, order_edits);
    while (edit && edit > self->edits && order_edits(edit - 1, &wanted) == 0) edit--;
    return edit;
}

static void print_value(const printer *self, const bt_json *value);

static void print_container(const printer *self, const bt_json *container) {
    bool is_object = bt_json_type_of(container) == BT_JSON_OBJECT;
    bt_vec *out = self->out;
    bt_vec_append_byte(out, is_object ? '{' : '[');
    size_t start = out->size;
    for (const bt_json *item = bt_json_first(container); item;
         item = bt_json_next(container, item)) {
        const bt_json *value = is_object ? bt_json_value_of(item) : item;
        if (find_edit(self, (bt_json_edit){BT_JSON_REMOVE, value})) continue;
        if (out->size > start) bt_vec_append(out, ", ", 2);
        if (is_object) {
            print_value(self, item);
            bt_vec_append(out, ": ", 2);
        }
        print_value(self, value);
    }
    const bt_json_edit *edit = find_edit(self, (bt_json_edit){BT_JSON_APPEND, container});
    for (; edit && edit < self->edits + self->count && edit->target == container; edit++) {
        if (out->size > start) bt_vec_append(out, ", ", 2);
        bt_vec_append(out, edit->text.data, edit->text.size);
    }
    bt_vec_append_byte(out, is_object ? '}' : ']');
}

static void print_value(const printer *self, const bt_json *value) {
    const bt_json_edit *edit =
        value ? find_edit(self, (bt_json_edit){BT_JSON_REPLACE, value}) : NULL;
    batten_bytes text = bt_json_text(value);
    if (edit) {
        text = edit->text;
    } else if (bt_json_is_container(value)) {
        print_container(self, value);
        return;
    } else if (bt_json_type_of(value) == BT_JSON_STRING) {
        bt_vec_append_byte(self->out, '"');
        bt_json_escape(text, self->out);
        text = bt_text("\"");
    } else if (bt_json_type_of(value) == BT_JSON_BOOL) {
        text = bt_text(bt_json_is_true(value) ? "true" : "false");
    } else if (bt_json_type_of(value) == BT_JSON_NULL) {
        text = bt_text("null");
    }
    bt_vec_append(self->out, text.data, text.size);
}

void bt_json_print(const bt_json *value, bt_vec *out) {
    print_value(&(printer){.out = out}, value);
}

void bt_json_print_edited(const bt_json *root, bt_json_edit *edits, size_t count, bt_vec *out) {
    if (count > 0) qsort(edits, count, sizeof *edits, order_edits);
    print_value(&(printer){edits, count, out}, root);
}

bool bt_json_counts(const bt_json *array, bt_vec *out) {
    for (const bt_json *item = bt_json_first(array); item; item = bt_json_next(array, item)) {
        int64_t count;
        if (!bt_json_int64(item, &count) || count < 0) return false;
        bt_vec_append(out, &count, sizeof count);
    }
    return bt_json_type_of(array) == BT_JSON_ARRAY;
}

/* Members may come in any order, and one that is null counts as absent. */
static bool is_same_object(const bt_json *a, const bt_json *b) {
    enum { MAX_MEMBERS = 256 }; /* Each look-up walks an object. */
    if (bt_json_count(a) > MAX_MEMBERS || bt_json_count(b) > MAX_MEMBERS) return false;
    for (const bt_json *key = bt_json_first(a); key; key = bt_json_next(a, key)) {
        const char *name = bt_json_string(key);
        if (!name || !bt_json_equal(bt_json_value_of(key), bt_json_get(b, name))) return false;
    }
    for (const bt_json *key = bt_json_first(b); key; key = bt_json_next(b, key)) {
        const char *name = bt_json_string(key);
        if (!name || (bt_json_get(b, name) && !bt_json_get(a, name))) return false;
    }
    return true;
}

bool bt_json_equal(const bt_json *a, const bt_json *b) {
    if (bt_json_type_of(a) != bt_json_type_of(b)) return false;
    if (bt_json_type_of(a) == BT_JSON_NULL) return true;
    if (bt_json_type_of(a) == BT_JSON_OBJECT) return is_same_object(a, b);
    const bt_json *first = bt_json_first(a), *second = bt_json_first(b);
    for (; first && second; first = bt_json_next(a, first), second = bt_json_next(b, second)) {
        if (!bt_json_equal(first, second)) return false;
    }
    return !first && !second && bt_bytes_equal(bt_json_text(a), bt_json_text(b));
}
