#include "npy/header.h"

#include "base/text.h"
#include "base/utf8.h"

enum { MAX_RECORD_DEPTH = 32, MAX_EMPTY_VALUES = 1 << 24, HEADER_ALIGNMENT = 64 };

static const struct {
    const char *code;
    batten_dtype dtype;
} number_codes[] = {
    {"b1", BATTEN_DTYPE_BOOL},
    {"i1", BATTEN_DTYPE_INT8},
    {"i2", BATTEN_DTYPE_INT16},
    {"i4", BATTEN_DTYPE_INT32},
    {"i8", BATTEN_DTYPE_INT64},
    {"u1", BATTEN_DTYPE_UINT8},
    {"u2", BATTEN_DTYPE_UINT16},
    {"u4", BATTEN_DTYPE_UINT32},
    {"u8", BATTEN_DTYPE_UINT64},
    {"f2", BATTEN_DTYPE_FLOAT16},
    {"f4", BATTEN_DTYPE_FLOAT32},
    {"f8", BATTEN_DTYPE_FLOAT64},
    {"c8", BATTEN_DTYPE_COMPLEX64},
    {"c16", BATTEN_DTYPE_COMPLEX128},
    {"M8[D]", BATTEN_DTYPE_DATETIME_DAYS},
    {"M8[s]", BATTEN_DTYPE_DATETIME_S},
    {"M8[ms]", BATTEN_DTYPE_DATETIME_MS},
    {"M8[us]", BATTEN_DTYPE_DATETIME_US},
    {"M8[ns]", BATTEN_DTYPE_DATETIME_NS},
    {"m8[s]", BATTEN_DTYPE_TIMEDELTA_S},
    {"m8[ms]", BATTEN_DTYPE_TIMEDELTA_MS},
    {"m8[us]", BATTEN_DTYPE_TIMEDELTA_US},
    {"m8[ns]", BATTEN_DTYPE_TIMEDELTA_NS},
};

/* Each unit as a multiple of one that Arrow has. Months and years of a span have no set length. */
static const struct {
    const char *name;
    batten_dtype date_dtype, span_dtype;
    int64_t date_step, span_step;
} time_units[] = {
    {"Y]", BATTEN_DTYPE_DATETIME_DAYS, BATTEN_DTYPE_NONE, 12, 0},
    {"M]", BATTEN_DTYPE_DATETIME_DAYS, BATTEN_DTYPE_NONE, 1, 0},
    {"W]", BATTEN_DTYPE_DATETIME_DAYS, BATTEN_DTYPE_TIMEDELTA_S, 7, 604800},
    {"D]", BATTEN_DTYPE_DATETIME_DAYS, BATTEN_DTYPE_TIMEDELTA_S, 1, 86400},
    {"h]", BATTEN_DTYPE_DATETIME_S, BATTEN_DTYPE_TIMEDELTA_S, 3600, 3600},
    {"m]", BATTEN_DTYPE_DATETIME_S, BATTEN_DTYPE_TIMEDELTA_S, 60, 60},
    {"s]", BATTEN_DTYPE_DATETIME_S, BATTEN_DTYPE_TIMEDELTA_S, 1, 1},
    {"ms]", BATTEN_DTYPE_DATETIME_MS, BATTEN_DTYPE_TIMEDELTA_MS, 1, 1},
    {"us]", BATTEN_DTYPE_DATETIME_US, BATTEN_DTYPE_TIMEDELTA_US, 1, 1},
    {"ns]", BATTEN_DTYPE_DATETIME_NS, BATTEN_DTYPE_TIMEDELTA_NS, 1, 1},
};

bool bt_npy_field_size(const bt_npy_field *field, uint64_t *out) {
    /* The product of the other axes must fit even if one axis is empty, since strides are still
     * computed from them. */
    int64_t size = (int64_t)field->element_size;
    bool is_empty = false;
    for (int32_t axis = 0; axis < field->rank; axis++) {
        is_empty = is_empty || field->shape[axis] == 0;
        if (!bt_multiply(size, BT_MAX(field->shape[axis], 1), &size)) return false;
    }
    *out = is_empty ? 0 : (uint64_t)size;
    return true;
}

/* Python's literals. */

typedef struct parser {
    batten_bytes rest;
    bool is_utf8;
    bt_arena *arena;
    batten_error *err;
} parser;

static batten_status malformed(const parser *from) {
    return bt_corrupt(from->err, "the .npy header is malformed at `%.*s`",
                      bt_excerpt_size(from->rest), (const char *)from->rest.data);
}

