/* The JSON Lines reader. Text is parsed as it is fed (records.c), and the records that wait are
 * given to a builder together (build.c), so that a column's type is inferred from all of them. */
#include "batten/json.h"

#include "base/interrupt.h"
#include "builder/builder.h"
#include "json/build.h"
#include "json/slices.h"

struct batten_json_reader {
    char *name;
    bool exact_schema;
    bt_json_records records;
    batten_builder *builder;
    bt_json_survey survey; /* Of the waiting records, if `is_surveyed` since the last feed. */
    bool is_surveyed;
    size_t suspects; /* If not zero, one of the next this many records is known to be bad. */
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
    bt_json_survey_free(&reader->survey);
    batten_builder_free(reader->builder);
    bt_json_records_free(&reader->records);
    bt_free(reader->name);
    bt_free(reader);
}

batten_status batten_json_reader_feed(batten_json_reader *reader, const void *bytes, size_t size,
                                      batten_error *err) {
    reader->is_surveyed = false;
    return bt_json_records_feed(&reader->records, (batten_bytes){bytes, size}, false, err);
}

void batten_json_reader_end_input(batten_json_reader *reader) {
    /* A failure is kept as the fault that follows the records. */
    (void)bt_json_records_feed(&reader->records, (batten_bytes){0}, true, NULL);
}

int64_t batten_json_reader_line(const batten_json_reader *reader) {
    return reader->line;
}

static size_t waiting_count(const batten_json_reader *reader) {
    return bt_json_records_waiting(&reader->records);
}

static bool is_bad_input(batten_status status) {
    return status != BATTEN_OK && status != BATTEN_NO_MEMORY && status != BATTEN_INTERRUPTED &&
           status != BATTEN_NOT_FOUND;
}

static batten_status survey_waiting(batten_json_reader *reader, batten_error *err) {
    bt_json_survey_free(&reader->survey);
    for (size_t i = 0; i < waiting_count(reader); i++) {
        if (i % 256 == 0) BT_TRY(bt_check_interrupt(err));
        BT_TRY(
            bt_json_survey_add(&reader->survey, bt_json_records_value(&reader->records, i), err));
    }
    reader->is_surveyed = true;
    return BATTEN_OK;
}

/* Builds the next `*count` records, or fewer if a later one fails. On failure, the bad one is among
 * the next `*count`. */
static batten_status build(batten_json_reader *reader, const batten_schema *schema, size_t *count,
                           batten_array **out, batten_error *err) {
    bt_finish_options options = {schema, .is_declared = schema && reader->exact_schema};
    bt_json_survey *survey = reader->is_surveyed ? &reader->survey : NULL;
    if (reader->suspects == 0) {
        /* What is wrong with the input is found below, where records are built in their order. */
        batten_status status = bt_json_build_in_slices(&reader->records, survey, options, out, err);
        if (*out || (status != BATTEN_OK && !is_bad_input(status))) return status;
    }
    batten_builder_clear(reader->builder);
    for (size_t i = 0; i < *count; i++) {
        if (i % 256 == 0) BT_TRY(bt_check_interrupt(err));
        const bt_json *record = bt_json_records_value(&reader->records, i);
        batten_status status = bt_json_build(reader->builder, record, schema, survey, err);
        if (status == BATTEN_OK) continue;
        if (i == 0 || !is_bad_input(status)) {
            *count = i + 1;
            return status;
        }
        batten_builder_drop_unfinished(reader->builder);
        *count = i;
    }
    return bt_builder_finish(reader->builder, options, out, err);
}

/* The builder infers types for many records at once, and cannot say which record did not fit. So
 * that one is found by bisection: a good half is handed over, and the next call takes the other. */
static batten_status next_rows(batten_json_reader *reader, const batten_schema *schema,
                               batten_array **out, batten_error *err) {
    for (;;) {
        size_t count = reader->suspects ? (reader->suspects + 1) / 2 : waiting_count(reader);
        batten_status status = build(reader, schema, &count, out, err);
        if (status == BATTEN_NOT_FOUND && !reader->is_surveyed) {
            BT_TRY(survey_waiting(reader, err));
            continue;
        }
        if (status == BATTEN_OK) {
            reader->line = bt_json_records_at(&reader->records, count - 1)->last_line;
            reader->records.taken += count;
            reader->suspects -= BT_MIN(reader->suspects, count);
        }
        if (!is_bad_input(status)) return status;
        reader->suspects = count;
        if (count > 1) continue;
        bt_error_prefix(err, "line %lld",
                        (long long)bt_json_records_at(&reader->records, 0)->first_line);
        return status;
    }
}

batten_status batten_json_reader_next(batten_json_reader *reader, const batten_schema *schema,
                                      batten_array **out, batten_error *err) {
    *out = NULL;
    if (schema && schema->type != BATTEN_TYPE_STRUCT)
        return bt_fail(err, BATTEN_INVALID, "the schema of rows must be a struct");
    batten_error cause = reader->records.fault;
    batten_status status = cause.status;
    if (waiting_count(reader) > 0) status = next_rows(reader, schema, out, &cause);
    if (status != BATTEN_OK && err) *err = cause;
    return bt_in_file(status, reader->name, err);
}
