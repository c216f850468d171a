/* Partitioned writes under failures: the folder appears whole, or nothing is left. */
#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "batten/batten.h"
#include "support/check.h"

enum { ROWS = 3, FILES = 3, OPEN_FOLDERS = 16 };

static char scratch[256], target[PATH_MAX];
static batten_array *rows;

static int count_entry(void *count, const char *name, bool is_folder) {
    (void)name, (void)is_folder;
    ++*(int *)count;
    return 0;
}

static int count_entries(const char *folder) {
    int count = 0;
    assert_int_equal(batten_local_filesystem()->list(NULL, folder, count_entry, &count), 0);
    return count;
}

static int remove_below(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

static void clear_scratch(void) {
    assert_int_equal(nftw(scratch, remove_below, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS), 0);
}

static int set_up(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/batten-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(scratch));
    (void)snprintf(target, sizeof target, "%s/out", scratch);
    batten_builder *builder;
    assert_ok(batten_builder_new(&builder, &test_error));
    for (int i = 0; i < ROWS; i++) {
        batten_builder_begin_record(builder);
        batten_builder_string(batten_builder_key(builder, "name"), i < ROWS / 2 ? "A" : "a");
        batten_builder_int(batten_builder_key(builder, "id"), i);
        batten_builder_date(batten_builder_key(builder, "day"), i);
        batten_builder_end(builder);
    }
    assert_ok(batten_builder_finish(builder, NULL, &rows, &test_error));
    batten_builder_free(builder);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    batten_array_release(rows);
    clear_scratch();
    return remove(scratch);
}

static batten_writer_options options_for(const batten_filesystem *filesystem) {
    static const char *const keys[] = {"name", "day"};
    return (batten_writer_options){.struct_size = sizeof(batten_writer_options),
                                   .threads = 1,
                                   .no_sync = filesystem == NULL,
                                   .filesystem = filesystem,
                                   .partition_by = keys,
                                   .partition_count = 2};
}

static batten_status write_rows(const batten_filesystem *filesystem) {
    batten_writer_options options = options_for(filesystem);
    batten_writer *writer;
    batten_status status = batten_writer_open_whole(target, &options, &writer, &test_error);
    if (status == BATTEN_OK) status = batten_writer_append_array(writer, rows, &test_error);
    if (status == BATTEN_OK) return batten_writer_close(writer, &test_error);
    batten_writer_abandon(writer);
    return status;
}

static batten_status read_rows(void) {
    batten_dataset_options options = {.struct_size = sizeof options, .threads = 1};
    batten_dataset *dataset;
    batten_table *table = NULL;
    batten_status status = batten_dataset_open(target, &options, &dataset, &test_error);
    if (status == BATTEN_OK) status = batten_dataset_read(dataset, NULL, &table, &test_error);
    if (status == BATTEN_OK) {
        assert_int_equal(batten_dataset_num_files(dataset), FILES);
        assert_int_equal(batten_dataset_num_rows(dataset), ROWS);
        const batten_schema *schema = batten_table_schema(table);
        assert_string_equal(batten_schema_name(batten_schema_child(schema, 0)), "name");
        assert_int_equal(batten_schema_type(batten_schema_child(schema, 2)), BATTEN_TYPE_DATE32);
    }
    batten_table_release(table);
    batten_dataset_release(dataset);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (int64_t count = 0, has_failed = true; has_failed; count++) {
        clear_scratch();
        bt_fail_allocation_after(count);
        batten_status status = write_rows(NULL);
        has_failed = bt_fail_allocation_after(-1);
        if (status == BATTEN_OK) {
            assert_ok(read_rows());
        } else {
            assert_fails(status, BATTEN_NO_MEMORY, "out");
            assert_int_equal(count_entries(scratch), 0);
        }
    }
    for (int64_t count = 0, has_failed = true; has_failed; count++) {
        bt_fail_allocation_after(count);
        batten_status status = read_rows();
        has_failed = bt_fail_allocation_after(-1);
        if (status != BATTEN_OK) assert_fails(status, BATTEN_NO_MEMORY, "");
    }
}

