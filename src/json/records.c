#include "json/records.h"

#include "base/text.h"
#include "batten/json.h"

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
        records->open = (bt_json_record){records->parser.tape.size, current_line(records)};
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

static void drop_taken(bt_json_records *records) {
    if (records->taken == 0) return;
    size_t kept = bt_json_records_waiting(records);
    size_t start = kept > 0                    ? bt_json_records_at(records, 0)->start
                   : records->parser.depth > 0 ? records->open.start
                                               : records->parser.tape.size;
    bt_json_record *whole = BT_VEC_ITEMS(&records->whole, bt_json_record);
    for (size_t i = 0; i < kept; i++) {
        whole[i] = whole[records->taken + i];
        whole[i].start -= start;
    }
    records->whole.size = kept * sizeof *whole;
    records->taken = 0;
    if (records->parser.depth > 0) records->open.start -= start;
    bt_json_parser_drop(&records->parser, start);
}

static batten_status parse_chunk(bt_json_records *records, batten_bytes text, bool is_last) {
    batten_error *fault = &records->fault;
    BT_TRY(bt_transcode(&records->transcoder, &text, is_last, fault));
    while (text.size > 0)
        BT_TRY((records->parser.depth > 0 ? parse_record : step_between)(records, &text));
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
    bt_vec_free(&records->whole);
}
