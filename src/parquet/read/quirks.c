#include "parquet/read/quirks.h"

#include "base/bytes.h"

static int take_number(batten_bytes *text) {
    int number = 0;
    while (text->size > 0 && text->data[0] >= '0' && text->data[0] <= '9') {
        int digit = *bt_bytes_take(text, 1) - '0';
        number = BT_MIN(10 * number + digit, 999);
    }
    if (bt_bytes_start_with(*text, bt_text("."))) bt_bytes_take(text, 1);
    return number;
}

/* Whether the text is "<writer> version <major>.<minor>..." with an earlier version than given.
 * A writer that states none is taken to be old. */
static bool is_before(batten_bytes text, const char *writer, int major, int minor) {
    if (!bt_bytes_start_with(text, bt_text(writer))) return false;
    bt_bytes_take(&text, strlen(writer));
    if (text.size > 0 && text.data[0] != ' ') return false;
    batten_bytes word = bt_text(" version ");
    if (!bt_bytes_start_with(text, word)) return true;
    bt_bytes_take(&text, word.size);
    int its_major = take_number(&text);
    return its_major < major || (its_major == major && take_number(&text) < minor);
}

bt_pq_quirks bt_pq_quirks_of(batten_bytes created_by) {
    /* From Arrow 4 on, the C++ writer calls itself parquet-cpp-arrow and has Arrow's version. */
    bool is_early_cpp = is_before(created_by, "parquet-cpp", 2, 0);
    return (bt_pq_quirks){
        .compresses_every_page = is_early_cpp,
        .orders_only_signed_integers = is_before(created_by, "parquet-mr", 1, 10) ||
                                       is_before(created_by, "parquet-cpp", 1, 5),
        .garbles_byte_bounds = is_before(created_by, "parquet-mr", 1, 8),
        .misorders_fixed_decimals =
            is_early_cpp || is_before(created_by, "parquet-cpp-arrow", 4, 0),
        .miscounts_nulls = is_early_cpp || is_before(created_by, "parquet-cpp-arrow", 7, 0),
    };
}
