#include "commit/folder/log_object.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/json.h"
#include "commit/folder/contents.h"
#include "commit/folder/line.h"
#include "commit/folder/objects.h"
#include "format_api/fault.h"

/* Names count down from this, so that the first page of a listing has the newest. */
#define FIRST_NAME INT64_C(999999999999)
#define NAME_ENDING ".jsonl"
enum { NAME_DIGITS = 12, NAMES_ASKED_FOR = 8 };

bt_log_object_name bt_log_object_name_of(int64_t number) {
    bt_log_object_name name;
    (void)snprintf(name.text, sizeof name.text, BT_OBJECT_LOG_NAME "/%012" PRId64 NAME_ENDING,
                   FIRST_NAME - number);
    return name;
}

typedef struct listing {
    int64_t newest;
    size_t count;
    bool has_probe;
} listing;

static batten_status note_name(void *context, const char *name, bool is_folder, batten_error *err) {
    (void)is_folder, (void)err;
    listing *seen = context;
    seen->count++;
    seen->has_probe |= strcmp(name, BT_PROBE_NAME) == 0;
    if (strspn(name, "0123456789") == NAME_DIGITS && strcmp(name + NAME_DIGITS, NAME_ENDING) == 0)
        seen->newest = BT_MAX(seen->newest, FIRST_NAME - (int64_t)strtoll(name, NULL, 10));
    return BATTEN_OK;
}

static batten_status list_names(const bt_log *log, listing *seen, batten_error *err) {
    BT_TRY(bt_folder_list_first(log->filesystem, log->path, NAMES_ASKED_FOR, note_name, seen, err));
    if (seen->newest >= 0 || seen->count < NAMES_ASKED_FOR) return BATTEN_OK;
    return bt_folder_list(log->filesystem, log->path, note_name, seen, err);
}

/* A server that allows no listing may also refuse to say that an object is missing. */
static bool is_withheld(batten_status status, const batten_error *failure) {
    return status == BATTEN_IO &&
           (failure->system_errno == EACCES || failure->system_errno == ENOTSUP);
}

/* Without a listing, the newest is found by asking for names. The numbers have no gaps. */
static batten_status search_names(const bt_log *log, listing *seen, batten_error *err) {
    int64_t absent = FIRST_NAME + 1;
    while (seen->newest + 1 < absent) {
        int64_t number = BT_MIN(2 * seen->newest + 2, seen->newest + (absent - seen->newest) / 2);
        bool exists;
        batten_error failure;
        batten_status status = bt_folder_has_file(
            log->filesystem, log->folder, bt_log_object_name_of(number).text, &exists, &failure);
        if (!is_withheld(status, &failure)) BT_TRY(bt_pass_on(status, &failure, err));
        *(status == BATTEN_OK && exists ? &seen->newest : &absent) = number;
    }
    return BATTEN_OK;
}

batten_status bt_log_object_find_newest(const bt_log *log, int64_t *number, bool *has_log,
                                        batten_error *err) {
    listing seen = {.newest = -1};
    batten_error failure;
    batten_status status = list_names(log, &seen, &failure);
    if (is_withheld(status, &failure)) {
        status = search_names(log, &seen, &failure);
    } else if (bt_is_missing(status, &failure)) {
        status = BATTEN_OK;
    }
    *number = seen.newest;
    *has_log = seen.newest >= 0 || seen.has_probe;
    return bt_pass_on(status, &failure, err);
}

batten_status bt_log_object_get(const bt_log *log, int64_t number, bt_log_object *out,
                                batten_error *err) {
    bt_vec text = {0};
    bool exists;
    BT_TRY(bt_object_get(log, bt_log_object_name_of(number).text, &text, &exists, err));
    bt_vec_free(&out->text);
    *out = (bt_log_object){exists ? number : -1, text};
    return BATTEN_OK;
}

/* `text` has no line feed. */
static batten_status parse_link(batten_bytes text, bt_link *out, batten_error *err) {
    if (bt_line_seal_of(text) != BT_SEAL_INTACT) return bt_corrupt(err, "it fails its checksum");
    bt_json *line;
    BT_TRY(bt_json_parse(text, &line, err));
    *out = (bt_link){.number = -1, .offset = -1};
    batten_status status;
    BT_TRY_OR_DONE(bt_line_count(line, "entry", &out->number, err));
    BT_TRY_OR_DONE(bt_line_count(line, "offset", &out->offset, err));
    BT_TRY_OR_DONE(bt_line_count(line, "manifest_size", &out->manifest_size, err));
    BT_TRY_OR_DONE(bt_line_hex(line, "id", &out->id, sizeof out->id, err));
    BT_TRY_OR_DONE(bt_line_hex(line, "previous", &out->previous, sizeof out->previous, err));
    if (out->number < 0 || out->offset < 0) status = bt_corrupt(err, "a line is no entry");
done:
    bt_free(line);
    return status;
}

static batten_status parse_ends(bt_log_object *object, batten_error *err) {
    const uint8_t *text = object->text.data;
    size_t size = object->text.size;
    if (size == 0 || text[size - 1] != '\n') return bt_corrupt(err, "it is cut short");
    size_t first_size = (size_t)((const uint8_t *)memchr(text, '\n', size) - text);
    size_t last_start = size - 1;
    while (last_start > 0 && text[last_start - 1] != '\n') last_start--;
    const bt_link *first = &object->first, *last = &object->last;
    BT_TRY(parse_link((batten_bytes){text, first_size}, &object->first, err));
    BT_TRY(
        parse_link((batten_bytes){text + last_start, size - 1 - last_start}, &object->last, err));
    if (last->number == object->number && first->number <= last->number &&
        last->offset - first->offset == (int64_t)last_start) {
        return BATTEN_OK;
    }
    return bt_corrupt(err, "its entries are not those that its name stands for");
}

batten_status bt_log_object_parse(bt_log_object *object, batten_error *err) {
    batten_status status = parse_ends(object, err);
    if (status == BATTEN_OK) return BATTEN_OK;
    object->first = object->last = (bt_link){0};
    bt_error_prefix(err, "%s", bt_path_name(bt_log_object_name_of(object->number).text));
    return status;
}

batten_status bt_log_entry_print(const bt_commit *commit, const bt_link *link, bt_vec *out,
                                 batten_error *err) {
    if (link->number > FIRST_NAME) return bt_fail(err, BATTEN_LIMIT, "its log is full");
    size_t start = out->size;
    BT_TRY(bt_commit_print(commit, out, err));
    bt_vec_printf(out, ", \"entry\": %" PRId64 ", \"offset\": %" PRId64, link->number,
                  link->offset);
    bt_line_put_hex(out, "id", &link->id, sizeof link->id);
    if (link->number > 0) bt_line_put_hex(out, "previous", &link->previous, sizeof link->previous);
    if (link->manifest_size > 0)
        bt_vec_printf(out, ", \"manifest_size\": %" PRId64, link->manifest_size);
    return bt_line_seal(out, start, err);
}
