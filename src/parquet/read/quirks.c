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

/* Whether the text is the writer's name, alone or before a space. */
static bool is_from(batten_bytes text, const char *writer) {
    size_t size = strlen(writer);
    return bt_bytes_start_with(text, bt_text(writer)) &&
           (text.size == size || text.data[size] == ' ');
}

/* Whether the text is "<writer> version <major>.<minor>..." with an earlier version than given.
 * A writer that states none is taken to be old. */
static bool is_before(batten_bytes text, const char *writer, int major, int minor) {
    if (!is_from(text, writer)) return false;
    bt_bytes_take(&text, strlen(writer));
    batten_bytes word = bt_text(" version ");
    if (!bt_bytes_start_with(text, word)) return true;
    bt_bytes_take(&text, word.size);
    int its_major = take_number(&text);
    return its_major < major || (its_major == major && take_number(&text) < minor);
}

/* Bounds on byte arrays are easy to get wrong: writers have compared bytes as signed, compared
 * lengths first, cut a maximum without rounding it up, and reused a bound's buffer. Nothing in a
 * file shows such a fault, so these are the only writers whose byte bounds are believed. */
static bool has_sound_byte_bounds(batten_bytes created_by) {
    static const struct {
        const char *name;
        int major, minor; /* The first sound version. */
    } writers[] = {{"batten"},           {"parquet-cpp-arrow"},
                   {"parquet-cpp"},      {"parquet-mr", 1, 8},
                   {"parquet-rs", 5, 2}, {"DuckDB"},
                   {"Polars"},           {"impala"}};
    for (size_t i = 0; i < BT_COUNT_OF(writers); i++) {
        if (!is_from(created_by, writers[i].name)) continue;
        return writers[i].major == 0 ||
               !is_before(created_by, writers[i].name, writers[i].major, writers[i].minor);
    }
    return false;
}

bt_pq_quirks bt_pq_quirks_of(batten_bytes created_by) {
    /* From Arrow 4 on, the C++ writer calls itself parquet-cpp-arrow and has Arrow's version. */
    bool is_early_cpp = is_before(created_by, "parquet-cpp", 2, 0);
    return (bt_pq_quirks){
        .compresses_every_page = is_early_cpp,
        .orders_only_signed_integers = is_before(created_by, "parquet-mr", 1, 10) ||
                                       is_before(created_by, "parquet-cpp", 1, 5),
        .has_sound_byte_bounds = has_sound_byte_bounds(created_by),
        .misorders_fixed_decimals = is_early_cpp ||
                                    is_before(created_by, "parquet-cpp-arrow", 4, 0) ||
                                    is_from(created_by, "Polars"),
        .miscounts_nulls = is_early_cpp || is_before(created_by, "parquet-cpp-arrow", 7, 0),
    };
}
