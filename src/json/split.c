#include "json/split.h"

#include "base/text.h"

static int64_t current_line(const bt_json_splitter *splitter) {
    return splitter->lines_ended + 1;
}

static void fail_at(bt_json_splitter *splitter, int64_t line, batten_status status,
                    const char *cause) {
    bt_error_set(&splitter->fault, status, "line %lld: %s", (long long)line, cause);
}

static void fail_unfinished(bt_json_splitter *splitter) {
    fail_at(splitter, splitter->open.first_line, BATTEN_CORRUPT,
            "the record is cut short, or lacks a closing bracket");
}

/* A line ends with LF, CRLF or CR. */
static void count_line(bt_json_splitter *splitter, uint8_t byte) {
    splitter->lines_ended += byte == '\r' || (byte == '\n' && !splitter->after_return);
    splitter->after_return = byte == '\r';
}

static void scan_string(bt_json_splitter *splitter) {
    const uint8_t *text = splitter->text.data;
    size_t at = splitter->scanned, end = splitter->text.size;
    for (; at < end && splitter->in_string; at++) {
        if (text[at] == '\n' || text[at] == '\r') {
            fail_at(splitter, current_line(splitter), BATTEN_CORRUPT,
                    "the line ends inside a string; a line break in text is written \\n");
            break;
        }
        splitter->in_string = splitter->in_escape || text[at] != '"';
        splitter->in_escape = !splitter->in_escape && text[at] == '\\';
    }
    splitter->scanned = at;
}

/* A record may span lines, so a cut one shows only when the next begins where no value can. Seeing
 * that here keeps it from swallowing the rest of the input. */
static void open_bracket(bt_json_splitter *splitter, uint8_t bracket) {
    bool in_list = splitter->brackets[splitter->depth - 1] == '[';
    bool may_be_value = in_list ? splitter->previous == '[' || splitter->previous == ','
                                : splitter->previous == ':';
    if (!may_be_value && current_line(splitter) > splitter->open.first_line) {
        fail_unfinished(splitter);
    } else if (splitter->depth == BATTEN_MAX_DEPTH - 1) {
        bt_error_set(&splitter->fault, BATTEN_LIMIT, "line %lld: the record nests over %d deep",
                     (long long)current_line(splitter), splitter->depth);
    } else {
        splitter->brackets[splitter->depth++] = bracket;
    }
}

static void close_bracket(bt_json_splitter *splitter, uint8_t bracket) {
    /* After the wrong bracket the record ends too, for the parser to refuse. */
    bool matches = splitter->brackets[splitter->depth - 1] == (bracket == ']' ? '[' : '{');
    splitter->depth = matches ? splitter->depth - 1 : 0;
    if (splitter->depth > 0) return;
    splitter->open.size = splitter->scanned - splitter->open.start;
    splitter->open.last_line = current_line(splitter);
    bt_vec_append(&splitter->spans, &splitter->open, sizeof splitter->open);
}

static void scan_record(bt_json_splitter *splitter) {
    while (splitter->scanned < splitter->text.size && splitter->depth > 0 &&
           splitter->fault.status == BATTEN_OK) {
        if (splitter->in_string) {
            scan_string(splitter);
            continue;
        }
        uint8_t byte = splitter->text.data[splitter->scanned++];
        count_line(splitter, byte);
        if (byte <= ' ') continue;
        if (byte == '"') splitter->in_string = true;
        if (byte == '{' || byte == '[') open_bracket(splitter, byte);
        if (byte == '}' || byte == ']') close_bracket(splitter, byte);
        splitter->previous = byte;
    }
    if (splitter->scanned - splitter->open.start > BATTEN_JSON_MAX_RECORD_BYTES) {
        if (splitter->depth == 0 && !splitter->spans.failed)
            splitter->spans.size -= sizeof(bt_json_span);
        fail_at(splitter, splitter->open.first_line, BATTEN_LIMIT, "the record is over 1 GiB long");
    }
}

