#include "json/records.h"

#include "base/parallel.h"
#include "base/text.h"
#include "batten/json.h"

#define PIECE_SIZE (256 * BT_KIB)
/* A tape that a large record has grown is not used again. */
#define LARGEST_SPARE_TAPE (16 * PIECE_SIZE)
/* A piece's `array_line`, if the array began before it. */
#define EARLIER_LINE INT64_MAX

static int64_t current_line(const bt_json_records *records) {
    return records->parser.lines_ended + 1;
}

/* Puts the line before the cause that `fault` holds. */
static batten_status at_line(bt_json_records *records, int64_t line, batten_status status) {
    if (status != BATTEN_OK) bt_error_prefix(&records->fault, "line %lld", (long long)line);
    return status;
}

static batten_status fail_unfinished(bt_json_records *records) {
    return at_line(
        records, records->open.first_line,
        bt_corrupt(&records->fault, "the record is cut short, or lacks a closing bracket"));
}

static batten_status parse_record(bt_json_records *records, batten_bytes *text) {
    bt_json_parser *parser = &records->parser;
    size_t allowed = BATTEN_JSON_MAX_RECORD_BYTES - records->open_size;
    if (allowed == 0) {
        return at_line(records, records->open.first_line,
                       bt_fail(&records->fault, BATTEN_LIMIT, "the record is over 1 GiB long"));
    }
    batten_bytes rest = {text->data, BT_MIN(text->size, allowed)};
    bool is_complete;
    batten_status status = bt_json_parser_feed(parser, &rest, &is_complete, &records->fault);
    /* A record may span lines, so a cut one shows only when the next begins where no value can. */
    if (status == BATTEN_CORRUPT && parser->scanning == BT_BETWEEN_TOKENS &&
        (rest.data[0] == '{' || rest.data[0] == '[') &&
        current_line(records) > records->open.first_line)
        return fail_unfinished(records);
    BT_TRY(at_line(records, current_line(records), status));

    size_t used = (size_t)(rest.data - text->data);
    records->open_size += used;
    bt_bytes_take(text, used);
    if (!is_complete) return BATTEN_OK;
    records->open.size = parser->tape.size - records->open.start;
    records->open.last_line = current_line(records);
    bt_vec_append(&records->whole, &records->open, sizeof records->open);
    return bt_vec_check(&records->whole, &records->fault);
}

static bool is_filler(uint8_t byte) {
    /* The last two are RFC 7464's record separator, and the end-of-file mark of DOS. */
    return byte != '\0' && strchr("\n\r \t,\x1E\x1A", byte) != NULL;
}

static batten_status fail_between(bt_json_records *records, batten_bytes found) {
    uint8_t byte = found.data[0];
    const char *what = byte == '/' || byte == '#' ? "a comment, which JSON does not have: "
                       : byte == '`'              ? "a Markdown fence: "
                                                  : "";
    if (byte == '\0') found = bt_text("\\0");
    return at_line(records, current_line(records),
                   bt_corrupt(&records->fault, "expected a record in braces, but found %s`%.*s`",
                              what, bt_excerpt_size(found), (const char *)found.data));
}

static const uint8_t byte_order_mark[] = "\xEF\xBB\xBF";

static batten_status fail_in_mark(bt_json_records *records) {
    return fail_between(records, (batten_bytes){byte_order_mark, records->mark_size});
}

/* Takes one byte outside all records, or begins one. Files that were joined have several marks. */
static batten_status step_between(bt_json_records *records, batten_bytes *text) {
    uint8_t byte = text->data[0];
    if (byte == byte_order_mark[records->mark_size]) {
        records->mark_size = (records->mark_size + 1) % (sizeof byte_order_mark - 1);
    } else if (records->mark_size > 0) {
        return fail_in_mark(records);
    } else if (byte == '{') {
        records->open = (bt_json_record){.start = records->parser.tape.size,
                                         .first_line = current_line(records)};
        records->open_size = 0;
        return parse_record(records, text);
    } else if (byte == (records->array_line > 0 ? ']' : '[')) {
        records->array_line = byte == '[' ? current_line(records) : 0;
    } else if (!is_filler(byte)) {
        return fail_between(records, *text);
    }
    bt_json_parser_count_line(&records->parser, byte);
    bt_bytes_take(text, 1);
    return BATTEN_OK;
}

static batten_status parse_in_order(bt_json_records *records, batten_bytes text) {
    while (text.size > 0)
        BT_TRY((records->parser.depth > 0 ? parse_record : step_between)(records, &text));
    return BATTEN_OK;
}

