/* Random lives of a log on a disk that may lose power after any operation.
 *
 *     BATTEN_SEED    the first life's seed; a failure prints its own
 *     BATTEN_LIVES   how many for each layout
 *     BATTEN_IMAGES  a folder that gets a sample of the images, for other libraries to read */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "commit/file/snapshot.h"
#include "support/check.h"
#include "support/logbook.h"

enum { STEPS_PER_LIFE = 14, IMAGES_PER_OPERATION = 2, RESUME_ONE_IN = 24, SAVE_ONE_IN = 16 };

typedef struct life {
    logbook log;
    uint64_t random;
    bool is_second_crash;
    bool size_outruns_data;
} life;

static uint64_t seed_at_hand;
static int64_t image_count;

static bool one_in(life *self, uint64_t odds) {
    return test_random(&self->random) % odds == 0;
}

static void save_file(void *folder, const char *path, batten_bytes content) {
    char target[600];
    (void)snprintf(target, sizeof target, "%s%s", (const char *)folder, path);
    char *slash = strrchr(target, '/');
    *slash = '\0';
    mkdir(target, 0777);
    *slash = '/';
    FILE *file = fopen(target, "wb");
    if (!file) abort();
    if (content.size > 0)
        assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

static void save_image(const life *self, const test_disk *image) {
    char folder[500], text[16 * LOGBOOK_MAX_ROWS];
    (void)snprintf(folder, sizeof folder, "%s/%" PRId64, getenv("BATTEN_IMAGES"), image_count);
    const log_rows *states[] = {&self->log.acknowledged, &self->log.in_flight};
    size_t size = 0;
    for (size_t i = 0; i < 2; i++) {
        for (int64_t row = 0; row < states[i]->count; row++) {
            size +=
                (size_t)snprintf(text + size, sizeof text - size, "%d ", (int)states[i]->ids[row]);
        }
        text[size++] = '\n';
    }
    save_file(folder, "/allowed_ids", (batten_bytes){(const uint8_t *)text, size});
    disk_each_file(image, save_file, folder);
}

static void cut_power(void *context);

/* A resumed writer must be able to go on, and to survive a second crash while it resumes. */
static void resume_image(life *self, test_disk *image, const log_rows *found) {
    life *second = malloc(sizeof *second);
    if (!second) abort();
    *second = (life){{image, self->log.layout, NULL, *found, *found, self->log.next_number,
                      .merges = self->log.merges},
                     self->random,
                     true};
    disk_watch(image, cut_power, second);
    assert_ok(logbook_take(&second->log, STEP_APPEND));
    assert_ok(logbook_take(&second->log, STEP_CLOSE));
    logbook_check(&second->log, image);
    free(second);
}

static void cut_power(void *context) {
    life *self = context;
    for (int i = 0; i < (self->is_second_crash ? 1 : IMAGES_PER_OPERATION); i++) {
        test_disk *image = disk_after_power_cut(self->log.disk, &self->random);
        const log_rows *found = logbook_check(&self->log, image);
        if (!self->is_second_crash) logbook_check_embedded_stream(&self->log, image);
        image_count++;
        bool suits_others = !self->is_second_crash && !self->size_outruns_data;
        if (one_in(self, SAVE_ONE_IN) && suits_others && getenv("BATTEN_IMAGES"))
            save_image(self, image);
        if (!self->is_second_crash && one_in(self, RESUME_ONE_IN)) resume_image(self, image, found);
        disk_free(image);
    }
}

/* Invariant 1: from now on the disk fails the test if a committed byte changes. */
static void protect_committed_bytes(logbook *log) {
    if (log->acknowledged.count == 0 || *bt_path_name(log->layout.path) == '\0') return;
    bt_file *file;
    bt_snapshot *snapshot;
    bt_read_options options = bt_read_defaults();
    assert_ok(bt_file_open(disk_filesystem(log->disk), log->layout.path, BATTEN_OPEN_READ, &file,
                           &test_error));
    assert_ok(bt_snapshot_open(file, &options, &snapshot, &test_error));
    size_t marker = log->layout.format == BATTEN_FORMAT_ARROW ? BT_MARKER_SIZE : 0;
    disk_protect(log->disk, log->layout.path, snapshot->reader->source->size - marker);
    bt_release(snapshot);
    bt_release(file);
}

/* Until the next writer has opened the log, a power cut may still undo the killed one's step. */
static void resume_after_kill(life *self) {
    logbook *log = &self->log;
    batten_writer_abandon(log->writer);
    log->writer = NULL;
    disk_revive(log->disk);
    batten_writer_options options = {.struct_size = sizeof options,
                                     .format = log->layout.format,
                                     .filesystem = disk_filesystem(log->disk)};
    assert_ok(batten_writer_open(log->layout.path, &options, &log->writer, &test_error));
    logbook_crash_and_recheck(log);
    cut_power(self);
}

static void live(test_layout layout, uint64_t seed) {
    life *self = calloc(1, sizeof *self);
    if (!self) abort();
    self->random = seed_at_hand = seed;
    self->size_outruns_data = one_in(self, 4);
    logbook *log = &self->log;
    *log = (logbook){disk_new(self->size_outruns_data), layout};
    if (seed % 2 == 0) logbook_fill_a_tier(log);
    disk_watch(log->disk, cut_power, self);
    for (int i = 0; i < STEPS_PER_LIFE; i++) {
        log_step step =
            one_in(self, 3) ? STEP_APPEND : (log_step)(test_random(&self->random) % STEP_COUNT);
        if (one_in(self, 2))
            disk_fail_after(log->disk, (int64_t)(test_random(&self->random) % 32), DISK_KILL);
        batten_status status = logbook_take(log, step);
        bool was_killed = disk_failed_operation(log->disk) != NULL;
        disk_fail_after(log->disk, -1, 0);
        if (was_killed) {
            resume_after_kill(self);
        } else {
            assert_ok(status);
            cut_power(self);
        }
        protect_committed_bytes(log);
    }
    assert_ok(logbook_take(log, STEP_CLOSE));
    assert_int_equal(disk_open_files(log->disk), 0);
    disk_free(log->disk);
    free(self);
    seed_at_hand = 0;
}

static void every_image_holds_the_invariants(void **state) {
    uint64_t first = test_setting("BATTEN_SEED", 1), lives = test_setting("BATTEN_LIVES", 6);
    for (uint64_t seed = first; seed < first + lives; seed++)
        live(*(const test_layout *)*state, seed);
}

static bool is_live(const logbook *log, test_disk *disk) {
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .filesystem = disk_filesystem(disk)};
    batten_dataset *dataset;
    assert_ok(batten_dataset_open(log->layout.path, &options, &dataset, &test_error));
    bool result = batten_dataset_is_live(dataset);
    batten_dataset_release(dataset);
    return result;
}

