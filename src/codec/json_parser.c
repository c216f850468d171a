#include "codec/json_parser.h"

#include "base/text.h"
#include "base/utf8.h"

enum { REPLACEMENT_CHARACTER = 0xFFFD, UNICODE_ESCAPE_SIZE = sizeof "\\u0000" - 1 };

static void skip(batten_bytes *text, size_t size) {
    BT_ASSERT(size <= text->size);
    text->data += size;
    text->size -= size;
}

static batten_status expected(const char *what, batten_bytes found, batten_error *err) {
    return bt_corrupt(err, "not JSON: expected %s, at `%.*s`", what, bt_excerpt_size(found),
                      (const char *)found.data);
}

/* The tape. */

static bt_json *value_at(const bt_json_parser *parser, size_t offset) {
    return (bt_json *)(void *)(parser->tape.data + offset);
}

static bool is_in_object(const bt_json_parser *parser) {
    return parser->depth > 0 &&
           bt_json_type_of(value_at(parser, parser->open[parser->depth - 1])) == BT_JSON_OBJECT;
}

static bool expects_key(const bt_json_parser *parser) {
    return parser->expect == BT_EXPECT_FIRST_KEY || parser->expect == BT_EXPECT_NEXT_KEY;
}

static inline batten_status begin_value(bt_json_parser *parser, bt_json_type type,
                                        batten_error *err) {
    parser->token = parser->tape.size;
    if (!bt_vec_extend(&parser->tape, sizeof(bt_json))) return bt_no_memory(err);
    *value_at(parser, parser->token) = bt_json_header(type, 0);
    return BATTEN_OK;
}

/* Moves the next `size` bytes of the text to the token in progress. */
static inline batten_status extend_token(bt_json_parser *parser, batten_bytes *text, size_t size,
                                         batten_error *err) {
    enum { SHORT = 16 };
    bt_vec *tape = &parser->tape;
    if (size <= SHORT && text->size >= SHORT && tape->capacity - tape->size >= SHORT) {
        /* Most tokens are short, and a copy of a fixed size needs no call. */
        memcpy(tape->data + tape->size, text->data, SHORT);
        tape->size += size;
    } else {
        bt_vec_append(tape, text->data, size);
    }
    skip(text, size);
    return bt_vec_check(tape, err);
}

static batten_bytes token_text(const bt_json_parser *parser) {
    size_t start = parser->token + sizeof(bt_json);
    return (batten_bytes){parser->tape.data + start, parser->tape.size - start};
}

/* Ends the token with one to eight zeros, which align the next header. */
static inline batten_status end_token(bt_json_parser *parser, bt_json_type type,
                                      batten_error *err) {
    size_t size = token_text(parser).size;
    uint8_t *zeros = bt_vec_extend(&parser->tape, sizeof(bt_json));
    if (!zeros) return bt_no_memory(err);
    memset(zeros, 0, sizeof(bt_json));
    parser->tape.size -= size % sizeof(bt_json);
    *value_at(parser, parser->token) = bt_json_header(type, size);
    parser->scanning = BT_BETWEEN_TOKENS;
    parser->expect = expects_key(parser) ? BT_EXPECT_COLON : BT_EXPECT_COMMA;
    return BATTEN_OK;
}

/* Strings. */

static bool take_unicode_escape(batten_bytes *text, uint32_t *unit) {
    if (text->size < UNICODE_ESCAPE_SIZE || text->data[0] != '\\' || text->data[1] != 'u' ||
        !bt_parse_hex((batten_bytes){text->data + 2, 4}, unit))
        return false;
    skip(text, UNICODE_ESCAPE_SIZE);
    return true;
}

/* Reads the escape that starts `text`. A character beyond 16 bits is written as two of them. */
static batten_status take_escape(const bt_json_parser *parser, batten_bytes *text, uint32_t *code,
                                 batten_error *err) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, text->data[1], sizeof letters - 1);
    if (letter) {
        *code = (uint8_t)meanings[letter - letters];
        skip(text, 2);
        return BATTEN_OK;
    }
    if (!take_unicode_escape(text, code))
        return expected("an escape such as \\\\, \\n or \\u00e9", *text, err);
    batten_bytes rest = *text;
    uint32_t low;
    if (bt_is_high_surrogate(*code) && take_unicode_escape(&rest, &low) &&
        bt_is_low_surrogate(low)) {
        *code = bt_join_surrogates(*code, low);
        *text = rest;
    } else if (bt_is_high_surrogate(*code) || bt_is_low_surrogate(*code)) {
        if (!parser->is_lenient)
            return bt_corrupt(err, "\\u%04x is half of a surrogate pair, and no character", *code);
        *code = REPLACEMENT_CHARACTER;
    }
    if (*code == 0 && expects_key(parser) && !parser->is_lenient)
        return bt_fail(err, BATTEN_SCHEMA, "a key cannot hold \\u0000");
    return BATTEN_OK;
}

