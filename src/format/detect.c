#include "format/detect.h"

#include <errno.h>

#include "base/text.h"
#include "io/file.h"

batten_file_type batten_file_type_of_name(const char *path) {
    static const struct {
        const char *ending;
        batten_file_type type;
    } endings[] = {
        {".parquet", BATTEN_FILE_PARQUET},
        {".pq", BATTEN_FILE_PARQUET},
        {".arrow", BATTEN_FILE_ARROW},
        {".feather", BATTEN_FILE_ARROW},
        {".arrows", BATTEN_FILE_ARROW_STREAM},
        {".jsonl", BATTEN_FILE_JSON},
        {".ndjson", BATTEN_FILE_JSON},
        {".json", BATTEN_FILE_JSON},
        {".npy", BATTEN_FILE_NPY},
        {".npz", BATTEN_FILE_NPZ},
    };
    const char *ending = strrchr(bt_path_name(path), '.');
    for (size_t i = 0; ending && i < BT_COUNT_OF(endings); i++) {
        if (bt_equals_word(bt_text(ending), endings[i].ending)) return endings[i].type;
    }
    return BATTEN_FILE_UNKNOWN;
}

static batten_format format_of(batten_file_type type) {
    return type <= BATTEN_FILE_ARROW_STREAM ? (batten_format)type : BATTEN_FORMAT_AUTO;
}

batten_format bt_format_from_path(const char *path) {
    return format_of(batten_file_type_of_name(path));
}

bool bt_names_another_format(const char *path) {
    batten_file_type type = batten_file_type_of_name(path);
    if (type != BATTEN_FILE_UNKNOWN) return format_of(type) == BATTEN_FORMAT_AUTO;
    static const char *const unread[] = {".csv", ".tsv", ".h5", ".hdf5", ".orc", ".avro"};
    const char *ending = strrchr(bt_path_name(path), '.');
    for (size_t i = 0; ending && i < BT_COUNT_OF(unread); i++) {
        if (bt_equals_word(bt_text(ending), unread[i])) return true;
    }
    return false;
}

typedef struct signature {
    const char *magic, *description;
    batten_file_type type;
    size_t offset;
} signature;

static const char zip_archive[] = "a zip archive, such as a NumPy .npz or a PyTorch checkpoint";
static const signature signatures[] = {
    {"PAR1", NULL, BATTEN_FILE_PARQUET},
    {"ARROW1", NULL, BATTEN_FILE_ARROW},
    {"\x93NUMPY", "a NumPy .npy file", BATTEN_FILE_NPY},
    {"PK\x03\x04", zip_archive, BATTEN_FILE_NPZ},
    {"PK\x05\x06", zip_archive, BATTEN_FILE_NPZ},
    {"FEA1", "a Feather version 1 file, which predates the Arrow format"},
    {"ORC", "an ORC file"},
    {"Obj\x01", "an Avro file"},
    {"VTXF", "a Vortex file"},
    {"\x89HDF", "an HDF5 file"},
    {"\x0E\x03\x13\x01", "an HDF4 file"},
    {"CDF\x01", "a netCDF file"},
    {"CDF\x02", "a netCDF file"},
    {"CDF\x05", "a netCDF file"},
    {"MATLAB ", "a MATLAB file"},
    {"SIMPLE  =", "a FITS file"},
    {"root", "a ROOT file"},
    {"GGUF", "a GGUF file"},
    {"SQLite format 3", "an SQLite database"},
    {"DUCK", "a DuckDB database", .offset = 8},
    {"\xD0\xCF\x11\xE0", "an old Excel or Office file"},
    {"\x80\x02", "a Python pickle"},
    {"\x80\x03", "a Python pickle"},
    {"\x80\x04", "a Python pickle"},
    {"\x80\x05", "a Python pickle"},
    {"\x1F\x8B", "gzip-compressed; decompress it first"},
    {"\x28\xB5\x2F\xFD", "zstd-compressed; decompress it first"},
    {"\x04\x22\x4D\x18", "LZ4-compressed; decompress it first"},
    {"\xFD\x37zXZ", "xz-compressed; decompress it first"},
    {"BZh", "bzip2-compressed; decompress it first"},
    {"7z\xBC\xAF", "a 7-Zip archive"},
    {"ustar", "a tar archive", .offset = 257},
    {"\x89PNG", "a PNG image"},
    {"\xFF\xD8\xFF", "a JPEG image"},
    {"II*", "a TIFF image"},
    {"RIFF", "a WAV or other RIFF file"},
    {"%PDF", "a PDF document"},
    {"{\"", "a safetensors file", .offset = 8},
    {"\xFF\xFE", "UTF-16 text"},
    {"\xFE\xFF", "UTF-16 text"},
};

