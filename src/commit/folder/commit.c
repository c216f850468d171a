#include "commit/folder/commit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "codec/base64.h"
#include "codec/json.h"
#include "commit/folder/line.h"
#include "format/format.h"

/* A line states the later one only if a reader of the first would get it wrong. */
enum { FIRST_FORMAT = 1, LATEST_FORMAT = 2 };

static const char *const kind_names[BT_COMMIT_KIND_COUNT] = {
    [BT_COMMIT_APPEND] = "append",
    [BT_COMMIT_WRITE] = "write",
    [BT_COMMIT_TRUNCATE] = "truncate",
    [BT_COMMIT_COMPACT] = "compact",
    [BT_COMMIT_MERGE] = "merge",
    [BT_COMMIT_DELETE] = "delete",
    [BT_COMMIT_KEEP_LAST] = "keep_last",
    [BT_COMMIT_ADD_COLUMNS] = "add_columns",
    [BT_COMMIT_DROP_COLUMNS] = "drop_columns",
    [BT_COMMIT_UPDATE_METADATA] = "update_metadata",
    [BT_COMMIT_RESTORE] = "restore",
    [BT_COMMIT_SWEEP] = "sweep",
};

const char *bt_commit_kind_name(bt_commit_kind kind) {
    return kind_names[kind];
}

void bt_commit_clear_parts(bt_commit *commit) {
    for (size_t i = 0; i < bt_commit_part_count(commit); i++) bt_release(bt_commit_part(commit, i));
    bt_vec_free(&commit->parts);
}

void bt_commit_free(bt_commit *commit) {
    bt_commit_clear_parts(commit);
    bt_release(commit->schema);
    bt_release(commit->partition_by);
    bt_vec_free(&commit->segments);
    bt_vec_free(&commit->replaced);
    bt_vec_free(&commit->removed);
    *commit = (bt_commit){0};
}

batten_status bt_commit_add_part(bt_commit *commit, const bt_part *part, batten_error *err) {
    bt_vec_append(&commit->parts, (const void *)&part, sizeof part);
    if (commit->parts.failed) bt_release(part);
    return bt_vec_check(&commit->parts, err);
}

static int by_first(const void *a, const void *b) {
    int64_t left = ((const bt_pair *)a)->first, right = ((const bt_pair *)b)->first;
    return (left > right) - (left < right);
}

/* Lists each of the manifest's segments by the index that its part has in the commit. */
static batten_status add_segments(bt_commit *commit, const bt_manifest *manifest,
                                  batten_error *err) {
    size_t count = bt_commit_part_count(commit);
    bt_pair *by_address = bt_alloc_zeroed(count, sizeof *by_address);
    if (!by_address) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++)
        by_address[i] = (bt_pair){(intptr_t)bt_commit_part(commit, i), (int64_t)i};
    qsort(by_address, count, sizeof *by_address, by_first);
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const bt_segment *segment = &manifest->segments[i];
        const bt_pair *found = bsearch(&(bt_pair){(intptr_t)segment->part}, by_address, count,
                                       sizeof *found, by_first);
        BT_ASSERT(found);
        bt_vec_append(&commit->segments, &(bt_pair){found->second, segment->rows}, sizeof *found);
    }
    bt_free(by_address);
    return bt_vec_check(&commit->segments, err);
}

batten_status bt_commit_add_all(bt_commit *commit, const bt_manifest *manifest, batten_error *err) {
    commit->schema = bt_retain(manifest->schema);
    commit->partition_by = bt_retain(manifest->partition_by);
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const bt_segment *segment = &manifest->segments[i];
        if (segment->part_row == 0)
            BT_TRY(bt_commit_add_part(commit, bt_retain(segment->part), err));
    }
    return manifest->part_count == manifest->segment_count ? BATTEN_OK
                                                           : add_segments(commit, manifest, err);
}