/* Works in place, since an escape is always longer than its character. */
static batten_status unescape_token(bt_json_parser *parser, batten_error *err) {
    batten_bytes rest = token_text(parser);
    uint8_t *out = parser->tape.data + parser->token + sizeof(bt_json);
    while (rest.size > 0) {
        if (rest.data[0] == '\\') {
            uint32_t code;
            BT_TRY(take_escape(parser, &rest, &code, err));
            out += bt_utf8_encode(code, out);
        } else {
            *out++ = rest.data[0];
            skip(&rest, 1);
        }
    }
    parser->tape.size = (size_t)(out - parser->tape.data);
    return BATTEN_OK;
}

static batten_status end_string(bt_json_parser *parser, batten_error *err) {
    batten_bytes text = token_text(parser);
    if (parser->has_high_byte && !parser->is_lenient && !bt_utf8_is_valid(text.data, text.size))
        return bt_corrupt(err, "the text is not valid Unicode; save it as UTF-8");
    if (parser->has_escape) BT_TRY(unescape_token(parser, err));
    return end_token(parser, BT_JSON_STRING, err);
}

typedef uint8_t byte_vector __attribute__((vector_size(16)));

/* How many bytes come before the next quote, backslash or control character. */
static inline size_t plain_run(bt_json_parser *parser, batten_bytes text) {
    size_t size = 0;
    uint64_t seen = 0;
    while (text.size - size >= sizeof(byte_vector)) {
        byte_vector bytes;
        memcpy(&bytes, text.data + size, sizeof bytes);
        byte_vector stops =
            (byte_vector)((bytes == parser->quote) | (bytes == '\\') | (bytes < ' '));
        uint64_t halves[2], stop_halves[2];
        memcpy(halves, &bytes, sizeof halves);
        memcpy(stop_halves, &stops, sizeof stop_halves);
        seen |= halves[0] | halves[1]; /* Bytes past the stop cost at most a needless check. */
        if (stop_halves[0] | stop_halves[1]) {
            size += stop_halves[0] ? (size_t)__builtin_ctzll(stop_halves[0]) / 8
                                   : (size_t)__builtin_ctzll(stop_halves[1]) / 8 + 8;
            break;
        }
        size += sizeof bytes;
    }
    for (; size < text.size; size++) {
        uint8_t byte = text.data[size];
        if (byte == parser->quote || byte == '\\' || byte < ' ') break;
        seen |= byte;
    }
    parser->has_high_byte |= (seen & UINT64_C(0x8080808080808080)) != 0;
    return size;
}

static batten_status scan_string(bt_json_parser *parser, batten_bytes *text, batten_error *err) {
    for (;;) {
        if (parser->scanning == BT_IN_STRING)
            BT_TRY(extend_token(parser, text, plain_run(parser, *text), err));
        if (text->size == 0) return BATTEN_OK;
        uint8_t byte = text->data[0];
        if (byte == parser->quote && parser->scanning == BT_IN_STRING) {
            skip(text, 1);
            return end_string(parser, err);
        }
        if (byte == '\0') return bt_corrupt(err, "not JSON: a string holds a zero byte");
        if ((byte == '\n' || byte == '\r') && !parser->is_lenient) {
            return bt_corrupt(err,
                              "the line ends inside a string; a line break in text is written \\n");
        }
        bool starts_escape = byte == '\\' && parser->scanning == BT_IN_STRING;
        parser->scanning = starts_escape ? BT_IN_ESCAPE : BT_IN_STRING;
        parser->has_escape |= starts_escape;
        BT_TRY(extend_token(parser, text, 1, err));
    }
}

/* Words: numbers and literals. */

static bool is_word_byte(uint8_t byte) {
    return bt_is_digit(byte) || byte == '.' || byte == '-' ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '+';
}

static size_t skip_digits(batten_bytes *text) {
    size_t count = 0;
    while (count < text->size && bt_is_digit(text->data[count])) count++;
    skip(text, count);
    return count;
}