static void check_stays_closed(const logbook *log, uint64_t *random) {
    for (int i = 0; i < 20; i++) {
        test_disk *image = disk_after_power_cut(log->disk, random);
        logbook_check(log, image);
        assert_false(is_live(log, image));
        disk_free(image);
    }
}

static void resume_and_close_are_durable_themselves(void **state) {
    (void)state;
    uint64_t random = 1;
    for (const test_layout *layout = logbook_layouts; *bt_path_name(layout->path); layout++) {
        logbook log = {disk_new(false), *layout, .no_sync = true};
        assert_ok(logbook_take(&log, STEP_EXTEND));
        assert_ok(logbook_take(&log, STEP_CLOSE));
        log.no_sync = false;
        assert_ok(logbook_take(&log, STEP_ABANDON));
        check_stays_closed(&log, &random);
        assert_ok(logbook_take(&log, STEP_APPEND));
        assert_ok(logbook_take(&log, STEP_CLOSE));
        check_stays_closed(&log, &random);
        disk_free(log.disk);
    }
}

static int name_failed_seed(void **state) {
    (void)state;
    if (seed_at_hand)
        print_error("replay with BATTEN_SEED=%" PRIu64 " BATTEN_LIVES=1\n", seed_at_hand);
    return 0;
}

int main(void) {
    static const char *const names[] = {"parquet", "arrow", "arrows", "parquet_folder",
                                        "arrow_folder"};
    struct CMUnitTest tests[LOGBOOK_LAYOUTS + 1] = {
        [LOGBOOK_LAYOUTS] = cmocka_unit_test(resume_and_close_are_durable_themselves)};
    for (size_t i = 0; i < LOGBOOK_LAYOUTS; i++) {
        tests[i] = (struct CMUnitTest){names[i], every_image_holds_the_invariants, NULL,
                                       name_failed_seed, (void *)&logbook_layouts[i]};
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    print_message("%" PRId64 " power-cut images\n", image_count);
    return failures;
}
