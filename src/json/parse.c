#include "json/parse.h"

#include <strings.h>

#include "base/text.h"
#include "base/utf8.h"
#include "batten/schema.h"

/* Makes the copy that parse.h describes. */
typedef struct screen {
    batten_bytes rest;
    bt_vec *copy;
    uint32_t serial;
    size_t stop_at; /* Ends early at this size of the copy, to find where that is in the record. */
} screen;

/* The code unit of a \uXXXX at the start of `text`, or 1 (any harmless one) if there is none. */
static uint32_t escaped_unit(batten_bytes text) {
    uint32_t unit;
    bool is_escape = text.size >= 6 && text.data[0] == '\\' && text.data[1] == 'u';
    return is_escape && bt_parse_hex((batten_bytes){text.data + 2, 4}, &unit) ? unit : 1;
}

static void pass(screen *from, size_t size) {
    bt_vec_append(from->copy, bt_bytes_take(&from->rest, size), size);
}

static batten_status screen_escape(screen *from, bool *has_nul, batten_error *err) {
    uint32_t unit = escaped_unit(from->rest);
    *has_nul = *has_nul || unit == 0;
    if (!bt_is_high_surrogate(unit) && !bt_is_low_surrogate(unit)) {
        pass(from, 2);
        return BATTEN_OK;
    }
    bt_bytes_take(&from->rest, 6);
    uint32_t low = escaped_unit(from->rest);
    if (!bt_is_high_surrogate(unit) || !bt_is_low_surrogate(low))
        return bt_corrupt(err, "\\u%04x is half of a surrogate pair, and no character", unit);
    bt_bytes_take(&from->rest, 6);
    bt_utf8_append(bt_join_surrogates(unit, low), from->copy);
    return BATTEN_OK;
}

/* The first byte after the one that `text` starts with that is not a space; 0 if there is none. */
static uint8_t next_mark(batten_bytes text) {
    size_t at = 1;
    while (at < text.size && text.data[at] <= ' ') at++;
    return at < text.size ? text.data[at] : 0;
}

/* The splitter saw to it that the string ends within the record. */
static batten_status screen_string(screen *from, batten_error *err) {
    const uint8_t *start = from->rest.data;
    bool has_nul = false;
    for (size_t size = 1;; size = 0) {
        while (from->rest.data[size] != '"' && from->rest.data[size] != '\\') size++;
        pass(from, size);
        if (from->rest.data[0] == '"') break;
        BT_TRY(screen_escape(from, &has_nul, err));
    }
    if (!bt_utf8_is_valid(start, (size_t)(from->rest.data - start)))
        return bt_corrupt(err, "the text is not valid Unicode; save it as UTF-8");
    if (next_mark(from->rest) == ':') {
        if (has_nul) return bt_fail(err, BATTEN_SCHEMA, "a key cannot hold \\u0000");
        for (int i = 0; i < BT_JSON_SERIAL_SIZE; i++)
            bt_vec_append_byte(from->copy, (uint8_t)('0' + (from->serial >> (5 * i) & 31)));
        from->serial++;
    }
    pass(from, 1);
    return BATTEN_OK;
}

static bool is_word_byte(uint8_t byte) {
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '-' || byte == '+' || byte == '.';
}

static bool word_is(batten_bytes word, const char *text) {
    return word.size == strlen(text) && strncasecmp((const char *)word.data, text, word.size) == 0;
}

static bool integer_needs_text(batten_bytes digits, bool is_negative) {
    const char *limit = is_negative ? "9223372036854775808" : "18446744073709551615";
    if (digits.size < strlen(limit)) return is_negative && word_is(digits, "0");
    for (size_t i = 0; i < digits.size; i++)
        if (digits.data[i] < '0' || digits.data[i] > '9') return false;
    return digits.size > strlen(limit) || memcmp(digits.data, limit, digits.size) > 0;
}

static bool skip_any(batten_bytes *text, const char *marks) {
    return text->size > 0 && strchr(marks, text->data[0]) && bt_bytes_take(text, 1);
}

static size_t skip_digits(batten_bytes *text) {
    size_t count = 0;
    while (count < text->size && text->data[count] >= '0' && text->data[count] <= '9') count++;
    bt_bytes_take(text, count);
    return count;
}

/* JSON's grammar, but that a point needs no digit after it: Fortran and NumPy print `1.`. */
static bool is_unsigned_number(batten_bytes text) {
    bool starts_with_zero = text.size > 0 && text.data[0] == '0';
    size_t whole_digits = skip_digits(&text);
    if (whole_digits == 0 || (starts_with_zero && whole_digits > 1)) return false;
    if (skip_any(&text, ".")) skip_digits(&text);
    if (!skip_any(&text, "eE")) return text.size == 0;
    skip_any(&text, "+-");
    return skip_digits(&text) > 0 && text.size == 0;
}