/* ---- Tapes ---- */

/* Takes `tape` over. */
static void keep_spare(bt_json_records *records, bt_vec tape) {
    tape.size = 0;
    if (tape.data && !tape.failed && tape.capacity <= LARGEST_SPARE_TAPE &&
        bt_vec_reserve(&records->spare, sizeof tape)) {
        bt_vec_append(&records->spare, &tape, sizeof tape);
    } else {
        bt_vec_free(&tape);
    }
}

static bt_vec take_spare(bt_json_records *records) {
    if (records->spare.size == 0) return (bt_vec){0};
    records->spare.size -= sizeof(bt_vec);
    return BT_VEC_ITEMS(&records->spare, bt_vec)[BT_VEC_COUNT(&records->spare, bt_vec)];
}

static void free_tapes(bt_vec *tapes) {
    for (size_t i = 0; i < BT_VEC_COUNT(tapes, bt_vec); i++)
        bt_vec_free(&BT_VEC_ITEMS(tapes, bt_vec)[i]);
    bt_vec_free(tapes);
}

static void drop_taken(bt_json_records *records) {
    if (records->taken == 0) return;
    size_t kept = bt_json_records_waiting(records);
    bt_json_record *whole = BT_VEC_ITEMS(&records->whole, bt_json_record);
    memmove(whole, whole + records->taken, kept * sizeof *whole);
    records->whole.size = kept * sizeof *whole;
    records->taken = 0;
    if (kept > 0 && whole->tape) return;

    for (size_t i = 0; i < BT_VEC_COUNT(&records->sealed, bt_vec); i++)
        keep_spare(records, BT_VEC_ITEMS(&records->sealed, bt_vec)[i]);
    records->sealed.size = 0;
    size_t start = kept > 0                    ? whole->start
                   : records->parser.depth > 0 ? records->open.start
                                               : records->parser.tape.size;
    for (size_t i = 0; i < kept; i++) whole[i].start -= start;
    if (records->parser.depth > 0) records->open.start -= start;
    bt_json_parser_drop(&records->parser, start);
}

/* ---- Pieces ---- */

typedef struct piece {
    batten_bytes text;
    bool is_in_array, is_parsed;
    bt_json_records guess; /* Its lines count from the piece's start. */
} piece;

typedef struct cut_chunk {
    bt_json_records *records;
    bt_vec pieces;
} cut_chunk;

static size_t size_of_piece(batten_bytes text) {
    for (size_t at = PIECE_SIZE; at + 1 < text.size; at++) {
        const uint8_t *found = memchr(text.data + at, '\n', text.size - 1 - at);
        if (!found) break;
        at = (size_t)(found - text.data);
        if (found[1] == '{') return at + 1;
    }
    return text.size;
}

/* The first piece needs no guess. Faults stay where they were found. */
static batten_status parse_piece(void *context, size_t index, batten_error *err) {
    const cut_chunk *chunk = context;
    piece *part = &BT_VEC_ITEMS(&chunk->pieces, piece)[index];
    bt_json_records *records = index == 0 ? chunk->records : &part->guess;
    part->is_parsed = true;
    /* Most tapes are under three times their text. Pages that stay untouched cost nothing. */
    if (!bt_vec_reserve(&records->parser.tape, 3 * PIECE_SIZE) ||
        parse_in_order(records, part->text) == BATTEN_NO_MEMORY) {
        return bt_no_memory(err);
    }
    return BATTEN_OK;
}

static bool guessed_right(const bt_json_records *records, const piece *part) {
    return part->is_parsed && records->parser.depth == 0 && records->mark_size == 0 &&
           part->is_in_array == (records->array_line > 0) &&
           part->guess.array_line == (part->is_in_array ? EARLIER_LINE : 0) &&
           part->guess.fault.status == BATTEN_OK;
}

