#include "commit/folder/manifest.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/interrupt.h"
#include "codec/base64.h"
#include "codec/checksum.h"
#include "codec/json_parser.h"
#include "commit/folder/part_list.h"
#include "format/format.h"

/* Batten's lines end in the CRC-32 of what comes before this. */
#define SEAL_FORMAT ", \"crc32\": \"%08" PRIx32 "\"}"
enum { SEAL_SIZE = 22, SEAL_KEY_SIZE = 12, FORMAT_VERSION = 1 };
#define MAX_MANIFEST_SIZE ((uint64_t)INT32_MAX)

static void clear(bt_manifest *manifest) {
    bt_free(manifest->parts);
    bt_release(manifest->schema);
    bt_arena_free(&manifest->names);
    *manifest = (bt_manifest){.path = manifest->path, .ends_line = true};
}

static void end_manifest(void *object) {
    clear(object);
    bt_free(((bt_manifest *)object)->path);
}

batten_status bt_manifest_new(const char *path, bt_manifest **out, batten_error *err) {
    *out = bt_shared_new(sizeof **out, end_manifest);
    if (*out) **out = (bt_manifest){.path = bt_strdup(path), .ends_line = true};
    if (*out && (*out)->path) return BATTEN_OK;
    bt_release(*out);
    *out = NULL;
    return bt_in_file(bt_no_memory(err), path, err);
}

static batten_status apply(bt_manifest *manifest, const bt_manifest_change *change,
                           batten_error *err) {
    BT_TRY(bt_parts_change(manifest, change, err));
    if (change->is_replacement) manifest->intact_rows = 0;
    manifest->intact_rows = BT_MIN(manifest->intact_rows, manifest->rows);
    manifest->next_commit = BT_MAX(manifest->next_commit, change->commit + 1);
    if (change->schema) {
        bt_release(manifest->schema);
        manifest->schema = bt_retain(change->schema);
    }
    return BATTEN_OK;
}

/* Leaves `*out` as it is if the key is absent. */
static batten_status get_count(const bt_json *line, const char *key, int64_t *out,
                               batten_error *err) {
    const bt_json *value = bt_json_get(line, key);
    if (!value || (bt_json_int64(value, out) && *out >= 0 && *out < INT64_MAX)) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not a count", key);
}

static batten_status get_text(const bt_json *line, const char *key, const char **out,
                              batten_error *err) {
    const bt_json *value = bt_json_get(line, key);
    *out = bt_json_string(value);
    if (!value || *out) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not plain text", key);
}

static bool stays_in_folder(const char *file) {
    if (*file == '\0' || *file == '/') return false;
    for (const char *name = file; name; name = strchr(name, '/')) {
        name += *name == '/';
        if (strncmp(name, "..", 2) == 0 && (name[2] == '/' || name[2] == '\0')) return false;
    }
    return true;
}

static bool parse_digest(const char *text, uint8_t digest[BT_SHA256_SIZE]) {
    if (strspn(text, "0123456789abcdefABCDEF") != 2 * (size_t)BT_SHA256_SIZE ||
        text[2 * BT_SHA256_SIZE])
        return false;
    for (size_t i = 0; i < 2 * (size_t)BT_SHA256_SIZE; i++) {
        int digit = text[i] <= '9' ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10;
        digest[i / 2] = (uint8_t)(digest[i / 2] << 4 | digit);
    }
    return true;
}

static batten_status parse_part(const bt_json *line, bt_part *part, batten_error *err) {
    *part = (bt_part){.rows = -1, .bytes = -1};
    const char *digest;
    BT_TRY(get_text(line, "file", &part->file, err));
    if (!part->file) return BATTEN_OK;
    BT_TRY(get_count(line, "rows", &part->rows, err));
    BT_TRY(get_count(line, "bytes", &part->bytes, err));
    BT_TRY(get_text(line, "sha256", &digest, err));
    if (!stays_in_folder(part->file))
        return bt_corrupt(err, "'%s' is not within the folder", part->file);
    if (part->rows < 0) return bt_corrupt(err, "it lacks \"rows\"");
    part->has_sha256 = digest != NULL;
    if (!digest || parse_digest(digest, part->sha256)) return BATTEN_OK;
    return bt_corrupt(err, "\"sha256\" is not 64 hexadecimal digits");
}

static batten_status parse_schema(const bt_json *line, batten_schema **out, batten_error *err) {
    const char *text;
    BT_TRY(get_text(line, "schema", &text, err));
    if (!text) return BATTEN_OK;
    bt_vec message = {0};
    bool is_base64 = bt_base64_decode(bt_text(text), &message);
    batten_status status =
        is_base64 ? bt_vec_check(&message, err) : bt_corrupt(err, "\"schema\" is not base64");
    if (status == BATTEN_OK)
        status = bt_arrow_schema_codec.decode(bt_vec_bytes(&message), out, err);
    bt_vec_free(&message);
    return status;
}

