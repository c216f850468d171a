#include "support/logbook.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"
#include "support/check.h"
#include "writer/store/tiers.h"

const test_layout logbook_layouts[LOGBOOK_LAYOUTS] = {
    {"/run.parquet", BATTEN_FORMAT_PARQUET},
    {"/run.arrow", BATTEN_FORMAT_ARROW},
    {"/run.arrows", BATTEN_FORMAT_ARROW_STREAM},
    {"/run/", BATTEN_FORMAT_PARQUET},
    {"/run/", BATTEN_FORMAT_ARROW},
};

/* An id is a serial number times four, plus these. */
enum { IS_LARGE = 1, HAS_NEW_FIELD = 2, LARGE_WIDTH = 9000 };

static int64_t width_of(int64_t id) {
    return id & IS_LARGE ? LARGE_WIDTH : id * 37 % 300;
}

static float weight_of(int64_t id, int64_t index) {
    return (float)(id * 1000 + index);
}

static batten_status append_row(logbook *log, int flags) {
    float weights[2 * LARGE_WIDTH];
    int64_t id = 4 * log->next_number++ + flags, shape[] = {2, width_of(id)};
    for (int64_t i = 0; i < 2 * shape[1]; i++) weights[i] = weight_of(id, i);
    assert_true(log->in_flight.count < LOGBOOK_MAX_ROWS);
    log->in_flight.ids[log->in_flight.count++] = id;

    batten_builder *record;
    BT_TRY(batten_builder_new(&record, &test_error));
    batten_builder_begin_record(record);
    batten_builder_int(batten_builder_key(record, "id"), id);
    batten_builder_tensor(batten_builder_key(record, "weights"), BATTEN_DTYPE_FLOAT32, 2, shape,
                          weights);
    if (flags & HAS_NEW_FIELD) {
        char name[32];
        (void)snprintf(name, sizeof name, "late%d", (int)id);
        batten_builder_string(batten_builder_key(record, name), "text");
        batten_builder_float(batten_builder_key(record, "rate"), 0.5);
    } else {
        batten_builder_int(batten_builder_key(record, "rate"), 1);
    }
    batten_builder_end(record);
    batten_status status = batten_writer_append(log->writer, record, &test_error);
    batten_builder_free(record);
    return status;
}

static batten_status extend(logbook *log, log_step step) {
    BT_TRY(batten_writer_begin(log->writer, &test_error));
    batten_status status = append_row(log, 0);
    if (status == BATTEN_OK) status = append_row(log, IS_LARGE);
    if (status == BATTEN_OK)
        status = append_row(log, step == STEP_EXTEND_AND_WIDEN ? HAS_NEW_FIELD : 0);
    if (status == BATTEN_OK && step != STEP_ROLL_BACK)
        return batten_writer_commit(log->writer, &test_error);
    batten_writer_rollback(log->writer);
    log->in_flight = log->acknowledged;
    return status;
}

static batten_status keep_last(logbook *log) {
    log_rows *rows = &log->in_flight;
    int64_t gone = rows->count / 4;
    rows->count -= gone;
    memmove(rows->ids, rows->ids + gone, (size_t)rows->count * sizeof *rows->ids);
    return batten_writer_keep_last(log->writer, rows->count, NULL, &test_error);
}

static batten_status delete_middle_row(logbook *log) {
    log_rows *rows = &log->in_flight;
    if (rows->count == 0) return BATTEN_OK;
    int64_t at = rows->count-- / 2;
    char id[32];
    (void)snprintf(id, sizeof id, "%d", (int)rows->ids[at]);
    memmove(rows->ids + at, rows->ids + at + 1, (size_t)(rows->count - at) * sizeof *rows->ids);
    batten_filter *filter;
    BT_TRY(batten_filter_new(&filter, &test_error));
    batten_status status =
        batten_filter_add_text(filter, (batten_field_path){(const char *[]){"id"}, 1}, BATTEN_EQUAL,
                               (const char *[]){id}, 1, &test_error);
    if (status == BATTEN_OK)
        status = batten_writer_delete(log->writer, filter, NULL, NULL, &test_error);
    batten_filter_free(filter);
    return status;
}

