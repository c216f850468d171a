/* The JSON parser, which serves JSON Lines, manifests and other libraries' metadata alike.
 *
 * It looks at each byte once, and appends values to a tape (see json_value.h). It converts no
 * number, since only the reader knows whether "0.10" is meant as a float or as a decimal.
 *
 * Text may arrive in chunks that end anywhere. The parser is therefore a state machine, with no
 * recursion: `expect` says what the grammar allows next, and `open` lists the containers that await
 * their closing bracket. A token is copied to the tape as it is scanned, and judged at its end.
 *
 * 1. No pointer into a chunk outlives the call, so the caller may reuse its buffer.
 * 2. The bytes on the tape before the outermost value in progress never change.
 * 3. All state is in the struct. There is no lock and no use of the locale, so each thread can have
 *    its own parser, and a forked child can go on parsing.
 *
 * Beyond RFC 8259, it takes what numerical programs print: NaN, Infinity and inf in any case, a
 * point with no digit after it, and tabs and most other control characters within strings. */
#ifndef BT_CODEC_JSON_PARSER_H
#define BT_CODEC_JSON_PARSER_H

#include "base/vec.h"
#include "codec/json_value.h"

/* The value inside that many containers is at the deepest level that a schema may have. */
enum { BT_JSON_MAX_DEPTH = 127 };

typedef enum bt_json_expect {
    BT_EXPECT_VALUE,
    BT_EXPECT_FIRST_ITEM, /* Or the array's end. */
    BT_EXPECT_NEXT_ITEM,  /* After a comma. */
    BT_EXPECT_FIRST_KEY,  /* Or the object's end. */
    BT_EXPECT_NEXT_KEY,   /* After a comma. */
    BT_EXPECT_COLON,
    BT_EXPECT_COMMA /* Or the container's end. */
} bt_json_expect;

/* Starts as {0}. Ends with bt_vec_free() of its tape. */
typedef struct bt_json_parser {
    /* Also takes what people write by hand: single quotes, comments that end within their chunk,
     * a comma before a closing bracket, leading zeros, `True`, and text that is not Unicode. */
    bool is_lenient;
    bt_vec tape;
    int64_t lines_ended;
    bool after_return; /* The last byte was a CR, so an LF does not end another line. */

    bt_json_expect expect;
    int depth;
    size_t open[BT_JSON_MAX_DEPTH]; /* Where on the tape each unclosed container starts. */

    enum { BT_BETWEEN_TOKENS, BT_IN_STRING, BT_IN_ESCAPE, BT_IN_WORD } scanning;
    size_t token;  /* Where on the tape the token in progress starts. */
    uint8_t quote; /* The byte that ends the string in progress. */
    bool has_escape, has_high_byte;
} bt_json_parser;

/* Moves along `text` until an outermost value ends, which sets `*is_complete`, or the text does.
 * A number or a literal ends only at the byte after it. After a failure `text` starts near the
 * fault, and the parser cannot go on. */
batten_status bt_json_parser_feed(bt_json_parser *parser, batten_bytes *text, bool *is_complete,
                                  batten_error *err);

/* Counts a byte that is outside all tokens towards `lines_ended`. Lines end in LF, CRLF or CR. */
static inline void bt_json_parser_count_line(bt_json_parser *parser, uint8_t byte) {
    parser->lines_ended += byte == '\r' || (byte == '\n' && !parser->after_return);
    parser->after_return = byte == '\r';
}

/* Whether text that follows a value holds only spaces and comments. */
bool bt_json_is_blank(batten_bytes text);

/* Removes the first `size` bytes of the tape, which are whole outermost values. */
void bt_json_parser_drop(bt_json_parser *parser, size_t size);

#endif