/* Moves past spaces, and says what comes then; 0 at the end. */
static uint8_t peek(parser *from) {
    while (from->rest.size > 0 && from->rest.data[0] <= ' ') bt_bytes_take(&from->rest, 1);
    return from->rest.size > 0 ? from->rest.data[0] : 0;
}

static bool take(parser *from, const char *word) {
    return peek(from) && bt_bytes_start_with(from->rest, bt_text(word)) &&
           bt_bytes_take(&from->rest, strlen(word));
}

static batten_status expect(parser *from, const char *word) {
    return take(from, word) ? BATTEN_OK : malformed(from);
}

/* After an item of a sequence: a comma, or else the closing bracket, which stays. */
static batten_status end_item(parser *from, uint8_t closing) {
    return take(from, ",") || peek(from) == closing ? BATTEN_OK : malformed(from);
}

static bool take_digits(batten_bytes *text, int64_t *out) {
    size_t size = text->size;
    for (*out = 0; text->size > 0 && text->data[0] >= '0' && text->data[0] <= '9';) {
        if (!bt_multiply(*out, 10, out) || !bt_add(*out, *bt_bytes_take(text, 1) - '0', out))
            return false;
    }
    return text->size < size;
}

/* What follows a backslash in repr()'s output; 0 for anything else, and for what no name holds. */
static uint32_t take_escape(batten_bytes *text) {
    static const char letters[] = "\\'\"nrt", meanings[] = "\\'\"\n\r\t";
    const uint8_t *letter = bt_bytes_take(text, 1);
    if (!letter) return 0;
    const char *found = memchr(letters, *letter, sizeof letters - 1);
    if (found) return (uint8_t)meanings[found - letters];
    size_t count = *letter == 'x' ? 2 : *letter == 'u' ? 4 : *letter == 'U' ? 8 : 0;
    const uint8_t *digits = bt_bytes_take(text, count);
    uint32_t code;
    return digits && bt_parse_hex((batten_bytes){digits, count}, &code) && code <= 0x10FFFF ? code
                                                                                            : 0;
}

static bool take_string(parser *from, bt_vec *text) {
    (void)take(from, "u");
    uint8_t quote = peek(from);
    if (!take(from, "'") && !take(from, "\"")) return false;
    for (const uint8_t *next; (next = bt_bytes_take(&from->rest, 1));) {
        if (*next == quote) return bt_utf8_is_valid(text->data, text->size);
        uint32_t code = *next == '\\' ? take_escape(&from->rest) : *next;
        if (code == 0) return false;
        if (from->is_utf8 && *next != '\\') {
            bt_vec_append_byte(text, *next);
        } else {
            bt_utf8_append(code, text);
        }
    }
    return false;
}

static batten_status parse_string(parser *from, const char **out) {
    bt_vec text = {0};
    bool is_string = take_string(from, &text);
    *out = text.failed ? NULL : bt_arena_text(from->arena, bt_vec_bytes(&text));
    bt_vec_free(&text);
    if (!*out) return bt_no_memory(from->err);
    return is_string ? BATTEN_OK : malformed(from);
}

static batten_status parse_shape(parser *from, bt_npy_field *field) {
    BT_TRY(expect(from, "("));
    while (!take(from, ")")) {
        if (field->rank == BATTEN_MAX_RANK)
            return bt_fail(from->err, BATTEN_LIMIT, "an array has over %d axes", BATTEN_MAX_RANK);
        if (!take_digits(&from->rest, &field->shape[field->rank++])) return malformed(from);
        (void)take(from, "L"); /* Python 2's long integers. */
        BT_TRY(end_item(from, ')'));
    }
    return BATTEN_OK;
}

/* Element types. */

static bool read_time_code(const char *code, bt_npy_field *out) {
    if (strncmp(code + 1, "8[", 2) != 0) return false;
    batten_bytes unit = bt_text(code + 3);
    int64_t multiple = 1;
    if (code[3] <= '9' && !take_digits(&unit, &multiple)) return false;
    for (size_t i = 0; i < BT_COUNT_OF(time_units); i++) {
        if (!bt_bytes_equal(unit, bt_text(time_units[i].name))) continue;
        bool is_date = code[0] == 'M';
        out->dtype = is_date ? time_units[i].date_dtype : time_units[i].span_dtype;
        out->in_months = time_units[i].span_step == 0;
        out->element_size = sizeof(int64_t);
        int64_t step = is_date ? time_units[i].date_step : time_units[i].span_step;
        return bt_multiply(step, multiple, &out->time_step) && out->time_step > 0;
    }
    return false;
}