/* The keys that only Batten writes. In other people's lines the same names may mean anything. */
static batten_status parse_own_keys(const bt_manifest *manifest, const bt_json *line,
                                    bt_manifest_change *change, batten_schema **schema,
                                    batten_error *err) {
    int64_t version = FORMAT_VERSION, keep = (int64_t)manifest->part_count, drop = 0;
    BT_TRY(get_count(line, "version", &version, err));
    if (version != FORMAT_VERSION) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "a later Batten than %s wrote it", BATTEN_VERSION);
    }
    BT_TRY(get_count(line, "commit", &change->commit, err));
    BT_TRY(get_count(line, "keep", &keep, err));
    BT_TRY(get_count(line, "drop", &drop, err));
    if (change->commit < manifest->next_commit ||
        (drop == 0 && (size_t)keep != manifest->part_count) ||
        !bt_fits((uint64_t)keep, (uint64_t)drop, manifest->part_count)) {
        return bt_corrupt(err, "commit %" PRId64 " does not follow from the lines before it",
                          change->commit);
    }
    change->keep = (size_t)keep;
    change->drop = (size_t)drop;
    change->is_replacement = bt_json_is_true(bt_json_get(line, "replace"));
    return parse_schema(line, schema, err);
}

static bool is_own(const bt_manifest *manifest) {
    return strcmp(bt_path_name(manifest->path), BT_PLAIN_MANIFEST_NAME) != 0;
}

static batten_status apply_line(bt_manifest *manifest, const bt_json *line, batten_error *err) {
    bt_part part;
    BT_TRY(parse_part(line, &part, err));
    bt_manifest_change change = {.commit = manifest->next_commit, .keep = manifest->part_count};
    if (part.file) change.added = &part;
    batten_schema *schema = NULL;
    batten_status status = BATTEN_OK;
    if (is_own(manifest)) status = parse_own_keys(manifest, line, &change, &schema, err);
    if (status == BATTEN_OK && !change.added && change.drop == 0)
        status = bt_corrupt(err, "it lacks \"file\"");
    change.schema = schema;
    if (status == BATTEN_OK) status = apply(manifest, &change, err);
    bt_release(schema);
    return status;
}

static bool ends_in_seal(batten_bytes text) {
    return text.size >= SEAL_SIZE &&
           memcmp(text.data + text.size - SEAL_SIZE, SEAL_FORMAT, SEAL_KEY_SIZE) == 0;
}

static bool has_broken_seal(batten_bytes text) {
    if (!ends_in_seal(text)) return false;
    char seal[SEAL_SIZE + 1];
    size_t sealed = text.size - SEAL_SIZE;
    (void)snprintf(seal, sizeof seal, SEAL_FORMAT, bt_crc32(0, text.data, sealed));
    return memcmp(text.data + sealed, seal, SEAL_SIZE) != 0;
}

/* A sealed last line counts even if a power cut took its line feed, and left zeros or a stale byte
 * there. Those are then a torn line of their own. */
static size_t size_without_debris(batten_bytes last) {
    const uint8_t *zero = memchr(last.data, 0, last.size);
    batten_bytes line = {last.data, zero ? (size_t)(zero - last.data) : last.size - 1};
    bool has_debris = last.data[line.size] != '\n' && ends_in_seal(line) && !has_broken_seal(line);
    return has_debris ? line.size : last.size;
}

typedef enum line_shape {
    LINE_WHOLE, /* One JSON object, or blank. */
    LINE_CUT,   /* It may be the start of one. */
    LINE_MALFORMED
} line_shape;

