#include "commit/folder/part.h"

#include <inttypes.h>
#include <stdlib.h>

#include "codec/file_hash.h"
#include "format/format.h"

#define NAME_PREFIX "part"

batten_status bt_part_new(const bt_part *plan, const bt_part **out, batten_error *err) {
    const char *bounds = plan->bounds ? plan->bounds : "";
    size_t file_size = strlen(plan->file) + 1, bounds_size = strlen(bounds) + 1;
    bt_part *part = bt_shared_new(sizeof *part + file_size + bounds_size, NULL);
    *out = part;
    if (!part) return bt_no_memory(err);
    char *text = (char *)(part + 1);
    *part = *plan;
    part->file = memcpy(text, plan->file, file_size);
    part->bounds = memcpy(text + file_size, bounds, bounds_size);
    return BATTEN_OK;
}

batten_status bt_part_open(const bt_part *part, const batten_filesystem *filesystem,
                           const char *path, bt_file **out, batten_error *err) {
    if (!bt_part_is_fetched_whole(part, filesystem))
        return bt_file_open(filesystem, path, BATTEN_OPEN_READ, out, err);
    bt_vec bytes = {0};
    bt_buffer buffer;
    *out = NULL;
    BT_TRY(bt_path_read(filesystem, path, &bytes, err));
    BT_TRY(bt_vec_to_buffer(&bytes, &buffer, err));
    batten_status status = bt_file_from_memory(&buffer, path, out, err);
    bt_buffer_release(&buffer);
    return status;
}

static batten_status hash_file(const bt_file *file, uint64_t size, uint8_t digest[BT_SHA256_SIZE],
                               batten_error *err) {
    bt_sha256 hash = {0};
    batten_status status = bt_sha256_update_from_file(&hash, file, size, err);
    if (status == BATTEN_OK) status = bt_sha256_finish(&hash, digest, err);
    bt_sha256_free(&hash);
    return bt_in_file(status, file->path, err);
}

batten_status bt_part_measure(bt_part *part, const bt_file *file, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_file_info(file, &info, err));
    part->bytes = (int64_t)info.size;
    part->has_sha256 = true;
    return hash_file(file, info.size, part->sha256, err);
}

batten_status bt_part_check(const bt_part *part, const bt_file *file, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_file_info(file, &info, err));
    if (part->bytes >= 0 && info.size != (uint64_t)part->bytes) {
        return bt_corrupt(err, "%s: it has %" PRIu64 " bytes, and the manifest says %" PRId64,
                          file->path, info.size, part->bytes);
    }
    if (!part->has_sha256) return BATTEN_OK;
    uint8_t digest[BT_SHA256_SIZE];
    BT_TRY(hash_file(file, info.size, digest, err));
    if (memcmp(digest, part->sha256, sizeof digest) == 0) return BATTEN_OK;
    return bt_corrupt(err, "%s: its SHA-256 is not the one in the manifest", file->path);
}

/* Moves past `separator` and a padded number, if those come next. */
static bool take_number(const char **text, char separator, int64_t *out) {
    if (**text != separator) return false;
    size_t digits = strspn(*text + 1, "0123456789");
    if (digits < 6 || digits > 18) return false;
    *out = strtoll(*text + 1, NULL, 10);
    *text += 1 + digits;
    return true;
}

static void take_token(const char **text, uint64_t *out) {
    enum { DIGITS = 16 };
    if (strncmp(*text, "-u", 2) != 0 || strspn(*text + 2, "0123456789abcdef") != DIGITS) return;
    *out = strtoull(*text + 2, NULL, 16);
    *text += 2 + DIGITS;
}

bool bt_part_name_parse(const char *file, bt_part_name *out) {
    const char *next = bt_path_name(file);
    *out = (bt_part_name){0};
    if (!bt_bytes_start_with(bt_text(next), bt_text(NAME_PREFIX))) return false;
    next += strlen(NAME_PREFIX);
    if (!take_number(&next, '-', &out->first_version)) return false;
    (void)take_number(&next, '_', &out->index);
    if (!take_number(&next, '-', &out->version)) out->version = out->first_version;
    take_token(&next, &out->token);
    return *next == '.' && !strchr(next + 1, '.') &&
           bt_format_from_path(file) != BATTEN_FORMAT_AUTO;
}

void bt_part_name_print(bt_part_name name, batten_format format, bt_vec *out) {
    bt_vec_printf(out, NAME_PREFIX "-%06" PRId64, name.first_version);
    if (name.index > 0) bt_vec_printf(out, "_%06" PRId64, name.index);
    if (name.version != name.first_version) bt_vec_printf(out, "-%06" PRId64, name.version);
    if (name.token != 0) bt_vec_printf(out, "-u%016" PRIx64, name.token);
    bt_vec_printf(out, "%s", bt_framing_of(format)->ending);
}