static batten_status add_twin(logbook *log) {
    batten_builder *records;
    BT_TRY(batten_builder_new(&records, &test_error));
    for (int64_t i = 0; i < log->acknowledged.count; i++) {
        batten_builder_begin_record(records);
        batten_builder_int(batten_builder_key(records, "twin"), log->acknowledged.ids[i]);
        batten_builder_end(records);
    }
    batten_array *rows = NULL;
    batten_table *table = NULL;
    struct ArrowArrayStream stream;
    batten_status status;
    BT_TRY_OR_DONE(batten_builder_finish(records, NULL, &rows, &test_error));
    BT_TRY_OR_DONE(batten_table_new(batten_array_schema(rows), &rows, 1, &table, &test_error));
    BT_TRY_OR_DONE(batten_table_export(table, &stream, &test_error));
    status = batten_writer_add_columns(log->writer, &stream, NULL, &test_error);
done:
    batten_table_release(table);
    batten_array_release(rows);
    batten_builder_free(records);
    return status;
}

static batten_status change_columns(logbook *log) {
    if (log->acknowledged.count == 0) return BATTEN_OK;
    log->in_flight.has_twin = !log->acknowledged.has_twin;
    if (log->in_flight.has_twin) return add_twin(log);
    return batten_writer_drop_columns(log->writer, (const char *[]){"twin"}, 1, NULL, &test_error);
}

static batten_status update_metadata(const logbook *log) {
    if (log->acknowledged.count == 0) return BATTEN_OK;
    char text[32];
    (void)snprintf(text, sizeof text, "%d", (int)log->next_number);
    batten_key_value pair = {bt_text("next"), bt_text(text)};
    return batten_writer_update_metadata(log->writer, &pair, 1, &test_error);
}

static batten_status close_writer(logbook *log) {
    batten_writer *writer = log->writer;
    log->writer = NULL;
    return batten_writer_close(writer, &test_error);
}

static batten_status compact(logbook *log) {
    BT_TRY(close_writer(log));
    if (log->acknowledged.count == 0) return BATTEN_OK;
    batten_maintain_options options = {
        .struct_size = sizeof options, .filesystem = disk_filesystem(log->disk), .threads = 1};
    return batten_compact(log->layout.path, &options, NULL, &test_error);
}

static batten_status take(logbook *log, log_step step) {
    batten_writer_options options = {
        .struct_size = sizeof options,
        .format = log->layout.format,
        .batch_rows = log->merges ? 0 : 1,
        .merge = log->merges ? BATTEN_MERGE_ALWAYS : BATTEN_MERGE_NEVER,
        .threads = 1,
        .no_sync = log->no_sync,
        .filesystem = disk_filesystem(log->disk),
    };
    if (!log->writer)
        BT_TRY(batten_writer_open(log->layout.path, &options, &log->writer, &test_error));
    assert_int_equal(batten_writer_num_rows(log->writer), log->acknowledged.count);
    switch (step) {
    case STEP_APPEND: return append_row(log, 0);
    case STEP_APPEND_LARGE: return append_row(log, IS_LARGE);
    case STEP_WIDEN: return append_row(log, HAS_NEW_FIELD);
    case STEP_TRUNCATE:
        log->in_flight.count = log->in_flight.count * 2 / 3;
        return batten_writer_truncate(log->writer, log->in_flight.count, &test_error);
    case STEP_KEEP_LAST: return keep_last(log);
    case STEP_DELETE: return delete_middle_row(log);
    case STEP_CHANGE_COLUMNS: return change_columns(log);
    case STEP_UPDATE_METADATA: return update_metadata(log);
    case STEP_COMPACT: return compact(log);
    case STEP_CLOSE: return close_writer(log);
    case STEP_ABANDON:
        batten_writer_abandon(log->writer);
        log->writer = NULL;
        return BATTEN_OK;
    default: return extend(log, step);
    }
}

batten_status logbook_take(logbook *log, log_step step) {
    log->in_flight = log->acknowledged;
    BT_TRY(take(log, step));
    log->acknowledged = log->in_flight;
    return BATTEN_OK;
}

