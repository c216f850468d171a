/* Telling a file's format from its name or its first bytes. */
#include <strings.h>

#include "format/format.h"

batten_format bt_format_from_path(const char *path) {
    static const struct {
        const char *ending;
        batten_format format;
    } endings[] = {
        {".parquet", BATTEN_FORMAT_PARQUET},     {".pq", BATTEN_FORMAT_PARQUET},
        {".arrow", BATTEN_FORMAT_ARROW},         {".feather", BATTEN_FORMAT_ARROW},
        {".arrows", BATTEN_FORMAT_ARROW_STREAM},
    };
    const char *ending = strrchr(bt_path_name(path), '.');
    for (size_t i = 0; ending && i < BT_COUNT_OF(endings); i++) {
        if (strcasecmp(ending, endings[i].ending) == 0) return endings[i].format;
    }
    return BATTEN_FORMAT_AUTO;
}

/* A stream starts with a message's length, since Arrow 0.15 behind four 0xFF bytes. Without those,
 * look for a FlatBuffer: a near root table whose vtable lies close by. */
static bool starts_a_stream(batten_bytes start) {
    if (start.size >= 4 && bt_load_u32(start.data) == UINT32_MAX) return true;
    if (start.size < 16) return false;
    uint32_t length = bt_load_u32(start.data), root = bt_load_u32(start.data + 4);
    if (length > INT32_MAX || length % 4 != 0 || root < 4 || root % 4 != 0 || root >= length ||
        !bt_fits(root, 8, start.size)) {
        return false;
    }
    int32_t to_vtable = bt_load_i32(start.data + 4 + root);
    return to_vtable != 0 && to_vtable > -256 && to_vtable <= (int32_t)root;
}

static const char *guess_text(batten_bytes start) {
    if (bt_bytes_start_with(start, bt_text("\xEF\xBB\xBF"))) bt_bytes_take(&start, 3);
    size_t first = 0, line_size = start.size;
    for (size_t i = start.size; i-- > 0;) {
        uint8_t byte = start.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') return NULL;
        if (byte > ' ') first = i;
        if (byte == '\n') line_size = i;
    }
    if (start.size > 0 && (start.data[first] == '{' || start.data[first] == '['))
        return "JSON text";
    if (start.size > 0 && start.data[first] == '<') return "HTML or XML, such as a failed download";
    for (const char *separator = ",;\t|"; *separator; separator++) {
        if (memchr(start.data, *separator, line_size)) return "CSV text";
    }
    return "plain text";
}

static const char *guess(batten_bytes start) {
    static const char *const signatures[][2] = {
        {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the real file"},
        {"\x89HDF", "an HDF5 file"},
        {"\x93NUMPY", "a NumPy .npy file"},
        {"PK\x03\x04", "a zip archive, such as a NumPy .npz or a PyTorch checkpoint"},
        {"\x1F\x8B", "gzip-compressed; decompress it first"},
        {"\x28\xB5\x2F\xFD", "zstd-compressed; decompress it first"},
        {"SQLite format 3", "an SQLite database"},
        {"ORC\x0A", "an ORC file"},
        {"Obj\x01", "an Avro file"},
        {"FEA1", "a Feather version 1 file, which predates the Arrow format"},
        {"CDF\x01", "a netCDF file"},
        {"\x80\x04\x95", "a Python pickle"},
        {"\x80\x05\x95", "a Python pickle"},
        {"\xFF\xFE", "UTF-16 text"},
        {"\xFE\xFF", "UTF-16 text"},
    };
    if (start.size == 0) return "empty";
    for (size_t i = 0; i < BT_COUNT_OF(signatures); i++) {
        if (bt_bytes_start_with(start, bt_text(signatures[i][0]))) return signatures[i][1];
    }
    return guess_text(start);
}

batten_status bt_format_detect(batten_bytes start, batten_format *out, batten_error *err) {
    for (int format = BATTEN_FORMAT_PARQUET; format <= BATTEN_FORMAT_ARROW; format++) {
        *out = (batten_format)format;
        if (bt_bytes_start_with(start, bt_framing_of(*out)->magic)) return BATTEN_OK;
    }
    *out = starts_a_stream(start) ? BATTEN_FORMAT_ARROW_STREAM : BATTEN_FORMAT_AUTO;
    if (*out != BATTEN_FORMAT_AUTO) return BATTEN_OK;
    if (bt_bytes_start_with(start, bt_text("PARE"))) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the Parquet file is encrypted, which Batten does not read");
    }
    const char *seems = guess(start);
    return bt_corrupt(err, "not a Parquet or Arrow file: it %s%s", seems ? "seems to be " : "",
                      seems ? seems : "lacks their magic bytes at byte 0");
}