static bool skip_byte(batten_bytes *text, uint8_t byte) {
    return text->size > 0 && text->data[0] == byte && bt_bytes_take(text, 1);
}

static bool classify_number(batten_bytes word, bool is_lenient, bt_json_type *out) {
    skip_byte(&word, '-');
    bool starts_with_zero = word.size > 0 && word.data[0] == '0';
    size_t whole_digits = skip_digits(&word);
    *out = whole_digits > 0 && word.size == 0 ? BT_JSON_INTEGER : BT_JSON_FLOAT;
    if (whole_digits == 0) {
        return bt_equals_word(word, "nan") || bt_equals_word(word, "inf") ||
               bt_equals_word(word, "infinity");
    }
    if (starts_with_zero && whole_digits > 1 && !is_lenient) return false;
    if (skip_byte(&word, '.')) skip_digits(&word);
    if (!skip_byte(&word, 'e') && !skip_byte(&word, 'E')) return word.size == 0;
    if (!skip_byte(&word, '-')) skip_byte(&word, '+');
    return skip_digits(&word) > 0 && word.size == 0;
}

static inline bool is_literal(batten_bytes word, const char *literal, bool is_lenient) {
    return is_lenient ? bt_equals_word(word, literal) : bt_bytes_equal(word, bt_text(literal));
}

static batten_status scan_word(bt_json_parser *parser, batten_bytes *text, batten_error *err) {
    size_t size = 0;
    while (size < text->size && is_word_byte(text->data[size])) size++;
    BT_TRY(extend_token(parser, text, size, err));
    if (text->size == 0) return BATTEN_OK;

    batten_bytes word = token_text(parser);
    bool is_lenient = parser->is_lenient;
    if (!bt_is_digit(word.data[0])) {
        if (is_literal(word, "null", is_lenient)) return end_token(parser, BT_JSON_NULL, err);
        if (is_literal(word, "true", is_lenient) || is_literal(word, "false", is_lenient))
            return end_token(parser, BT_JSON_BOOL, err);
    }
    bt_json_type type;
    if (classify_number(word, is_lenient, &type)) return end_token(parser, type, err);
    /* The word may have begun in an earlier chunk, so the message quotes it from the tape. */
    bt_vec_append(&parser->tape, text->data, (size_t)bt_excerpt_size(*text));
    return expected("a number, true, false, null or text in quotes", token_text(parser), err);
}

/* Punctuation. */

static batten_status unexpected(const bt_json_parser *parser, batten_bytes text,
                                batten_error *err) {
    uint8_t byte = text.data[0];
    if (byte == '\'' && !parser->is_lenient)
        return bt_corrupt(err, "not JSON: text goes in double quotes, not single ones");
    if (byte == '/' || byte == '#') {
        return bt_corrupt(err, "not JSON, which has no comments: `%.*s`", bt_excerpt_size(text),
                          (const char *)text.data);
    }
    if (byte == '\0') text = bt_text("\\0");
    if (expects_key(parser)) return expected("a key in quotes", text, err);
    if (parser->expect == BT_EXPECT_COLON) return expected("a colon", text, err);
    if (parser->expect != BT_EXPECT_COMMA) return expected("a value", text, err);
    return expected(is_in_object(parser) ? "a comma or }" : "a comma or ]", text, err);
}

static batten_status open_container(bt_json_parser *parser, bt_json_type type, batten_error *err) {
    if (parser->depth == BT_JSON_MAX_DEPTH)
        return bt_fail(err, BATTEN_LIMIT, "the record nests over %d deep", parser->depth);
    BT_TRY(begin_value(parser, type, err));
    parser->open[parser->depth++] = parser->token;
    parser->expect = type == BT_JSON_OBJECT ? BT_EXPECT_FIRST_KEY : BT_EXPECT_FIRST_ITEM;
    return BATTEN_OK;
}

