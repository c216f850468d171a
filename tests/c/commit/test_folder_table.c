/* A folder's keys, partitions, merges and edits, under power cuts and under failing operations and
 * allocations. Each row's values follow from its id, so a list of ids is the model.
 *
 * BATTEN_LIVES says how often the steps are run under power cuts, each time with other cuts. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "batten/batten.h"
#include "io/file.h"
#include "support/bucket.h"
#include "support/check.h"
#include "support/disk.h"
#include "type/schema.h"

#define FOLDER "/t/"

enum { MAX_ROWS = 128, NO_MEMORY = -100 };

typedef enum step {
    APPEND,
    ADD_COLUMN,
    DELETE,
    COMPACT,
    DROP_COLUMN,
    KEEP_LAST,
    TRUNCATE,
    CLOSE
} step;

/* The second compaction finds the first one's parts interleaved. */
static const step steps[] = {APPEND, APPEND, COMPACT,     APPEND,    ADD_COLUMN, DELETE, APPEND,
                             CLOSE,  APPEND, DROP_COLUMN, KEEP_LAST, TRUNCATE,   CLOSE};
enum { STEP_TOTAL = sizeof steps / sizeof *steps };

typedef struct model {
    int64_t ids[MAX_ROWS];
    int64_t count;
    bool has_extra; /* The column that is added and dropped. */
} model;

typedef struct table {
    test_disk *disk;
    bool is_partitioned;
    batten_writer *writer;
    model acknowledged, in_flight;
    uint64_t random;
    const batten_filesystem *store; /* If set, writers use it in place of the disk. */
} table;

static int64_t image_count;

static batten_status open_writer(table *self) {
    static const char *const keys[] = {"k"};
    batten_writer_options options = {.struct_size = sizeof options,
                                     .threads = 1,
                                     .filesystem =
                                         self->store ? self->store : disk_filesystem(self->disk),
                                     .partition_by = keys,
                                     .partition_count = self->is_partitioned,
                                     .merge = BATTEN_MERGE_ALWAYS};
    return self->writer ? BATTEN_OK
                        : batten_writer_open(FOLDER, &options, &self->writer, &test_error);
}

/* Four rows, two to a partition, under a key that makes a retry safe. */
static batten_status append(table *self, int64_t serial) {
    batten_builder *rows;
    BT_TRY(batten_builder_new(&rows, &test_error));
    for (int64_t id = 4 * serial; id < 4 * serial + 4; id++) {
        self->in_flight.ids[self->in_flight.count++] = id;
        batten_builder_begin_record(rows);
        batten_builder_int(batten_builder_key(rows, "id"), id);
        batten_builder_int(batten_builder_key(rows, "k"), id / 2 % 2);
        if (self->in_flight.has_extra) batten_builder_int(batten_builder_key(rows, "extra"), -id);
        batten_builder_end(rows);
    }
    uint8_t key = (uint8_t)('a' + serial);
    batten_status status =
        batten_writer_begin_with_key(self->writer, (batten_bytes){&key, 1}, &test_error);
    if (status == BATTEN_OK) status = batten_writer_append(self->writer, rows, &test_error);
    if (status == BATTEN_OK) status = batten_writer_commit(self->writer, &test_error);
    batten_builder_free(rows);
    return status;
}

static batten_status add_column(table *self) {
    batten_builder *values;
    BT_TRY(batten_builder_new(&values, &test_error));
    for (int64_t i = 0; i < self->in_flight.count; i++) {
        batten_builder_begin_record(values);
        batten_builder_int(batten_builder_key(values, "extra"), -self->in_flight.ids[i]);
        batten_builder_end(values);
    }
    self->in_flight.has_extra = true;
    batten_array *rows = NULL;
    batten_table *column = NULL;
    struct ArrowArrayStream stream;
    batten_status status;
    BT_TRY_OR_DONE(batten_builder_finish(values, NULL, &rows, &test_error));
    BT_TRY_OR_DONE(batten_table_new(batten_array_schema(rows), &rows, 1, &column, &test_error));
    BT_TRY_OR_DONE(batten_table_export(column, &stream, &test_error));
    status = batten_writer_add_columns(self->writer, &stream, NULL, &test_error);
done:
    batten_table_release(column);
    batten_array_release(rows);
    batten_builder_free(values);
    return status;
}

