/* Maintenance when any one allocation fails: an error, no leak, and no half-made target. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "batten/builder.h"
#include "batten/dataset.h"
#include "batten/maintain.h"
#include "batten/writer.h"
#include "support/check.h"

enum { COMMITS = 3 };

static const batten_maintain_options options = {sizeof options, .threads = 1, .no_sync = true};

static void write_log(const char *path, batten_format format) {
    batten_writer_options writing = {sizeof writing, .format = format, .no_sync = true};
    batten_writer *writer;
    batten_builder *builder;
    assert_ok(batten_builder_new(&builder, &test_error));
    assert_ok(batten_writer_open(path, &writing, &writer, &test_error));
    for (int epoch = 0; epoch < COMMITS; epoch++) {
        batten_builder_begin_record(builder);
        batten_builder_int(batten_builder_key(builder, "epoch"), epoch);
        batten_builder_end(builder);
        assert_ok(batten_writer_append(writer, builder, &test_error));
    }
    assert_ok(batten_writer_close(writer, &test_error));
    batten_builder_free(builder);
}

static void cut_off(const char *path, uint64_t size) {
    batten_file_info info;
    assert_int_equal(batten_local_filesystem()->path_info(NULL, path, &info), 0);
    assert_int_equal(truncate(path, (off_t)(info.size - size)), 0);
}

/* -1 if there is no such file. */
static int64_t take_target_rows(void) {
    batten_dataset *dataset;
    if (access("target.arrow", F_OK) != 0) return -1;
    assert_ok(batten_dataset_open("target.arrow", NULL, &dataset, &test_error));
    int64_t rows = batten_dataset_num_rows(dataset);
    batten_dataset_release(dataset);
    assert_int_equal(unlink("target.arrow"), 0);
    return rows;
}

typedef batten_status (*job)(const char *source, const char *target,
                             const batten_maintain_options *options, batten_report **report,
                             batten_error *err);

static batten_status verify(const char *source, const char *target,
                            const batten_maintain_options *given, batten_report **report,
                            batten_error *err) {
    (void)target;
    return batten_verify(source, given, report, err);
}

static void fail_each_allocation(job call, const char *source, batten_status wanted, int64_t rows) {
    for (int64_t count = 0, has_failed = true; has_failed; count++) {
        batten_report *report;
        bt_fail_allocation_after(count);
        batten_status status = call(source, "target.arrow", &options, &report, &test_error);
        has_failed = bt_fail_allocation_after(-1);
        int64_t written = take_target_rows();
        if (has_failed && status == BATTEN_NO_MEMORY) {
            assert_null(report);
            assert_true(written == -1 || written == rows);
            continue;
        }
        assert_int_equal(status, wanted);
        assert_int_equal(report->rows, rows);
        assert_int_equal(written, call == verify ? -1 : rows);
        assert_null(batten_report_finding(report, report->finding_count));
        batten_report_release(report);
    }
}

static void with_a_cut_file(void **state) {
    (void)state;
    static const struct {
        const char *path;
        uint64_t cut;
        int64_t rows;
    } files[] = {
        {"log.arrow", 1, COMMITS}, {"log.arrows", 20, COMMITS - 1}, {"log.parquet", 1, COMMITS}};
    for (size_t i = 0; i < BT_COUNT_OF(files); i++) {
        write_log(files[i].path, BATTEN_FORMAT_AUTO);
        fail_each_allocation(verify, files[i].path, BATTEN_OK, COMMITS);
        cut_off(files[i].path, files[i].cut);
        fail_each_allocation(batten_recover, files[i].path, BATTEN_OK, files[i].rows);
    }
}

static void with_a_folder_that_lost_a_part(void **state) {
    (void)state;
    write_log("log/", BATTEN_FORMAT_ARROW);
    fail_each_allocation(batten_convert, "log", BATTEN_OK, COMMITS);
    assert_int_equal(unlink("log/part-000001.arrow"), 0);
    fail_each_allocation(verify, "log", BATTEN_CORRUPT, COMMITS - 1);
    fail_each_allocation(batten_recover, "log", BATTEN_OK, COMMITS - 1);
    assert_fails(batten_verify("log", NULL, NULL, &test_error), BATTEN_CORRUPT,
                 "part-000001.arrow");
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_a_cut_file),
        cmocka_unit_test(with_a_folder_that_lost_a_part),
    };
    char folder[] = "maintain-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return chdir("..") != 0 || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) != 0 ||
           failures > 0;
}