static bool read_type_code(const char *code, bt_npy_field *out) {
    out->is_big_endian = code[0] == '>';
    if (code[0] != '\0' && strchr("<>|=", code[0])) code++;
    if (code[0] == 'M' || code[0] == 'm') return read_time_code(code, out);
    if (code[0] == 'U' || code[0] == 'S' || code[0] == 'V') {
        batten_bytes digits = bt_text(code + 1);
        int64_t count;
        if (!take_digits(&digits, &count) || digits.size > 0 || count > INT32_MAX) return false;
        out->kind = code[0] == 'U' ? BT_NPY_TEXT : code[0] == 'S' ? BT_NPY_BYTES : BT_NPY_RAW;
        out->element_size = (uint64_t)count * (code[0] == 'U' ? 4 : 1);
        return true;
    }
    for (size_t i = 0; i < BT_COUNT_OF(number_codes); i++)
        if (strcmp(code, number_codes[i].code) == 0) out->dtype = number_codes[i].dtype;
    out->element_size = batten_dtype_size(out->dtype);
    return out->dtype != BATTEN_DTYPE_NONE;
}

static batten_status parse_type(parser *from, int depth, bt_npy_field *out);

/* (name, type) or (name, type, shape), where the name may be (title, name). */
static batten_status parse_field(parser *from, int depth, bt_npy_field *out) {
    BT_TRY(expect(from, "("));
    bool has_title = take(from, "(");
    BT_TRY(parse_string(from, &out->name));
    if (has_title) {
        BT_TRY(expect(from, ","));
        BT_TRY(parse_string(from, &out->name));
        BT_TRY(expect(from, ")"));
    }
    BT_TRY(expect(from, ","));
    BT_TRY(parse_type(from, depth, out));
    if (take(from, ",") && peek(from) != ')') BT_TRY(parse_shape(from, out));
    return expect(from, ")");
}

static batten_status too_large(const parser *from) {
    return bt_corrupt(from->err, "the .npy header gives an impossibly large array");
}

static batten_status parse_record(parser *from, int depth, bt_npy_field *out) {
    if (depth == MAX_RECORD_DEPTH)
        return bt_fail(from->err, BATTEN_LIMIT, "fields nest over %d deep", MAX_RECORD_DEPTH);
    out->kind = BT_NPY_RECORD;
    for (bt_npy_field **link = &out->first_child; !take(from, "]");) {
        bt_npy_field *field = bt_arena_alloc(from->arena, 1, sizeof *field);
        if (!field) return bt_no_memory(from->err);
        BT_TRY(parse_field(from, depth + 1, field));
        BT_TRY(end_item(from, ']'));
        uint64_t size;
        field->offset = out->element_size;
        if (!bt_npy_field_size(field, &size) || (out->element_size += size) > INT64_MAX)
            return too_large(from);
        if (field->kind == BT_NPY_RAW && field->name[0] == '\0') continue; /* Padding. */
        *link = field;
        link = &field->next;
    }
    return BATTEN_OK;
}

static batten_status parse_type(parser *from, int depth, bt_npy_field *out) {
    if (take(from, "[")) return parse_record(from, depth, out);
    const char *code;
    BT_TRY(parse_string(from, &code));
    if (read_type_code(code, out)) return BATTEN_OK;
    if (strchr(code, 'O'))
        return bt_fail(from->err, BATTEN_UNSUPPORTED,
                       "the array holds pickled Python objects, which Batten never loads; save it "
                       "with a numeric, text or structured dtype");
    return bt_fail(from->err, BATTEN_UNSUPPORTED, "the dtype '%.40s' has no exact Arrow type",
                   code);
}

/* At least how many values reading the field makes, where those of no size count too. */
static double count_values(const bt_npy_field *field) {
    double count = field->first_child ? 0 : 1;
    for (const bt_npy_field *child = field->first_child; child; child = child->next)
        count += count_values(child);
    for (int32_t axis = field->rank - 1; axis >= 0; axis--)
        count = field->shape[axis] == 0 ? 1 : count * (double)field->shape[axis];
    return count;
}

static batten_status parse_entries(parser *from, bt_npy_header *out) {
    bool has_type = false, has_order = false, has_shape = false;
    BT_TRY(expect(from, "{"));
    while (!take(from, "}")) {
        const char *key;
        BT_TRY(parse_string(from, &key));
        BT_TRY(expect(from, ":"));
        if (!has_type && (has_type = strcmp(key, "descr") == 0)) {
            BT_TRY(parse_type(from, 0, out->array));
        } else if (!has_shape && (has_shape = strcmp(key, "shape") == 0)) {
            BT_TRY(parse_shape(from, out->array));
        } else if (!has_order && (has_order = strcmp(key, "fortran_order") == 0)) {
            if (!(out->is_fortran = take(from, "True"))) BT_TRY(expect(from, "False"));
        } else {
            return malformed(from);
        }
        BT_TRY(end_item(from, '}'));
    }
    return has_type && has_order && has_shape && !peek(from) ? BATTEN_OK : malformed(from);
}