/* Never NULL: where none matches, it is one of no type and no description. */
static const signature *signature_of(batten_bytes start) {
    static const signature none = {""};
    for (size_t i = 0; i < BT_COUNT_OF(signatures); i++) {
        batten_bytes rest = start;
        if (start.size > 0 && bt_bytes_take(&rest, signatures[i].offset) &&
            bt_bytes_start_with(rest, bt_text(signatures[i].magic)))
            return &signatures[i];
    }
    return &none;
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

/* The first byte that is no space, and no part of a byte-order mark or a wide character; or 0. */
static uint8_t first_mark(batten_bytes start) {
    for (size_t i = 0; i < start.size; i++) {
        if (!strchr(" \t\r\n\x1E\xEF\xBB\xBF\xFE\xFF", start.data[i])) return start.data[i];
    }
    return 0;
}

batten_file_type batten_file_type_of_start(batten_bytes start, const char *path) {
    batten_file_type type = signature_of(start)->type;
    if (type != BATTEN_FILE_UNKNOWN) return type;
    if (starts_a_stream(start)) return BATTEN_FILE_ARROW_STREAM;
    uint8_t mark = first_mark(start);
    if (mark == '{' || mark == '[') return BATTEN_FILE_JSON;
    bool is_text = mark == 0 || !memchr(start.data, 0, start.size);
    bool is_expected = !path || batten_file_type_of_name(path) == BATTEN_FILE_JSON;
    return is_text && is_expected ? BATTEN_FILE_JSON : BATTEN_FILE_UNKNOWN;
}

/* NULL if the bytes are not text. */
static const char *describe_text(batten_bytes start) {
    size_t line_size = start.size;
    for (size_t i = start.size; i-- > 0;) {
        uint8_t byte = start.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') return NULL;
        if (byte == '\n') line_size = i;
    }
    uint8_t mark = first_mark(start);
    if (mark == '{' || mark == '[') return "JSON text";
    if (mark == '<') return "HTML or XML, such as a failed download";
    for (const char *separator = ",;\t|"; *separator; separator++) {
        if (memchr(start.data, *separator, line_size)) return "CSV text";
    }
    return "plain text";
}

/* What is left of one of Batten's own formats, which is no sound file of another. Or NULL. */
static const char *describe_remains(batten_bytes start) {
    if (start.size == 0) return "empty";
    if (bt_bytes_start_with(bt_text("PAR1"), start) ||
        bt_bytes_start_with(bt_text("ARROW1"), start) ||
        bt_bytes_start_with(bt_text("\xFF\xFF\xFF"), start))
        return "cut short";
    if (bt_bytes_start_with(start, bt_text("version https://git-lfs")))
        return "a Git LFS pointer; `git lfs pull` fetches the real file";
    return NULL;
}

batten_status bt_format_detect(batten_bytes start, batten_format *out, batten_error *err) {
    *out = format_of(batten_file_type_of_start(start, ""));
    if (*out != BATTEN_FORMAT_AUTO) return BATTEN_OK;
    /* A table's first column may well be called PARENT or ORCID, so text is ruled out first. */
    const char *other = describe_text(start), *remains = describe_remains(start);
    if (!other && bt_bytes_start_with(start, bt_text("PARE"))) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the Parquet file is encrypted, which Batten does not read");
    }
    if (!other) other = signature_of(start)->description;
    if (!remains && !other)
        return bt_corrupt(err, "not a Parquet or Arrow file: it lacks their magic bytes at byte 0");
    bt_error_set(err, BATTEN_CORRUPT, "not a Parquet or Arrow file: it seems to be %s",
                 remains ? remains : other);
    if (err && !remains) err->system_errno = ENOTSUP;
    return BATTEN_CORRUPT;
}

bool bt_format_is_claimed(batten_bytes start) {
    batten_format format;
    return bt_format_detect(start, &format, NULL) != BATTEN_CORRUPT ||
           (start.size > 0 && describe_remains(start));
}

bool batten_error_is_other_format(const batten_error *err) {
    return err->status == BATTEN_CORRUPT && err->system_errno == ENOTSUP;
}
