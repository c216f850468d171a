/* Taking a fuzzer's input apart. */
#include "commit/folder/line.h"
#include "support/exercise.h"

batten_bytes take_until(batten_bytes *rest, char separator) {
    const uint8_t *end = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    batten_bytes taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    bt_bytes_take(rest, taken.size + (end != NULL));
    return taken;
}

char *copy_text(batten_bytes bytes) {
    char *text = bt_alloc_zeroed(bytes.size + 1, 1);
    REQUIRE(text);
    bt_copy(text, bytes.data, bytes.size);
    return text;
}

void seal_lines(batten_bytes text, bt_vec *out) {
    for (size_t start = 0; text.size > 0; start = out->size) {
        const uint8_t *end = text.data + text.size;
        batten_bytes line = take_until(&text, '\n');
        bool is_whole = line.data + line.size < end;
        bool gets_seal = is_whole && line.size > 0 && line.data[line.size - 1] == '}';
        bt_vec_append(out, line.data, line.size - gets_seal);
        if (gets_seal) {
            REQUIRE(!bt_line_seal(out, start, NULL));
        } else if (is_whole) {
            bt_vec_append_byte(out, '\n');
        }
    }
}