batten_status bt_npy_parse_header(batten_bytes text, bool is_utf8, bt_arena *arena,
                                  bt_npy_header *out, batten_error *err) {
    *out = (bt_npy_header){.array = bt_arena_alloc(arena, 1, sizeof *out->array)};
    if (!out->array) return bt_no_memory(err);
    parser from = {text, is_utf8, arena, err};
    BT_TRY(parse_entries(&from, out));
    if (!bt_npy_field_size(out->array, &out->data_size)) return too_large(&from);
    /* Empty values take no bytes, so a tiny file could claim any number of them. */
    if (count_values(out->array) > (double)out->data_size * 2 + (double)MAX_EMPTY_VALUES)
        return bt_fail(err, BATTEN_LIMIT, "the array has over %d empty values", MAX_EMPTY_VALUES);
    return BATTEN_OK;
}

/* Writing. */

/* In ASCII, which every version of the format allows. */
static void put_name(const char *name, bt_vec *out) {
    bt_vec_append_byte(out, '\'');
    for (const uint8_t *next = (const uint8_t *)name; *next;) {
        uint32_t code = bt_utf8_next(&next);
        bool is_plain = code >= ' ' && code < 0x7F && code != '\'' && code != '\\';
        bt_vec_printf(out, is_plain ? "%c" : code < 0x10000 ? "\\u%04x" : "\\U%08x", code);
    }
    bt_vec_append_byte(out, '\'');
}

static void put_shape(const bt_npy_field *field, bt_vec *out) {
    bt_vec_append_byte(out, '(');
    for (int32_t axis = 0; axis < field->rank; axis++)
        bt_vec_printf(out, "%s%lld", axis > 0 ? ", " : "", (long long)field->shape[axis]);
    bt_vec_printf(out, field->rank == 1 ? ",)" : ")");
}

static void put_type(const bt_npy_field *field, bt_vec *out) {
    unsigned long long size = field->element_size;
    if (field->kind == BT_NPY_TEXT) bt_vec_printf(out, "'<U%llu'", size / 4);
    if (field->kind == BT_NPY_BYTES) bt_vec_printf(out, "'|S%llu'", size);
    if (field->kind == BT_NPY_RAW) bt_vec_printf(out, "'|V%llu'", size);
    for (size_t i = 0; field->kind == BT_NPY_NUMBER && i < BT_COUNT_OF(number_codes); i++) {
        if (number_codes[i].dtype == field->dtype)
            bt_vec_printf(out, "'%c%s'", size == 1 ? '|' : '<', number_codes[i].code);
    }
    if (field->kind != BT_NPY_RECORD) return;
    bt_vec_append_byte(out, '[');
    for (const bt_npy_field *child = field->first_child; child; child = child->next) {
        bt_vec_append_byte(out, '(');
        put_name(child->name, out);
        bt_vec_printf(out, ", ");
        put_type(child, out);
        if (child->rank > 0) {
            bt_vec_printf(out, ", ");
            put_shape(child, out);
        }
        bt_vec_printf(out, child->next ? "), " : ")");
    }
    bt_vec_append_byte(out, ']');
}

void bt_npy_write_header(const bt_npy_field *array, bt_vec *out) {
    bt_vec text = {0};
    bt_vec_printf(&text, "{'descr': ");
    put_type(array, &text);
    bt_vec_printf(&text, ", 'fortran_order': False, 'shape': ");
    put_shape(array, &text);
    bt_vec_printf(&text, ", }");

    /* Version 2 differs only in having four bytes for the length. */
    uint8_t version[] = {text.size + HEADER_ALIGNMENT > UINT16_MAX ? 2 : 1, 0};
    size_t length_size = 2 * (size_t)version[0];
    size_t before = strlen(BT_NPY_MAGIC) + sizeof version + length_size;
    uint64_t length = bt_align_up(before + text.size + 1, HEADER_ALIGNMENT) - before;
    bt_vec_append(out, BT_NPY_MAGIC, strlen(BT_NPY_MAGIC));
    bt_vec_append(out, version, sizeof version);
    bt_vec_append(out, &length, length_size);
    bt_vec_append(out, text.data, text.size);
    bt_vec_printf(out, "%*s\n", (int)(length - text.size - 1), "");
    out->failed = out->failed || text.failed;
    bt_vec_free(&text);
}
