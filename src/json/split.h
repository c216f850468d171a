/* Finds where the records of JSON text begin and end, as the text arrives. It follows only quotes
 * and brackets; the parser judges what lies between them. */
#ifndef BT_JSON_SPLIT_H
#define BT_JSON_SPLIT_H

#include "base/vec.h"
#include "batten/json.h"

typedef struct bt_json_span {
    size_t start, size; /* In the splitter's `text`. */
    int64_t first_line, last_line;
} bt_json_span;

/* Tells the encoding from the first bytes, and turns what follows into UTF-8. */
typedef struct bt_json_decoder {
    size_t unit_size; /* 1, 2 or 4; zero until it is known. */
    bool is_big_endian;
    uint8_t held[4]; /* The first bytes, and later a cut character. */
    size_t held_count;
} bt_json_decoder;

/* Appends to `out`. What is no character becomes a byte that UTF-8 forbids. */
void bt_json_decode(bt_json_decoder *decoder, batten_bytes bytes, bool is_last, bt_vec *out);

/* Starts as {0}. */
typedef struct bt_json_splitter {
    bt_json_decoder decoder;
    bt_vec text;
    bt_vec spans;       /* Of whole records. */
    size_t taken;       /* How many of those the reader is done with. */
    batten_error fault; /* Unless its status is BATTEN_OK, what follows the last span. */

    size_t scanned;
    int64_t lines_ended;
    bool after_return;
    int64_t array_line; /* Where a top-level array that is still open began, or 0. */

    bt_json_span open; /* The record being scanned, while `depth` is not 0. */
    int depth;
    uint8_t brackets[BATTEN_MAX_DEPTH];
    uint8_t previous; /* The last byte outside strings that is not a space. */
    bool in_string, in_escape;
} bt_json_splitter;

/* Fails only for lack of memory. It drops the spans that were taken, and moves the others. */
batten_status bt_json_split(bt_json_splitter *splitter, batten_bytes bytes, bool is_last,
                            batten_error *err);
void bt_json_splitter_end(bt_json_splitter *splitter);

#endif