static bool stays_in_folder(const char *file) {
    if (*file == '\0' || *file == '/') return false;
    for (const char *name = file; name; name = strchr(name, '/')) {
        name += *name == '/';
        if (strncmp(name, "..", 2) == 0 && (name[2] == '/' || name[2] == '\0')) return false;
    }
    return true;
}

/* Adds the part that `object` describes, if it describes one. */
static batten_status parse_part(const bt_json *object, bool is_recorded, bt_commit *commit,
                                batten_error *err) {
    bt_part plan = {.rows = -1, .bytes = -1, .version = commit->version, .commits = is_recorded};
    BT_TRY(bt_line_text(object, "file", &plan.file, err));
    if (!plan.file) return BATTEN_OK;
    BT_TRY(bt_line_count(object, "rows", &plan.rows, err));
    BT_TRY(bt_line_count(object, "bytes", &plan.bytes, err));
    if (!stays_in_folder(plan.file))
        return bt_corrupt(err, "'%s' is not within the folder", plan.file);
    if (plan.rows < 0) return bt_corrupt(err, "it lacks \"rows\"");
    plan.has_sha256 = bt_json_get(object, "sha256") != NULL;
    BT_TRY(bt_line_hex(object, "sha256", plan.sha256, sizeof plan.sha256, err));
    if (is_recorded) {
        BT_TRY(bt_line_text(object, "bounds", &plan.bounds, err));
        BT_TRY(bt_line_count(object, "added", &plan.version, err));
        BT_TRY(bt_line_count(object, "commits", &plan.commits, err));
    }
    const bt_part *part;
    BT_TRY(bt_part_new(&plan, &part, err));
    return bt_commit_add_part(commit, part, err);
}

static batten_status parse_schema(const bt_json *line, const char *key, batten_schema **out,
                                  batten_error *err) {
    if (!bt_json_get(line, key)) return BATTEN_OK;
    bt_vec message = {0};
    batten_status status = bt_line_bytes(line, key, &message, err);
    if (status == BATTEN_OK)
        status = bt_arrow_schema_codec.decode(bt_vec_bytes(&message), out, err);
    bt_vec_free(&message);
    return status;
}

static batten_status parse_pairs(const bt_json *line, const char *key, bt_vec *out,
                                 batten_error *err) {
    const bt_json *list = bt_json_get(line, key);
    bool is_sound = !list || bt_json_type_of(list) == BT_JSON_ARRAY;
    for (const bt_json *item = bt_json_first(list); item && is_sound;
         item = bt_json_next(list, item)) {
        int64_t number;
        is_sound = bt_json_int64(item, &number) && number >= 0;
        if (is_sound) bt_vec_append(out, &number, sizeof number);
    }
    BT_TRY(bt_vec_check(out, err));
    if (is_sound && out->size % sizeof(bt_pair) == 0) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not a list of pairs of counts", key);
}

/* On disk each span starts with the rows since the one before, which takes fewer digits. */
static batten_status parse_removed(const bt_json *line, const bt_manifest *base, bt_vec *out,
                                   batten_error *err) {
    BT_TRY(parse_pairs(line, "removed", out, err));
    int64_t end = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(out, bt_span); i++) {
        bt_span *span = BT_VEC_ITEMS(out, bt_span) + i;
        if (span->count == 0 ||
            !bt_fits((uint64_t)span->start, (uint64_t)span->count, (uint64_t)(base->rows - end)))
            return bt_corrupt(err, "it removes rows that the folder lacks");
        span->start += end;
        end = span->start + span->count;
    }
    return BATTEN_OK;
}

static batten_status parse_kind(const char *name, bt_commit_kind *out, batten_error *err) {
    for (*out = 0; *out < BT_COMMIT_KIND_COUNT; ++*out) {
        if (strcmp(name, kind_names[*out]) == 0) return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_UNSUPPORTED, "a later Batten than %s wrote it", BATTEN_VERSION);
}