static bool is_filler(uint8_t byte) {
    /* The last two are RFC 7464's record separator, and the end-of-file mark of DOS. */
    return byte != '\0' && strchr(" \t\r\n,\x1E\x1A", byte) != NULL;
}

static void fail_between(bt_json_splitter *splitter, batten_bytes rest) {
    uint8_t byte = rest.data[0];
    const char *what = byte == '/' || byte == '#' ? "a comment, which JSON does not have: "
                       : byte == '`'              ? "a Markdown fence: "
                                                  : "";
    if (byte == '\0') rest = bt_text("\\0");
    bt_error_set(&splitter->fault, BATTEN_CORRUPT,
                 "line %lld: expected a record in braces, but found %s`%.*s`",
                 (long long)current_line(splitter), what, bt_excerpt_size(rest),
                 (const char *)rest.data);
}

/* Takes one step outside all records. False if that needs more text. */
static bool scan_between(bt_json_splitter *splitter, bool is_last) {
    batten_bytes rest = {splitter->text.data + splitter->scanned,
                         splitter->text.size - splitter->scanned};
    batten_bytes mark = bt_text("\xEF\xBB\xBF"); /* Files that were joined have several. */
    uint8_t byte = rest.data[0];
    count_line(splitter, byte);
    if (bt_bytes_start_with(rest, mark)) {
        splitter->scanned += mark.size - 1;
    } else if (!is_last && bt_bytes_start_with(mark, rest)) {
        return false;
    } else if (byte == '{') {
        splitter->open = (bt_json_span){splitter->scanned, 0, current_line(splitter), 0};
        splitter->brackets[splitter->depth++] = splitter->previous = byte;
    } else if (byte == (splitter->array_line > 0 ? ']' : '[')) {
        splitter->array_line = byte == '[' ? current_line(splitter) : 0;
    } else if (!is_filler(byte)) {
        fail_between(splitter, rest);
    }
    splitter->scanned++;
    return true;
}

static void drop_taken(bt_json_splitter *splitter) {
    bt_json_span *spans = BT_VEC_ITEMS(&splitter->spans, bt_json_span);
    size_t kept = BT_VEC_COUNT(&splitter->spans, bt_json_span) - splitter->taken;
    size_t start = kept > 0              ? spans[splitter->taken].start
                   : splitter->depth > 0 ? splitter->open.start
                                         : splitter->scanned;
    if (start == 0) return;
    for (size_t i = 0; i < kept; i++) {
        spans[i] = spans[splitter->taken + i];
        spans[i].start -= start;
    }
    splitter->spans.size = kept * sizeof *spans;
    splitter->taken = 0;
    splitter->text.size -= start;
    memmove(splitter->text.data, splitter->text.data + start, splitter->text.size);
    splitter->scanned -= start;
    if (splitter->depth > 0) splitter->open.start -= start;
}

batten_status bt_json_split(bt_json_splitter *splitter, batten_bytes bytes, bool is_last,
                            batten_error *err) {
    if (splitter->fault.status != BATTEN_OK) return BATTEN_OK;
    drop_taken(splitter);
    bt_json_decode(&splitter->decoder, bytes, is_last, &splitter->text);
    while (splitter->scanned < splitter->text.size && splitter->fault.status == BATTEN_OK &&
           !splitter->text.failed && !splitter->spans.failed) {
        if (splitter->depth > 0) {
            scan_record(splitter);
        } else if (!scan_between(splitter, is_last)) {
            break;
        }
    }
    if (splitter->text.failed || splitter->spans.failed) {
        (void)bt_no_memory(&splitter->fault);
        return bt_no_memory(err);
    }
    if (!is_last || splitter->fault.status != BATTEN_OK) return BATTEN_OK;
    if (splitter->depth > 0) {
        fail_unfinished(splitter);
    } else if (splitter->array_line > 0) {
        fail_at(splitter, splitter->array_line, BATTEN_CORRUPT,
                "the array that opens here is never closed");
    }
    return BATTEN_OK;
}

void bt_json_splitter_end(bt_json_splitter *splitter) {
    bt_vec_free(&splitter->text);
    bt_vec_free(&splitter->spans);
}