static bool is_literal(batten_bytes word) {
    return bt_bytes_equal(word, bt_text("true")) || bt_bytes_equal(word, bt_text("false")) ||
           bt_bytes_equal(word, bt_text("null"));
}

/* A number or a literal. C's printf spells NaN and the infinities in ways that json-c lacks. */
static batten_status screen_word(screen *from, batten_error *err) {
    size_t size = 0;
    while (size < from->rest.size && is_word_byte(from->rest.data[size])) size++;
    bool is_negative = from->rest.data[0] == '-';
    batten_bytes bare = {from->rest.data + is_negative, size - is_negative};
    if (is_unsigned_number(bare)) {
        pass(from, size);
        if (integer_needs_text(bare, is_negative)) bt_vec_append(from->copy, "e0", 2);
    } else if (is_literal((batten_bytes){from->rest.data, size})) {
        pass(from, size);
    } else if (word_is(bare, "nan") || word_is(bare, "inf") || word_is(bare, "infinity")) {
        const char *word = word_is(bare, "nan") ? "NaN" : is_negative ? "-Infinity" : "Infinity";
        bt_vec_append(from->copy, word, strlen(word));
        bt_bytes_take(&from->rest, size);
    } else {
        return bt_corrupt(
            err, "not JSON: expected a number, true, false, null or text in quotes, at `%.*s`",
            bt_excerpt_size(from->rest), (const char *)from->rest.data);
    }
    return BATTEN_OK;
}

/* Leaves `*token` at the last token that it looked at. */
static batten_status screen_record(screen *from, batten_bytes *token, batten_error *err) {
    from->copy->size = 0;
    while (from->rest.size > 0 && from->copy->size <= from->stop_at) {
        uint8_t byte = from->rest.data[0];
        *token = from->rest;
        if (byte == '"') {
            BT_TRY(screen_string(from, err));
        } else if (byte == '\'') {
            return bt_corrupt(err, "not JSON: text goes in double quotes, not single ones");
        } else if (byte == '/' || byte == '#') {
            return bt_corrupt(err, "not JSON, which has no comments: `%.*s`",
                              bt_excerpt_size(*token), (const char *)token->data);
        } else if (byte == ',' && (next_mark(from->rest) == '}' || next_mark(from->rest) == ']')) {
            return bt_corrupt(err, "not JSON: a comma comes right before a closing bracket");
        } else if (is_word_byte(byte)) {
            BT_TRY(screen_word(from, err));
        } else {
            pass(from, 1);
        }
    }
    return bt_vec_check(from->copy, err);
}

static int64_t count_line_breaks(const uint8_t *text, const uint8_t *end) {
    int64_t count = 0;
    for (; text < end; text++) count += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return count;
}

static batten_status run_tokener(bt_jsonc_parser *parser, batten_bytes record, batten_bytes *token,
                                 json_object **out, batten_error *err) {
    if (parser->copy.size > INT32_MAX) return bt_fail(err, BATTEN_LIMIT, "the record is too long");
    json_tokener_reset(parser->tokener);
    *out = json_tokener_parse_ex(parser->tokener, (const char *)parser->copy.data,
                                 (int)parser->copy.size);
    if (*out) return BATTEN_OK;
    enum json_tokener_error cause = json_tokener_get_error(parser->tokener);
    if (cause == json_tokener_success) return bt_no_memory(err);

    screen again = {record, &parser->copy, 0, json_tokener_get_parse_end(parser->tokener)};
    BT_TRY(screen_record(&again, token, err));
    return bt_corrupt(err, "not JSON: %s, at `%.*s`", json_tokener_error_desc(cause),
                      bt_excerpt_size(*token), (const char *)token->data);
}

batten_status bt_jsonc_parse(bt_jsonc_parser *parser, batten_bytes record, int64_t *line,
                             json_object **out, batten_error *err) {
    *out = NULL;
    if (!parser->tokener) {
        parser->tokener = json_tokener_new_ex(BATTEN_MAX_DEPTH + 1);
        if (!parser->tokener) return bt_no_memory(err);
    }
    batten_bytes token = record;
    screen from = {record, &parser->copy, 0, SIZE_MAX};
    batten_status status = screen_record(&from, &token, err);
    if (status == BATTEN_OK) status = run_tokener(parser, record, &token, out, err);
    if (status != BATTEN_OK) *line += count_line_breaks(record.data, token.data);
    if (parser->copy.failed) bt_vec_free(&parser->copy);
    return status;
}

void bt_json_parser_end(bt_jsonc_parser *parser) {
    if (parser->tokener) json_tokener_free(parser->tokener);
    bt_vec_free(&parser->copy);
}