/* The members that come with "operation". */
static batten_status parse_record(const bt_json *line, const bt_manifest *base, bt_commit *commit,
                                  batten_error *err) {
    BT_TRY(bt_line_count(line, "time", &commit->time, err));
    BT_TRY(bt_line_hex(line, "term", &commit->term, sizeof commit->term, err));
    const bt_json *key = bt_json_get(line, "key"), *parts = bt_json_get(line, "parts");
    if (key) commit->key = bt_json_text(key);
    for (const bt_json *part = bt_json_first(parts); part; part = bt_json_next(parts, part))
        BT_TRY(parse_part(part, true, commit, err));
    BT_TRY(parse_schema(line, "partition_by", &commit->partition_by, err));
    BT_TRY(parse_pairs(line, "segments", &commit->segments, err));
    BT_TRY(parse_pairs(line, "replaced", &commit->replaced, err));
    commit->is_rewrite = bt_json_get(line, "replaced") != NULL;
    return commit->is_rewrite ? parse_removed(line, base, &commit->removed, err) : BATTEN_OK;
}

static batten_status parse_splice(const bt_json *line, const bt_manifest *base, bt_commit *commit,
                                  batten_error *err) {
    int64_t keep = (int64_t)base->segment_count, drop = 0;
    BT_TRY(bt_line_count(line, "keep", &keep, err));
    BT_TRY(bt_line_count(line, "drop", &drop, err));
    commit->keep = (size_t)keep;
    commit->drop = (size_t)drop;
    if (commit->version > base->version && (drop > 0 || commit->keep == base->segment_count) &&
        bt_fits(commit->keep, commit->drop, base->segment_count)) {
        return BATTEN_OK;
    }
    return bt_corrupt(err, "commit %" PRId64 " does not follow from the lines before it",
                      commit->version);
}

static batten_status parse_own_line(const bt_json *line, const bt_manifest *base, bt_commit *commit,
                                    batten_error *err) {
    int64_t format = FIRST_FORMAT;
    BT_TRY(bt_line_count(line, "version", &format, err));
    const char *operation = bt_json_string(bt_json_get(line, "operation"));
    /* In a line that a person wrote, the later members' names may mean anything. */
    bool is_recorded = operation && (commit->is_sealed || format == LATEST_FORMAT);
    if (format != FIRST_FORMAT && !(format == LATEST_FORMAT && is_recorded))
        return bt_fail(err, BATTEN_UNSUPPORTED, "a later Batten than %s wrote it", BATTEN_VERSION);
    BT_TRY(bt_line_count(line, "commit", &commit->version, err));
    BT_TRY(parse_part(line, is_recorded, commit, err));
    BT_TRY(parse_splice(line, base, commit, err));
    BT_TRY(parse_schema(line, "schema", &commit->schema, err));
    if (is_recorded) {
        BT_TRY(parse_kind(operation, &commit->kind, err));
        return parse_record(line, base, commit, err);
    }
    /* Replaying finds out whether it was a compaction instead, which keeps the count of rows. */
    if (commit->drop > 0) commit->kind = BT_COMMIT_TRUNCATE;
    if (bt_json_is_true(bt_json_get(line, "replace"))) commit->kind = BT_COMMIT_WRITE;
    return commit->parts.size > 0 || commit->drop > 0 ? BATTEN_OK
                                                      : bt_corrupt(err, "it lacks \"file\"");
}

batten_status bt_commit_parse(const bt_json *line, bool is_sealed, const bt_manifest *base,
                              bt_commit *out, batten_error *err) {
    *out = (bt_commit){base->version + 1, .keep = base->segment_count, .is_sealed = is_sealed};
    if (!bt_manifest_is_plain(base)) return parse_own_line(line, base, out, err);
    BT_TRY(parse_part(line, false, out, err));
    return out->parts.size > 0 ? BATTEN_OK : bt_corrupt(err, "it lacks \"file\"");
}