static batten_status delete_some(table *self) {
    model *rows = &self->in_flight;
    int64_t kept = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        if (rows->ids[i] != 1 && rows->ids[i] < 13) rows->ids[kept++] = rows->ids[i];
    }
    rows->count = kept;
    batten_filter *filter;
    BT_TRY(batten_filter_parse((const char *[]){"id == 1 or id >= 13"}, 1, &filter, &test_error));
    batten_status status = batten_writer_delete(self->writer, filter, NULL, NULL, &test_error);
    batten_filter_free(filter);
    return status;
}

static batten_status take(table *self, size_t index) {
    model *rows = &self->in_flight;
    *rows = self->acknowledged;
    BT_TRY(open_writer(self));
    batten_writer *writer = self->writer;
    batten_maintain_options options = {sizeof options, 1, disk_filesystem(self->disk)};
    switch (steps[index]) {
    case APPEND: return append(self, (int64_t)index);
    case ADD_COLUMN: return add_column(self);
    case DELETE: return delete_some(self);
    case COMPACT: return batten_compact(FOLDER, &options, NULL, &test_error);
    case DROP_COLUMN:
        rows->has_extra = false;
        return batten_writer_drop_columns(writer, (const char *[]){"extra"}, 1, NULL, &test_error);
    case KEEP_LAST:
        rows->count -= 3;
        memmove(rows->ids, rows->ids + 3, (size_t)rows->count * sizeof *rows->ids);
        return batten_writer_keep_last(writer, rows->count, NULL, &test_error);
    case TRUNCATE:
        rows->count -= 5;
        return batten_writer_truncate(writer, rows->count, &test_error);
    default: self->writer = NULL; return batten_writer_close(writer, &test_error);
    }
}

static void take_surely(table *self, size_t index) {
    assert_ok(take(self, index));
    self->acknowledged = self->in_flight;
}

static model read_back(test_disk *disk) {
    batten_dataset_options options = {sizeof options, BATTEN_CHECKSUMS_ALWAYS, 1,
                                      .filesystem = disk_filesystem(disk)};
    batten_dataset *dataset;
    batten_table *rows;
    model found = {0};
    batten_status status = batten_dataset_open(FOLDER, &options, &dataset, &test_error);
    if (status == BATTEN_IO && test_error.system_errno == ENOENT) return found;
    assert_ok(status);
    assert_int_equal(batten_dataset_num_warnings(dataset), 0); /* No part is missing. */
    assert_ok(batten_dataset_read(dataset, NULL, &rows, &test_error));
    found.has_extra = batten_schema_num_children(batten_dataset_schema(dataset)) == 3;
    for (; found.count < batten_table_num_rows(rows); found.count++) {
        int64_t index;
        const batten_array *chunk = batten_table_locate(rows, found.count, &index);
        batten_value row = batten_array_at(chunk, index);
        int64_t id = found.ids[found.count] = batten_value_int(batten_value_field(row, "id"));
        assert_int_equal(batten_value_int(batten_value_field(row, "k")), id / 2 % 2);
        if (found.has_extra)
            assert_int_equal(batten_value_int(batten_value_field(row, "extra")), -id);
    }
    batten_table_release(rows);
    batten_dataset_release(dataset);
    return found;
}

static bool are_same(const model *a, const model *b) {
    return a->count == b->count && a->has_extra == b->has_extra &&
           memcmp(a->ids, b->ids, (size_t)a->count * sizeof *a->ids) == 0;
}

/* Whatever the cut leaves must be one of the two states, and a writer must be able to resume it. */
static void cut_power(void *context) {
    table *self = context;
    for (int i = 0; i < 3; i++) {
        table image = {disk_after_power_cut(self->disk, &self->random), self->is_partitioned};
        model found = read_back(image.disk);
        image_count++;
        assert_true(are_same(&found, &self->acknowledged) || are_same(&found, &self->in_flight));
        if (i == 0) {
            assert_ok(open_writer(&image));
            assert_ok(batten_writer_close(image.writer, &test_error));
            model resumed = read_back(image.disk);
            assert_true(are_same(&found, &resumed));
        }
        disk_free(image.disk);
    }
}