static int operations_left;

static int fail_in_turn(void) {
    return operations_left-- == 0 ? ENOSPC : 0;
}

static int failing_sync(void *context, void *file) {
    (void)context, (void)file;
    return fail_in_turn();
}

static int failing_sync_folder(void *context, const char *path) {
    (void)context, (void)path;
    return fail_in_turn();
}

static int failing_make_folder(void *context, const char *path) {
    return fail_in_turn() ? ENOSPC : batten_local_filesystem()->make_folder(context, path);
}

static int failing_rename(void *context, const char *from, const char *to, bool replace) {
    return fail_in_turn() ? ENOSPC : batten_local_filesystem()->rename(context, from, to, replace);
}

static void any_operation_may_fail(void **state) {
    (void)state;
    batten_filesystem failing = *batten_local_filesystem();
    failing.sync = failing_sync;
    failing.sync_folder = failing_sync_folder;
    failing.make_folder = failing_make_folder;
    failing.rename = failing_rename;
    for (int exists = 0; exists <= 1; exists++) {
        for (int count = 0;; count++) {
            clear_scratch();
            if (exists) assert_int_equal(mkdir(target, S_IRWXU), 0);
            operations_left = count;
            batten_status status = write_rows(&failing);
            if (operations_left >= 0) {
                assert_ok(status);
                assert_ok(read_rows());
                break;
            }
            assert_fails(status, BATTEN_IO, "out");
            assert_int_equal(count_entries(exists ? target : scratch), 0);
        }
    }
}

static char steps[32];

static int note_step(char step) {
    size_t count = strlen(steps);
    if (count + 1 < sizeof steps) steps[count] = step;
    return 0;
}

static int noting_sync(void *context, void *file) {
    (void)context, (void)file;
    return note_step('f');
}

static int noting_sync_folder(void *context, const char *path) {
    (void)context;
    return note_step(strcmp(path, scratch) == 0 ? 'p' : 'd');
}

static int noting_rename(void *context, const char *from, const char *to, bool replace) {
    note_step('R');
    return batten_local_filesystem()->rename(context, from, to, replace);
}

static void everything_is_durable_before_the_folder_appears(void **state) {
    (void)state;
    clear_scratch();
    batten_filesystem noting = *batten_local_filesystem();
    noting.sync = noting_sync;
    noting.sync_folder = noting_sync_folder;
    noting.rename = noting_rename;
    assert_ok(write_rows(&noting));
    /* Three files, their six folders, the rename, and the parent that has the new name. */
    assert_non_null(strstr(steps, "fffddddddRp"));
}

static const char *folded(const char *path) {
    static char lower[PATH_MAX];
    (void)snprintf(lower, sizeof lower, "%s", path);
    for (char *at = strchr(lower, '='); at && *at; at++) *at = (char)tolower((unsigned char)*at);
    return lower;
}

static int caseless_open(void *context, const char *path, batten_open_mode mode, void **file) {
    return batten_local_filesystem()->open(context, folded(path), mode, file);
}

static int caseless_make_folder(void *context, const char *path) {
    return batten_local_filesystem()->make_folder(context, folded(path));
}

static void values_that_a_disk_confuses_are_refused(void **state) {
    (void)state;
    clear_scratch();
    batten_filesystem caseless = *batten_local_filesystem();
    caseless.open = caseless_open;
    caseless.make_folder = caseless_make_folder;
    assert_fails(write_rows(&caseless), BATTEN_UNSUPPORTED, "differ only in case");
    assert_int_equal(count_entries(scratch), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_operation_may_fail),
        cmocka_unit_test(everything_is_durable_before_the_folder_appears),
        cmocka_unit_test(values_that_a_disk_confuses_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