static void print_part(const bt_part *part, const bt_commit *commit, bt_vec *out) {
    bt_vec_printf(out, "\"file\": \"");
    bt_json_escape(bt_text(part->file), out);
    bt_vec_printf(out, "\", \"rows\": %" PRId64, part->rows);
    if (part->has_sha256) bt_line_put_hex(out, "sha256", part->sha256, sizeof part->sha256);
    if (part->bytes >= 0) bt_vec_printf(out, ", \"bytes\": %" PRId64, part->bytes);
    if (*part->bounds) bt_line_put_text(out, "bounds", bt_text(part->bounds));
    if (part->version != commit->version)
        bt_vec_printf(out, ", \"added\": %" PRId64, part->version);
    if (part->commits != 1) bt_vec_printf(out, ", \"commits\": %" PRId64, part->commits);
}

static void print_parts(const bt_commit *commit, bt_vec *out) {
    size_t count = bt_commit_part_count(commit);
    if (count > 0) bt_vec_printf(out, count == 1 ? ", " : ", \"parts\": [{");
    for (size_t i = 0; i < count; i++) {
        if (i > 0) bt_vec_printf(out, "}, {");
        print_part(bt_commit_part(commit, i), commit, out);
    }
    if (count > 1) bt_vec_printf(out, "}]");
}

static void print_pairs(const char *key, const bt_vec *pairs, bool are_spans, bt_vec *out) {
    bt_vec_printf(out, ", \"%s\": [", key);
    int64_t end = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(pairs, bt_pair); i++) {
        const int64_t *pair = BT_VEC_ITEMS(pairs, int64_t) + 2 * i;
        bt_vec_printf(out, "%s%" PRId64 ",%" PRId64, i > 0 ? "," : "", pair[0] - end, pair[1]);
        if (are_spans) end = pair[0] + pair[1];
    }
    bt_vec_append_byte(out, ']');
}

static batten_status print_schema(const char *key, const batten_schema *schema, bt_vec *out,
                                  batten_error *err) {
    if (!schema) return BATTEN_OK;
    bt_vec message = {0};
    batten_status status = bt_arrow_schema_codec.encode(schema, &message, err);
    bt_line_put_bytes(out, key, bt_vec_bytes(&message));
    bt_vec_free(&message);
    return status;
}

/* A partitioned folder's first line says so, which turns older readers away from all of it. */
static bool needs_latest_format(const bt_commit *commit) {
    size_t count = bt_commit_part_count(commit);
    bool clears_schema = commit->kind == BT_COMMIT_RESTORE && !commit->schema;
    return commit->is_rewrite || commit->partition_by || commit->segments.size > 0 || count > 1 ||
           (count == 0 && commit->drop == 0) || clears_schema;
}

batten_status bt_commit_print(const bt_commit *commit, bt_vec *out, batten_error *err) {
    bt_vec_printf(out, "{\"commit\": %" PRId64, commit->version);
    if (needs_latest_format(commit)) bt_vec_printf(out, ", \"version\": %d", LATEST_FORMAT);
    bt_vec_printf(out, ", \"operation\": \"%s\"", kind_names[commit->kind]);
    if (commit->time > 0) bt_vec_printf(out, ", \"time\": %" PRId64, commit->time);
    if (commit->term) bt_line_put_hex(out, "term", &commit->term, sizeof commit->term);
    if (commit->key.data) bt_line_put_text(out, "key", commit->key);
    print_parts(commit, out);
    if (commit->drop > 0)
        bt_vec_printf(out, ", \"keep\": %zu, \"drop\": %zu", commit->keep, commit->drop);
    if (commit->kind == BT_COMMIT_WRITE) bt_vec_printf(out, ", \"replace\": true");
    if (commit->segments.size > 0) print_pairs("segments", &commit->segments, false, out);
    if (commit->is_rewrite) print_pairs("replaced", &commit->replaced, false, out);
    if (commit->removed.size > 0) print_pairs("removed", &commit->removed, true, out);
    BT_TRY(print_schema("schema", commit->schema, out, err));
    BT_TRY(print_schema("partition_by", commit->partition_by, out, err));
    return bt_vec_check(out, err);
}