static void every_power_cut_leaves_a_committed_state(void **state) {
    (void)state;
    for (uint64_t run = 0; run < 2 * test_setting("BATTEN_LIVES", 1); run++) {
        table self = {disk_new(false), .is_partitioned = run % 2, .random = 1 + run / 2};
        disk_watch(self.disk, cut_power, &self);
        for (size_t i = 0; i < STEP_TOTAL; i++) {
            take_surely(&self, i);
            cut_power(&self);
        }
        assert_int_equal(disk_open_files(self.disk), 0);
        disk_free(self.disk);
    }
}

/* The writer gives the partitions a log, which must be whole before it can hide their files. */
static void adopting_written_partitions_survives_power_cuts(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        table self = {disk_new(false), true, .random = seed};
        batten_builder *rows;
        assert_ok(batten_builder_new(&rows, &test_error));
        batten_builder_begin_record(rows);
        batten_builder_int(batten_builder_key(rows, "id"), 0);
        batten_builder_int(batten_builder_key(rows, "k"), 0);
        batten_builder_end(rows);
        assert_ok(open_writer(&self));
        assert_ok(batten_writer_append(self.writer, rows, &test_error));
        assert_ok(batten_writer_close(self.writer, &test_error));
        batten_builder_free(rows);
        /* The simulated disk cannot rename a tree, so this stands in for a whole write. */
        const batten_filesystem *files = disk_filesystem(self.disk);
        assert_int_equal(files->remove(files->context, FOLDER "_MANIFEST.jsonl"), 0);
        assert_int_equal(files->sync_folder(files->context, FOLDER), 0);

        self.writer = NULL;
        self.acknowledged = self.in_flight = read_back(self.disk);
        assert_int_equal(self.acknowledged.count, 1);
        disk_watch(self.disk, cut_power, &self);
        assert_ok(open_writer(&self));
        assert_ok(batten_writer_close(self.writer, &test_error));
        disk_free(self.disk);
    }
}

/* A part must never outlast the name of the log, and only a few cuts of a first commit show it. */
static void a_first_commit_survives_many_power_cuts(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        table self = {disk_new(false), .random = seed};
        disk_watch(self.disk, cut_power, &self);
        take_surely(&self, 0);
        batten_writer_abandon(self.writer);
        disk_free(self.disk);
    }
}

static void a_first_commit_of_metadata_is_durable(void **state) {
    (void)state;
    table self = {disk_new(false), .random = 1};
    assert_ok(open_writer(&self));
    batten_key_value pair = {bt_text("key"), bt_text("value")};
    assert_ok(batten_writer_update_metadata(self.writer, &pair, 1, &test_error));
    for (int i = 0; i < 20; i++) {
        test_disk *image = disk_after_power_cut(self.disk, &self.random);
        batten_dataset_options options = {sizeof options, .filesystem = disk_filesystem(image)};
        batten_dataset *dataset;
        assert_ok(batten_dataset_open(FOLDER, &options, &dataset, &test_error));
        assert_non_null(bt_schema_lookup(batten_dataset_schema(dataset), "key"));
        batten_dataset_release(dataset);
        disk_free(image);
    }
    batten_writer_abandon(self.writer);
    disk_free(self.disk);
}

typedef struct download {
    const table *self;
    const char *folder;
} download;

/* Copies a file or a folder from the store to the same path on the disk, durably. */
static batten_status download_entry(void *context, const char *name, bool is_folder,
                                    batten_error *err) {
    const download *parent = context;
    const batten_filesystem *store = parent->self->store,
                            *disk = disk_filesystem(parent->self->disk);
    char *path = bt_path_join(parent->folder, name);
    if (is_folder) {
        assert_ok(bt_folder_make(disk, path, true, err));
        assert_ok(
            bt_folder_list(store, path, download_entry, &(download){parent->self, path}, err));
    } else {
        bt_file *from, *to;
        uint8_t bytes[1 << 14];
        size_t size;
        assert_ok(bt_file_open(store, path, BATTEN_OPEN_READ, &from, err));
        assert_ok(bt_file_read_some(from, 0, bytes, sizeof bytes, &size, err));
        assert_true(size < sizeof bytes);
        assert_ok(bt_file_open(disk, path, BATTEN_OPEN_CREATE, &to, err));
        assert_ok(bt_file_write(to, 0, bytes, size, err));
        assert_ok(bt_file_sync(to, err));
        assert_ok(bt_folder_sync(disk, parent->folder, err));
        bt_release(from);
        bt_release(to);
    }
    bt_free(path);
    return BATTEN_OK;
}