static batten_status read_line(bt_manifest *manifest, bt_json_parser *parser, batten_bytes text,
                               line_shape *shape, batten_error *err) {
    *shape = LINE_WHOLE;
    if (bt_bytes_start_with(text, bt_text("\xEF\xBB\xBF"))) bt_bytes_take(&text, 3);
    while (text.size > 0 && text.data[text.size - 1] && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    if (text.size == 0) return BATTEN_OK;
    bt_json_parser_drop(parser, parser->tape.size);
    batten_bytes rest = text;
    bool is_complete;
    batten_status status = bt_json_parser_feed(parser, &rest, &is_complete, NULL);
    if (status == BATTEN_NO_MEMORY) return bt_no_memory(err);
    const bt_json *line = BT_VEC_ITEMS(&parser->tape, bt_json);
    if (!is_complete || bt_json_type_of(line) != BT_JSON_OBJECT) {
        /* A power cut may leave stale bytes in Batten's line. In another, they are mistyped. */
        bool stops_early = status == BATTEN_OK && parser->depth > 0;
        *shape = is_own(manifest) || stops_early ? LINE_CUT : LINE_MALFORMED;
        return bt_corrupt(err, "not a JSON object");
    }
    if (!bt_json_is_blank(rest)) {
        *shape = LINE_MALFORMED;
        return bt_corrupt(err, "more follows its JSON object before a line feed");
    }
    if (is_own(manifest) && has_broken_seal(text)) return bt_corrupt(err, "it fails its checksum");
    return apply_line(manifest, line, err);
}

static batten_status read_lines(bt_manifest *manifest, batten_bytes rest, batten_error *err) {
    manifest->is_torn = false;
    if (rest.size == 0) return BATTEN_OK;
    bt_json_parser parser = {.is_lenient = true};
    batten_status status = BATTEN_OK;
    while (rest.data && rest.size > 0) {
        const uint8_t *newline = memchr(rest.data, '\n', rest.size);
        batten_bytes text = {rest.data, newline ? (size_t)(newline - rest.data) + 1 : rest.size};
        if (text.size == rest.size && is_own(manifest)) text.size = size_without_debris(text);
        bt_bytes_take(&rest, text.size);
        line_shape shape;
        status = read_line(manifest, &parser, text, &shape, err);
        /* A crash leaves a line's start, or a line with unwritten sectors, which read as zeros. */
        manifest->is_torn = shape != LINE_WHOLE && rest.size == 0 &&
                            ((shape == LINE_CUT && !newline) || memchr(text.data, 0, text.size));
        if (manifest->is_torn) status = BATTEN_OK;
        if (status != BATTEN_OK) bt_error_prefix(err, "line %" PRId64, manifest->line_count + 1);
        if (status != BATTEN_OK || manifest->is_torn) break;
        manifest->size += text.size;
        manifest->ends_line = text.data[text.size - 1] == '\n';
        manifest->line_count += manifest->ends_line;
        manifest->last_line_size = text.size;
        manifest->last_line_crc = bt_crc32(0, text.data, text.size);
        if (manifest->line_count % 4096 == 0) BT_TRY_OR_DONE(bt_check_interrupt(err));
    }
done:
    bt_parts_close_gaps(manifest);
    bt_vec_free(&parser.tape);
    return status;
}

/* Reads what follows the known lines. `*continues` is false, and nothing is read, if the last of
 * them is gone. */
static batten_status read_news(const bt_manifest *manifest, const bt_file *file, bt_buffer *news,
                               bool *continues, batten_error *err) {
    *news = (bt_buffer){0};
    batten_file_info info;
    BT_TRY(bt_file_info(file, &info, err));
    if (info.size > MAX_MANIFEST_SIZE) return bt_fail(err, BATTEN_LIMIT, "over the limit of 2 GiB");
    *continues = info.size >= manifest->size;
    if (!*continues) return BATTEN_OK;
    size_t known = manifest->last_line_size, start = manifest->size - known, size = 0;
    bt_buffer bytes;
    uint8_t *into = bt_buffer_new(info.size - start, &bytes);
    if (!into) return bt_no_memory(err);
    batten_status status = bt_file_read_some(file, start, into, bytes.size, &size, err);
    *continues = size >= known && bt_crc32(0, into, known) == manifest->last_line_crc;
    if (status == BATTEN_OK && *continues) *news = bt_buffer_slice(&bytes, known, size - known);
    bt_buffer_release(&bytes);
    return status;
}

static batten_status read_on(bt_manifest *manifest, const bt_file *file, batten_error *err) {
    bt_buffer news;
    bool continues;
    BT_TRY(read_news(manifest, file, &news, &continues, err));
    if (!continues) {
        clear(manifest);
        BT_TRY(read_news(manifest, file, &news, &continues, err));
    }
    batten_status status = read_lines(manifest, bt_buffer_bytes(&news), err);
    bt_buffer_release(&news);
    return status;
}

batten_status bt_manifest_advance(bt_manifest *manifest, const bt_file *file, batten_error *err) {
    manifest->intact_rows = manifest->rows;
    batten_status status = read_on(manifest, file, err);
    /* A read that races a writer who replaces a torn line can see half of each. */
    if (status == BATTEN_CORRUPT) status = read_on(manifest, file, err);
    return bt_in_file(status, manifest->path, err);
}

static batten_status open_named(const batten_filesystem *filesystem, const char *folder,
                                const char *name, bt_manifest **out, batten_error *err) {
    char *path = bt_path_join(folder, name);
    if (!path) return bt_in_file(bt_no_memory(err), folder, err);
    bt_file *file = NULL;
    bt_manifest *manifest = NULL;
    batten_file_info info;
    bool exists;
    batten_status status;
    BT_TRY_OR_DONE(bt_path_info(filesystem, path, &info, &exists, err));
    if (!exists) goto done;
    BT_TRY_OR_DONE(bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, err));
    BT_TRY_OR_DONE(bt_manifest_new(path, &manifest, err));
    BT_TRY_OR_DONE(bt_manifest_advance(manifest, file, err));
    *out = bt_retain(manifest);
done:
    bt_release(manifest);
    bt_release(file);
    bt_free(path);
    return status;
}