/* Seals the parser's tape, and goes on with the records, the parser and the tape of `guess`. */
static batten_status adopt(bt_json_records *records, bt_json_records *guess) {
    if (!bt_vec_reserve(&records->sealed, sizeof(bt_vec)) ||
        !bt_vec_reserve(&records->whole, guess->whole.size)) {
        return bt_no_memory(&records->fault);
    }
    bt_json_record *whole = BT_VEC_ITEMS(&records->whole, bt_json_record);
    size_t count = BT_VEC_COUNT(&records->whole, bt_json_record);
    for (size_t i = count; i > 0 && !whole[i - 1].tape; i--)
        whole[i - 1].tape = records->parser.tape.data;
    bt_vec_append(&records->sealed, &records->parser.tape, sizeof(bt_vec));

    int64_t lines = records->parser.lines_ended;
    bt_vec_append(&records->whole, guess->whole.data, guess->whole.size);
    for (size_t i = count; i < BT_VEC_COUNT(&records->whole, bt_json_record); i++) {
        whole[i].first_line += lines;
        whole[i].last_line += lines;
    }
    records->parser = guess->parser;
    records->parser.lines_ended += lines;
    records->open = guess->open;
    records->open.first_line += lines;
    records->open_size = guess->open_size;
    records->mark_size = guess->mark_size;
    guess->parser.tape = (bt_vec){0};
    return BATTEN_OK;
}

static batten_status parse_pieces(cut_chunk *chunk) {
    bt_json_records *records = chunk->records;
    piece *pieces = BT_VEC_ITEMS(&chunk->pieces, piece);
    size_t count = BT_VEC_COUNT(&chunk->pieces, piece);
    /* A chunk is never left half parsed, so the pieces that an interrupt skips are parsed here. */
    if (bt_parallel_for(0, count, parse_piece, chunk, NULL) == BATTEN_NO_MEMORY ||
        (!pieces->is_parsed && parse_piece(chunk, 0, NULL) != BATTEN_OK)) {
        return bt_no_memory(&records->fault);
    }
    BT_TRY(records->fault.status);
    for (piece *part = pieces + 1; part < pieces + count; part++) {
        BT_TRY(guessed_right(records, part) ? adopt(records, &part->guess)
                                            : parse_in_order(records, part->text));
    }
    return BATTEN_OK;
}

static batten_status parse_on_every_core(bt_json_records *records, batten_bytes text) {
    cut_chunk chunk = {records};
    while (text.size > 0 && bt_vec_reserve(&chunk.pieces, sizeof(piece))) {
        size_t size = size_of_piece(text);
        piece part = {{bt_bytes_take(&text, size), size}, records->array_line > 0};
        part.guess.array_line = part.is_in_array ? EARLIER_LINE : 0;
        if (chunk.pieces.size > 0) part.guess.parser.tape = take_spare(records);
        bt_vec_append(&chunk.pieces, &part, sizeof part);
    }
    batten_status status = bt_vec_check(&chunk.pieces, &records->fault);
    if (status == BATTEN_OK) status = parse_pieces(&chunk);
    for (size_t i = 0; i < BT_VEC_COUNT(&chunk.pieces, piece); i++) {
        bt_json_records *guess = &BT_VEC_ITEMS(&chunk.pieces, piece)[i].guess;
        keep_spare(records, guess->parser.tape);
        bt_vec_free(&guess->whole);
    }
    bt_vec_free(&chunk.pieces);
    return status;
}

/* ---- Chunks ---- */

static batten_status parse_chunk(bt_json_records *records, batten_bytes text, bool is_last) {
    batten_error *fault = &records->fault;
    BT_TRY(bt_transcode(&records->transcoder, &text, is_last, fault));
    BT_TRY((text.size < 2 * PIECE_SIZE ? parse_in_order : parse_on_every_core)(records, text));
    if (records->transcoder.is_invalid) {
        return at_line(records, current_line(records),
                       bt_corrupt(fault, "the text is not valid Unicode; save it as UTF-8"));
    }
    if (!is_last) return BATTEN_OK;
    if (records->parser.depth > 0) return fail_unfinished(records);
    if (records->mark_size > 0) return fail_in_mark(records);
    if (records->array_line == 0) return BATTEN_OK;
    return at_line(records, records->array_line,
                   bt_corrupt(fault, "the array that opens here is never closed"));
}

batten_status bt_json_records_feed(bt_json_records *records, batten_bytes chunk, bool is_last,
                                   batten_error *err) {
    if (records->fault.status != BATTEN_OK) return BATTEN_OK;
    drop_taken(records);
    return parse_chunk(records, chunk, is_last) == BATTEN_NO_MEMORY ? bt_no_memory(err) : BATTEN_OK;
}

void bt_json_records_free(bt_json_records *records) {
    bt_transcoder_free(&records->transcoder);
    bt_vec_free(&records->parser.tape);
    free_tapes(&records->sealed);
    free_tapes(&records->spare);
    bt_vec_free(&records->whole);
}