/* Such a folder keeps its log of objects, whose files take other barriers than a manifest does. */
static void a_folder_from_an_object_store_survives_power_cuts_on_a_disk(void **state) {
    (void)state;
    bucket store = {0};
    bucket_client client;
    bucket_connect(&store, &client);
    table self = {disk_new(false), .random = 1, .store = &client.filesystem};
    take_surely(&self, 0);
    assert_ok(batten_writer_close(self.writer, &test_error));
    self.writer = NULL;
    assert_ok(download_entry(&(download){&self, "/"}, "t", true, &test_error));
    self.store = NULL;
    disk_watch(self.disk, cut_power, &self);
    for (size_t i = 1; i < STEP_TOTAL; i++) {
        take_surely(&self, i);
        cut_power(&self);
    }
    disk_free(self.disk);
    bucket_free(&store);
}

/* Gives one step the fault. False if the step had too few operations to meet it. */
static bool try_fault(table *self, size_t index, int code, int64_t count) {
    if (code == NO_MEMORY) {
        bt_fail_allocation_after(count);
    } else {
        disk_fail_after(self->disk, count, code);
    }
    batten_status status = take(self, index);
    bool has_failed = code == NO_MEMORY ? bt_fail_allocation_after(-1)
                                        : disk_failed_operation(self->disk) != NULL;
    disk_fail_after(self->disk, -1, 0);
    if (!has_failed) assert_ok(status);
    batten_writer_abandon(self->writer);
    self->writer = NULL;
    disk_revive(self->disk);

    model found = read_back(self->disk);
    bool is_done = are_same(&found, &self->in_flight);
    assert_true(is_done || (status != BATTEN_OK && are_same(&found, &self->acknowledged)));
    /* An append is repeated without a look at whether it took effect. */
    if (!is_done || steps[index] == APPEND) take_surely(self, index);
    found = read_back(self->disk);
    assert_true(are_same(&found, &self->in_flight));
    batten_writer_abandon(self->writer);
    assert_int_equal(disk_open_files(self->disk), 0);
    return has_failed;
}

static void fail_each_in_turn(int code, int64_t stride) {
    if (getenv("BATTEN_EVERY_FAULT")) stride = 1;
    for (size_t run = 0; run < 2 * (size_t)STEP_TOTAL; run++) {
        size_t target = run / 2;
        bool has_failed = true;
        for (int64_t count = (int64_t)run % stride; has_failed; count += stride) {
            table self = {disk_new(false), run % 2};
            for (size_t i = 0; i < target; i++) take_surely(&self, i);
            has_failed = try_fault(&self, target, code, count);
            disk_free(self.disk);
        }
    }
}

static void io_errors(void **state) {
    (void)state;
    fail_each_in_turn(EIO, 7);
}

static void kills(void **state) {
    (void)state;
    fail_each_in_turn(DISK_KILL, 7);
}

static void no_memory(void **state) {
    (void)state;
    fail_each_in_turn(NO_MEMORY, 53);
}

static void a_merge_that_lacks_space_does_not_fail_close(void **state) {
    (void)state;
    int64_t skipped = 0;
    for (int64_t count = 0, has_failed = true; has_failed; count++) {
        table self = {disk_new(false)};
        take_surely(&self, 0);
        take_surely(&self, 1);
        disk_fail_after(self.disk, count, ENOSPC);
        batten_status status = take(&self, STEP_TOTAL - 1);
        has_failed = disk_failed_operation(self.disk) != NULL;
        assert_ok(status);
        skipped += has_failed;
        disk_fail_after(self.disk, -1, 0);
        model found = read_back(self.disk);
        assert_true(are_same(&found, &self.acknowledged));
        disk_free(self.disk);
    }
    assert_true(skipped > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_power_cut_leaves_a_committed_state),
        cmocka_unit_test(adopting_written_partitions_survives_power_cuts),
        cmocka_unit_test(a_first_commit_survives_many_power_cuts),
        cmocka_unit_test(a_first_commit_of_metadata_is_durable),
        cmocka_unit_test(a_folder_from_an_object_store_survives_power_cuts_on_a_disk),
        cmocka_unit_test(io_errors),
        cmocka_unit_test(kills),
        cmocka_unit_test(no_memory),
        cmocka_unit_test(a_merge_that_lacks_space_does_not_fail_close),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    print_message("%" PRId64 " power-cut images\n", image_count);
    return failures;
}