batten_status bt_manifest_open(const batten_filesystem *filesystem, const char *folder,
                               bt_manifest **out, batten_error *err) {
    *out = NULL;
    BT_TRY(open_named(filesystem, folder, BT_MANIFEST_NAME, out, err));
    return *out ? BATTEN_OK : open_named(filesystem, folder, BT_PLAIN_MANIFEST_NAME, out, err);
}

batten_status bt_manifest_copy(const bt_manifest *model, bt_manifest **out, batten_error *err) {
    BT_TRY(bt_manifest_new(model->path, out, err));
    bt_manifest *copy = *out;
    char *path = copy->path;
    *copy = *model;
    copy->path = path;
    copy->names = (bt_arena){0};
    copy->schema = bt_retain(model->schema);
    copy->parts = bt_alloc_zeroed(model->part_capacity, sizeof *copy->parts);
    bool is_copied = copy->parts != NULL;
    for (size_t i = 0; i < model->part_count && is_copied; i++) {
        copy->parts[i] = model->parts[i];
        copy->parts[i].file = bt_arena_text(&copy->names, bt_text(model->parts[i].file));
        is_copied = copy->parts[i].file != NULL;
    }
    if (is_copied) return BATTEN_OK;
    bt_release(copy);
    *out = NULL;
    return bt_in_file(bt_no_memory(err), model->path, err);
}

batten_status bt_manifest_refresh(const batten_filesystem *filesystem, const bt_manifest *previous,
                                  bt_manifest **out, batten_error *err) {
    *out = NULL;
    bt_file *file;
    BT_TRY(bt_file_open(filesystem, previous->path, BATTEN_OPEN_READ, &file, err));
    bt_manifest *later = NULL;
    bt_buffer news;
    bool continues;
    batten_status status;
    BT_TRY_OR_DONE(read_news(previous, file, &news, &continues, err));
    if (!continues || news.size > 0) {
        BT_TRY_OR_DONE(bt_manifest_copy(previous, &later, err));
        BT_TRY_OR_DONE(bt_manifest_advance(later, file, err));
    }
    *out = bt_retain(continues && (!later || later->size == previous->size) ? previous : later);
done:
    bt_buffer_release(&news);
    bt_release(later);
    bt_release(file);
    return bt_in_file(status, previous->path, err);
}

batten_status bt_manifest_encode_line(const bt_manifest *manifest, const bt_manifest_change *change,
                                      bt_vec *line, batten_error *err) {
    if (!manifest->ends_line) bt_vec_append_byte(line, '\n');
    size_t start = line->size;
    bt_vec_printf(line, "{\"commit\": %" PRId64, change->commit);
    const bt_part *part = change->added;
    if (part) {
        /* Batten's own part names need no escapes. */
        bt_vec_printf(line, ", \"file\": \"%s\", \"rows\": %" PRId64 ", \"sha256\": \"", part->file,
                      part->rows);
        for (size_t i = 0; i < BT_SHA256_SIZE; i++) {
            bt_vec_append_byte(line, (uint8_t)"0123456789abcdef"[part->sha256[i] >> 4]);
            bt_vec_append_byte(line, (uint8_t)"0123456789abcdef"[part->sha256[i] & 15]);
        }
        bt_vec_printf(line, "\", \"bytes\": %" PRId64, part->bytes);
    }
    if (change->drop > 0)
        bt_vec_printf(line, ", \"keep\": %zu, \"drop\": %zu", change->keep, change->drop);
    if (change->is_replacement) bt_vec_printf(line, ", \"replace\": true");
    if (change->schema) {
        bt_vec message = {0};
        batten_status status = bt_arrow_schema_codec.encode(change->schema, &message, err);
        bt_vec_printf(line, ", \"schema\": \"");
        bt_base64_encode(bt_vec_bytes(&message), line);
        bt_vec_append_byte(line, '"');
        bt_vec_free(&message);
        BT_TRY(status);
    }
    BT_TRY(bt_vec_check(line, err));
    bt_vec_printf(line, SEAL_FORMAT "\n", bt_crc32(0, line->data + start, line->size - start));
    BT_TRY(bt_vec_check(line, err));
    if (manifest->size + line->size <= MAX_MANIFEST_SIZE) return BATTEN_OK;
    return bt_fail(err, BATTEN_LIMIT,
                   "the manifest would pass 2 GiB; convert the folder to a new one");
}
