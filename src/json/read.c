/* The JSON reader: split the text into records, parse each, and build them into one array. */
#include "batten/json.h"

#include "base/interrupt.h"
#include "builder/builder.h"
#include "json/build.h"
#include "json/split.h"

struct batten_json_reader {
    char *name;
    bool exact_schema;
    bt_json_splitter splitter;
    bt_jsonc_parser parser;
    batten_builder *builder;
    json_object *survey; /* Of all records that are waiting; NULL until one needs it. */
    bool is_surveyed;
    size_t suspects; /* Unless zero, a bad record is among this many next ones. */
    int64_t line;
};

batten_status batten_json_reader_new(const batten_json_options *options, batten_json_reader **out,
                                     batten_error *err) {
    *out = NULL;
    batten_json_options known = {0};
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    batten_json_reader *reader = bt_alloc_zeroed(1, sizeof *reader);
    if (!reader) return bt_no_memory(err);
    reader->name = bt_strdup(known.name ? known.name : "JSON input");
    reader->exact_schema = known.exact_schema;
    batten_status status =
        reader->name ? batten_builder_new(&reader->builder, err) : bt_no_memory(err);
    if (status == BATTEN_OK) {
        *out = reader;
    } else {
        batten_json_reader_free(reader);
    }
    return status;
}

void batten_json_reader_free(batten_json_reader *reader) {
    if (!reader) return;
    json_object_put(reader->survey);
    batten_builder_free(reader->builder);
    bt_json_parser_end(&reader->parser);
    bt_json_splitter_end(&reader->splitter);
    bt_free(reader->name);
    bt_free(reader);
}

batten_status batten_json_reader_feed(batten_json_reader *reader, const void *bytes, size_t size,
                                      batten_error *err) {
    reader->is_surveyed = false;
    return bt_json_split(&reader->splitter, (batten_bytes){bytes, size}, false, err);
}

void batten_json_reader_end_input(batten_json_reader *reader) {
    /* A failure stays in the splitter, as the fault that follows its records. */
    (void)bt_json_split(&reader->splitter, (batten_bytes){0}, true, NULL);
}

int64_t batten_json_reader_line(const batten_json_reader *reader) {
    return reader->line;
}

static size_t waiting_count(const batten_json_reader *reader) {
    return BT_VEC_COUNT(&reader->splitter.spans, bt_json_span) - reader->splitter.taken;
}

static const bt_json_span *waiting(const batten_json_reader *reader, size_t index) {
    return BT_VEC_ITEMS(&reader->splitter.spans, bt_json_span) + reader->splitter.taken + index;
}

static batten_status parse(batten_json_reader *reader, size_t index, int64_t *line,
                           json_object **out, batten_error *err) {
    if (index % 256 == 0) BT_TRY(bt_check_interrupt(err));
    const bt_json_span *span = waiting(reader, index);
    batten_bytes text = {reader->splitter.text.data + span->start, span->size};
    *line = span->first_line;
    return bt_jsonc_parse(&reader->parser, text, line, out, err);
}

static bool is_bad_input(batten_status status) {
    return status != BATTEN_OK && status != BATTEN_NO_MEMORY && status != BATTEN_INTERRUPTED;
}

static batten_status survey_waiting(batten_json_reader *reader, batten_error *err) {
    json_object_put(reader->survey);
    reader->survey = NULL;
    if (!bt_json_needs_survey(bt_vec_bytes(&reader->splitter.text))) return BATTEN_OK;
    if (!(reader->survey = json_object_new_object())) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < waiting_count(reader) && status == BATTEN_OK; i++) {
        json_object *record = NULL;
        int64_t line;
        batten_error cause;
        status = parse(reader, i, &line, &record, &cause);
        if (status == BATTEN_OK) status = bt_json_survey(reader->survey, record, &cause);
        json_object_put(record);
        if (is_bad_input(status)) return BATTEN_OK; /* Building will meet it again. */
        if (status != BATTEN_OK && err) *err = cause;
    }
    return status;
}

/* Builds the next `*count` records. On failure, the bad one is among the next `*count`. */
static batten_status build(batten_json_reader *reader, const batten_schema *schema, size_t *count,
                           int64_t *line, batten_array **out, batten_error *err) {
    batten_builder_clear(reader->builder);
    for (size_t i = 0; i < *count; i++) {
        json_object *record = NULL;
        batten_status status = parse(reader, i, line, &record, err);
        if (status == BATTEN_OK)
            status = bt_json_build(reader->builder, record, schema, reader->survey, err);
        json_object_put(record);
        if (status == BATTEN_OK) continue;
        if (i == 0 || !is_bad_input(status)) {
            *count = i + 1;
            return status;
        }
        batten_builder_drop_unfinished(reader->builder);
        *count = i;
    }
    bool is_declared = schema && reader->exact_schema;
    return bt_builder_finish(reader->builder, schema, is_declared, false, out, err);
}

/* Types are settled for many records at once, so a misfit is found by halving: the good half is
 * handed over, and the next call goes on with the other. */
static batten_status next_rows(batten_json_reader *reader, const batten_schema *schema,
                               batten_array **out, batten_error *err) {
    for (;;) {
        size_t count = reader->suspects ? (reader->suspects + 1) / 2 : waiting_count(reader);
        int64_t line = 0;
        batten_status status = build(reader, schema, &count, &line, out, err);
        if (status == BATTEN_OK) {
            reader->line = waiting(reader, count - 1)->last_line;
            reader->splitter.taken += count;
            reader->suspects -= BT_MIN(reader->suspects, count);
        }
        if (!is_bad_input(status)) return status;
        reader->suspects = count;
        if (count > 1) continue;
        bt_error_prefix(err, "line %lld", (long long)line);
        return status;
    }
}

batten_status batten_json_reader_next(batten_json_reader *reader, const batten_schema *schema,
                                      batten_array **out, batten_error *err) {
    *out = NULL;
    if (schema && schema->type != BATTEN_TYPE_STRUCT)
        return bt_fail(err, BATTEN_INVALID, "the schema of rows must be a struct");
    batten_error cause = reader->splitter.fault;
    batten_status status = cause.status;
    if (waiting_count(reader) > 0) {
        status = reader->is_surveyed ? BATTEN_OK : survey_waiting(reader, &cause);
        reader->is_surveyed = status == BATTEN_OK;
        if (status == BATTEN_OK) status = next_rows(reader, schema, out, &cause);
    }
    if (status != BATTEN_OK && err) *err = cause;
    return bt_in_file(status, reader->name, err);
}