void logbook_fill_a_tier(logbook *log) {
    log->merges = true;
    for (int i = 0; i < BT_TIER_WIDTH; i++) assert_ok(logbook_take(log, STEP_APPEND));
}

void logbook_crash_and_recheck(logbook *log) {
    batten_writer_abandon(log->writer);
    log->writer = NULL;
    disk_revive(log->disk);
    log->acknowledged = log->in_flight = *logbook_check(log, log->disk);
}

static void check_values(batten_value row, int64_t id) {
    assert_true(batten_value_float(batten_value_field(row, "rate")) ==
                (id & HAS_NEW_FIELD ? 0.5 : 1));
    batten_value twin = batten_value_field(row, "twin");
    assert_true(batten_value_is_null(twin) || batten_value_int(twin) == id);
    batten_tensor weights;
    assert_ok(batten_value_tensor(batten_value_field(row, "weights"), &weights, &test_error));
    assert_int_equal(weights.shape[1], width_of(id));
    bool are_right = true;
    for (int64_t i = 0; i < 2 * weights.shape[1]; i++)
        are_right &= ((const float *)weights.data)[i] == weight_of(id, i);
    assert_true(are_right);
    batten_owner_release(weights.owner);
}

static bool are_same(const log_rows *a, const log_rows *b) {
    return a->count == b->count && a->has_twin == b->has_twin &&
           memcmp(a->ids, b->ids, (size_t)a->count * sizeof *a->ids) == 0;
}

/* Releases the dataset, which is NULL for a log that does not exist. */
static const log_rows *check_rows(const logbook *log, batten_dataset *dataset) {
    log_rows found = {0};
    batten_table *table = NULL;
    if (dataset) {
        assert_false(batten_dataset_is_cut(dataset));
        size_t index;
        found.has_twin =
            batten_schema_find(batten_dataset_schema(dataset), "twin", &index, NULL) == BATTEN_OK;
        assert_ok(batten_dataset_read(dataset, NULL, &table, &test_error));
        assert_true(batten_table_num_rows(table) <= LOGBOOK_MAX_ROWS);
    }
    for (; table && found.count < batten_table_num_rows(table); found.count++) {
        int64_t index;
        const batten_array *chunk = batten_table_locate(table, found.count, &index);
        batten_value row = batten_array_at(chunk, index);
        found.ids[found.count] = batten_value_int(batten_value_field(row, "id"));
        check_values(row, found.ids[found.count]);
    }
    batten_table_release(table);
    batten_dataset_release(dataset);
    if (are_same(&found, &log->acknowledged)) return &log->acknowledged;
    if (are_same(&found, &log->in_flight)) return &log->in_flight;
    fail_msg("invariant 3: %s has %d rows; %d were acknowledged, and %d in flight",
             log->layout.path, (int)found.count, (int)log->acknowledged.count,
             (int)log->in_flight.count);
    return NULL;
}

static const batten_dataset_options strict = {
    .struct_size = sizeof strict, .checksums = BATTEN_CHECKSUMS_ALWAYS, .threads = 1};

const log_rows *logbook_check(const logbook *log, test_disk *disk) {
    batten_dataset_options options = strict;
    options.filesystem = disk_filesystem(disk);
    batten_dataset *dataset;
    batten_status status = batten_dataset_open(log->layout.path, &options, &dataset, &test_error);
    if (status != BATTEN_IO || test_error.system_errno != ENOENT) assert_ok(status);
    return check_rows(log, dataset);
}

static void keep_bytes(void *context) {
    (void)context;
}

static void check_if_arrow_file(void *log, const char *path, batten_bytes content) {
    if (strcmp(path, "/run.arrow") != 0) return;
    batten_bytes stream = {content.data + 8, content.size - 8};
    batten_dataset *dataset;
    assert_ok(batten_dataset_open_bytes(stream, keep_bytes, NULL, "its stream", &strict, &dataset,
                                        &test_error));
    check_rows(log, dataset);
}

void logbook_check_embedded_stream(const logbook *log, const test_disk *disk) {
    if (strcmp(log->layout.path, "/run.arrow") == 0)
        disk_each_file(disk, check_if_arrow_file, (void *)log);
}