static batten_status close_container(bt_json_parser *parser, batten_bytes text, batten_error *err) {
    bool is_object = text.data[0] == '}';
    if (parser->depth == 0 || is_object != is_in_object(parser) ||
        parser->expect == BT_EXPECT_VALUE || parser->expect == BT_EXPECT_COLON)
        return unexpected(parser, text, err);
    bool after_comma =
        parser->expect == BT_EXPECT_NEXT_ITEM || parser->expect == BT_EXPECT_NEXT_KEY;
    if (after_comma && !parser->is_lenient)
        return bt_corrupt(err, "not JSON: a comma comes right before a closing bracket");
    size_t start = parser->open[--parser->depth];
    *value_at(parser, start) = bt_json_header(is_object ? BT_JSON_OBJECT : BT_JSON_ARRAY,
                                              parser->tape.size - start - sizeof(bt_json));
    parser->expect = BT_EXPECT_COMMA;
    return BATTEN_OK;
}

static bool is_space(uint8_t byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static bool skip_comment(batten_bytes *text) {
    bool is_block = bt_bytes_start_with(*text, bt_text("/*"));
    if (!is_block && !bt_bytes_start_with(*text, bt_text("//"))) return false;
    batten_bytes mark = bt_text(is_block ? "*/" : "\n");
    const uint8_t *end = memmem(text->data + 2, text->size - 2, mark.data, mark.size);
    skip(text, end ? (size_t)(end - text->data) + mark.size : text->size);
    return true;
}

/* Takes one byte of space or punctuation, or a token for as far as the chunk has it. */
static inline batten_status step(bt_json_parser *parser, batten_bytes *text, batten_error *err) {
    uint8_t byte = text->data[0];
    bool expects_value = parser->expect <= BT_EXPECT_NEXT_ITEM;
    bt_json_parser_count_line(parser, byte);
    if (byte == '"' || (byte == '\'' && parser->is_lenient)) {
        if (!expects_value && !expects_key(parser)) return unexpected(parser, *text, err);
        BT_TRY(begin_value(parser, BT_JSON_STRING, err));
        parser->scanning = BT_IN_STRING;
        parser->quote = byte;
        parser->has_escape = parser->has_high_byte = false;
    } else if (byte == ':' && parser->expect == BT_EXPECT_COLON) {
        parser->expect = BT_EXPECT_VALUE;
    } else if (byte == ',' && parser->expect == BT_EXPECT_COMMA) {
        parser->expect = is_in_object(parser) ? BT_EXPECT_NEXT_KEY : BT_EXPECT_NEXT_ITEM;
    } else if (expects_value && is_word_byte(byte)) {
        parser->scanning = BT_IN_WORD;
        return begin_value(parser, BT_JSON_NULL, err);
    } else if (expects_value && (byte == '{' || byte == '[')) {
        BT_TRY(open_container(parser, byte == '{' ? BT_JSON_OBJECT : BT_JSON_ARRAY, err));
    } else if (byte == '}' || byte == ']') {
        BT_TRY(close_container(parser, *text, err));
    } else if (!is_space(byte)) {
        return parser->is_lenient && skip_comment(text) ? BATTEN_OK
                                                        : unexpected(parser, *text, err);
    }
    skip(text, 1);
    return BATTEN_OK;
}

/* The short cut. Most text is keys, plain strings and numbers, with a colon or a comma after each.
 * Far from the end of the chunk and of the tape, those need none of the state of a token in
 * progress. Anything else, every fault included, is left to step(). */

enum { SHORT_TOKEN = 64, SHORT_CUT_MARGIN = 2 * SHORT_TOKEN };

/* Copies a string's text, and returns its size. SIZE_MAX unless it is short, plain ASCII. */
static inline size_t copy_short_string(const uint8_t *text, uint8_t *out) {
    typedef int8_t signed_bytes __attribute__((vector_size(16)));
    for (size_t size = 0; size < SHORT_TOKEN; size += sizeof(signed_bytes)) {
        signed_bytes bytes;
        memcpy(&bytes, text + size, sizeof bytes);
        memcpy(out + size, &bytes, sizeof bytes);
        signed_bytes stops = (bytes == '"') | (bytes == '\\') | (bytes < ' ');
        uint64_t halves[2];
        memcpy(halves, &stops, sizeof halves);
        if (!(halves[0] | halves[1])) continue;
        size +=
            (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : __builtin_ctzll(halves[1]) + 64) / 8;
        return text[size] == '"' ? size : SIZE_MAX;
    }
    return SIZE_MAX;
}

/* Returns the size of a literal, or of a short number with no exponent; or else SIZE_MAX. */
static inline size_t copy_short_word(const uint8_t *text, uint8_t *out, bt_json_type *type) {
    enum { LONGEST = 32 };
    memcpy(out, text, LONGEST);
    size_t size = text[0] == '-';
    if (bt_is_digit(text[size])) {
        if (text[size] == '0' && bt_is_digit(text[size + 1])) return SIZE_MAX;
        while (size < LONGEST && bt_is_digit(text[size])) size++;
        *type = text[size] == '.' ? BT_JSON_FLOAT : BT_JSON_INTEGER;
        if (text[size] == '.' && size < LONGEST) size++;
        while (size < LONGEST && bt_is_digit(text[size])) size++;
    } else {
        *type = text[0] == 'n' ? BT_JSON_NULL : BT_JSON_BOOL;
        size = memcmp(text, "false", 5) == 0 ? 5 : 4;
        if (size == 4 && memcmp(text, "true", 4) != 0 && memcmp(text, "null", 4) != 0)
            return SIZE_MAX;
    }
    return is_word_byte(text[size]) ? SIZE_MAX : size;
}

static void take_short_tokens(bt_json_parser *parser, batten_bytes *text) {
    const uint8_t *at = text->data, *end = at + text->size;
    uint8_t *out = parser->tape.data + parser->tape.size;
    const uint8_t *out_end = parser->tape.data + parser->tape.capacity;
    bt_json_expect expect = parser->expect;
    bt_json_expect after_comma = is_in_object(parser) ? BT_EXPECT_NEXT_KEY : BT_EXPECT_NEXT_ITEM;
    while (end - at > SHORT_CUT_MARGIN && out_end - out > SHORT_CUT_MARGIN) {
        if (expect >= BT_EXPECT_COLON) {
            if (*at != (expect == BT_EXPECT_COLON ? ':' : ',')) break;
            at += 1 + (at[1] == ' ');
            expect = expect == BT_EXPECT_COLON ? BT_EXPECT_VALUE : after_comma;
        }
        bool is_string = *at == '"', is_key = expect > BT_EXPECT_NEXT_ITEM;
        if (is_key && !is_string) break;
        bt_json_type type = BT_JSON_STRING;
        uint8_t *body = out + sizeof(bt_json);
        size_t size =
            is_string ? copy_short_string(at + 1, body) : copy_short_word(at, body, &type);
        if (size == SIZE_MAX) break;
        bt_store_u64(out, bt_json_header(type, size).header);
        bt_store_u64(body + size, 0);
        out = body + size - size % sizeof(bt_json) + sizeof(bt_json);
        at += is_string ? size + 2 : size;
        expect = is_key ? BT_EXPECT_COLON : BT_EXPECT_COMMA;
    }
    parser->after_return &= at == text->data;
    parser->expect = expect;
    parser->tape.size = (size_t)(out - parser->tape.data);
    skip(text, (size_t)(at - text->data));
}

batten_status bt_json_parser_feed(bt_json_parser *parser, batten_bytes *text, bool *is_complete,
                                  batten_error *err) {
    batten_bytes rest = *text;
    batten_status status = BATTEN_OK;
    *is_complete = false;
    while (rest.size > 0) {
        if (parser->scanning == BT_BETWEEN_TOKENS) {
            if (parser->depth > 0) take_short_tokens(parser, &rest);
            BT_TRY_OR_DONE(step(parser, &rest, err));
        }
        if (parser->scanning == BT_IN_WORD) {
            BT_TRY_OR_DONE(scan_word(parser, &rest, err));
        } else if (parser->scanning != BT_BETWEEN_TOKENS) {
            BT_TRY_OR_DONE(scan_string(parser, &rest, err));
        }
        if (parser->depth == 0 && parser->expect == BT_EXPECT_COMMA) {
            parser->expect = BT_EXPECT_VALUE;
            *is_complete = true;
            break;
        }
    }
done:
    *text = rest;
    return status;
}

bool bt_json_is_blank(batten_bytes text) {
    while (text.size > 0) {
        if (is_space(text.data[0])) {
            skip(&text, 1);
        } else if (!skip_comment(&text)) {
            return false;
        }
    }
    return true;
}

void bt_json_parser_drop(bt_json_parser *parser, size_t size) {
    BT_ASSERT(size <= (parser->depth > 0 ? parser->open[0] : parser->tape.size));
    if (size == 0) return;
    parser->tape.size -= size;
    memmove(parser->tape.data, parser->tape.data + size, parser->tape.size);
    for (int i = 0; i < parser->depth; i++) parser->open[i] -= size;
    if (parser->scanning != BT_BETWEEN_TOKENS) parser->token -= size;
}
