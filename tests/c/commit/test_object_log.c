/* Folders on an object store, under seeded schedules of faults.
 *
 * Writers, a compactor and a follower take turns, and any of them may run inside another's request.
 * BATTEN_SCHEDULES sets how many schedules run, and BATTEN_FIRST_SCHEDULE the first one's seed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "array/array.h"
#include "support/bucket.h"
#include "support/values.h"

#define FOLDER "bucket/run/"

enum { WRITERS = 3, COMPACTOR = WRITERS, FOLLOWER, ACTORS, MAX_ROWS = 256 };

/* Time is simulated, so a pause takes none. */
int nanosleep(const struct timespec *span, struct timespec *left) { /* NOLINT(readability-*) */
    (void)span, (void)left;
    return 0;
}

typedef enum fate { FAILED, UNKNOWN, ACKNOWLEDGED } fate;

typedef struct ids {
    int64_t items[MAX_ROWS];
    size_t count;
} ids;

typedef struct actor {
    bucket_client client;
    bool is_busy;
    batten_writer *writer;
    int64_t unsettled; /* The id, plus one, of a keyed append that it has to repeat; or 0. */
} actor;

typedef struct world {
    bucket store;
    actor actors[ACTORS];
    int steps_left;
    unsigned interleave_percent;
    fate fates[MAX_ROWS];
    int64_t next_id;
    batten_follower *follower;
    ids followed;
} world;

static uint64_t draw(world *state, uint64_t limit) {
    return test_random(&state->store.random) % limit;
}

static batten_status open_writer(bucket_client *client, bool merges, batten_writer **out) {
    batten_writer_options options = {.struct_size = sizeof options,
                                     .format = BATTEN_FORMAT_ARROW,
                                     .threads = 1,
                                     .filesystem = &client->filesystem,
                                     .merge = merges ? BATTEN_MERGE_ALWAYS : BATTEN_MERGE_NEVER};
    return batten_writer_open(FOLDER, &options, out, &test_error);
}

static batten_status append_id(batten_writer *writer, int64_t id, bool has_key) {
    char text[32];
    (void)snprintf(text, sizeof text, "{id:%" PRId64 "}", id);
    batten_array *row = array_of(text, NULL);
    if (has_key) assert_ok(batten_writer_begin_with_key(writer, bt_text(text), &test_error));
    batten_status status = batten_writer_append_array(writer, row, &test_error);
    if (has_key && status == BATTEN_OK) status = batten_writer_commit(writer, &test_error);
    batten_array_release(row);
    return status;
}

/* Only the network fails, so nothing is ever damaged. */
static void expect_no_damage(batten_status status) {
    if (status != BATTEN_IO && status != BATTEN_STALE) assert_ok(status);
}

static void step_writer(world *state, actor *self) {
    if (!self->writer) {
        batten_status status = open_writer(&self->client, draw(state, 2), &self->writer);
        if (status != BATTEN_IO) assert_ok(status);
        if (status != BATTEN_OK) return;
    }
    bool has_key = self->unsettled > 0 || draw(state, 2);
    int64_t id = self->unsettled > 0 ? self->unsettled - 1 : state->next_id++;
    batten_status status = append_id(self->writer, id, has_key);
    if (status != BATTEN_IO) assert_ok(status);
    if (status == BATTEN_OK) state->fates[id] = ACKNOWLEDGED;
    if (status != BATTEN_OK && strstr(test_error.message, "unknown")) state->fates[id] = UNKNOWN;
    self->unsettled = has_key && status != BATTEN_OK ? id + 1 : 0;
    if (self->client.is_dead) {
        batten_writer_abandon(self->writer);
        self->writer = NULL;
    } else if (draw(state, 6) == 0) {
        expect_no_damage(batten_writer_close(self->writer, &test_error));
        self->writer = NULL;
    }
}

static batten_status compact(bucket_client *client) {
    batten_maintain_options options = {
        .struct_size = sizeof options, .threads = 1, .filesystem = &client->filesystem};
    return batten_compact(FOLDER, &options, NULL, &test_error);
}

/* Takes the rows that there are now. */
static batten_status follow(batten_follower **follower, bucket_client *client, ids *seen) {
    batten_dataset_options options = {
        .struct_size = sizeof options, .threads = 1, .filesystem = &client->filesystem};
    batten_status status =
        *follower ? BATTEN_OK : batten_follower_open(FOLDER, &options, 0, follower, &test_error);
    while (status == BATTEN_OK) {
        batten_array *rows;
        int64_t first;
        status = batten_follower_next(*follower, NULL, 0, &first, &rows, &test_error);
        if (!rows) break;
        assert_int_equal(first, seen->count);
        assert_true(seen->count + (size_t)rows->length <= MAX_ROWS);
        const batten_array *column = rows->children[0];
        for (int64_t i = 0; i < rows->length; i++) {
            size_t at = (size_t)(column->offset + i) * sizeof(int64_t);
            seen->items[seen->count++] = (int64_t)bt_load_u64(column->values.data + at);
        }
        batten_array_release(rows);
    }
    return status;
}

static void step(world *state) {
    size_t index = draw(state, 8);
    actor *self = &state->actors[index < ACTORS ? index : index - ACTORS];
    if (self->is_busy) return;
    self->is_busy = true;
    state->steps_left--;
    if (self == &state->actors[FOLLOWER]) {
        expect_no_damage(follow(&state->follower, &self->client, &state->followed));
    } else if (self == &state->actors[COMPACTOR]) {
        if (bucket_count(&state->store, "_COMMITS/") > 0) expect_no_damage(compact(&self->client));
    } else {
        step_writer(state, self);
    }
    self->is_busy = self->client.is_dead = false;
}

static void interleave(void *context) {
    world *state = context;
    while (state->steps_left > 0 && draw(state, 100) < state->interleave_percent) step(state);
}

/* Ends the faults, and lets each writer repeat the keyed append that it could not finish. */
static void settle(world *state) {
    state->store.fault_percent = 0;
    for (actor *each = state->actors; each < state->actors + ACTORS; each++) {
        each->client.may_die = false;
        if (each->unsettled > 0 || each == state->actors) step_writer(state, each);
        if (each->writer) assert_ok(batten_writer_close(each->writer, &test_error));
    }
    bucket_drain(&state->store);
}

static void check_outcome(world *state) {
    bucket_client *client = &state->actors[FOLLOWER].client;
    assert_ok(compact(client));
    assert_int_equal(bucket_count(&state->store, "/part-"), 1);
    batten_follower *reader = NULL;
    ids stored = {0};
    assert_ok(follow(&reader, client, &stored));
    batten_follower_close(reader);
    int copies[MAX_ROWS] = {0};
    for (size_t i = 0; i < stored.count; i++) copies[stored.items[i]]++;
    for (int64_t id = 0; id < state->next_id; id++) {
        assert_true(copies[id] >= (state->fates[id] == ACKNOWLEDGED));
        assert_true(copies[id] <= (state->fates[id] != FAILED));
    }
    assert_ok(follow(&state->follower, client, &state->followed));
    assert_memory_equal(&state->followed, &stored, sizeof stored);
}

static uint64_t schedule_in_progress;

/* Returns how many faults it had. */
static size_t run_schedule(uint64_t seed) {
    schedule_in_progress = seed;
    world state = {.store = {.random = seed * 0x9E3779B97F4A7C15 + 1, .interleave = interleave}};
    state.store.context = &state;
    state.store.fault_percent = 10 + (unsigned)draw(&state, 50);
    state.interleave_percent = (unsigned)draw(&state, 30);
    state.steps_left = seed % 64 == 0 ? 150 : 10; /* The long ones reach merges and checkpoints. */
    for (size_t i = 0; i < ACTORS; i++) {
        bucket_connect(&state.store, &state.actors[i].client);
        state.actors[i].client.may_die = true;
    }
    while (state.steps_left > 0) step(&state);
    settle(&state);
    check_outcome(&state);
    batten_follower_close(state.follower);
    bucket_free(&state.store);
    return state.store.faults;
}

static uint64_t setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void no_schedule_loses_or_doubles_a_commit(void **unused) {
    (void)unused;
    uint64_t first = setting("BATTEN_FIRST_SCHEDULE", 0), count = setting("BATTEN_SCHEDULES", 300);
    size_t faults = 0;
    for (uint64_t seed = first; seed < first + count; seed++) faults += run_schedule(seed);
    print_message("%" PRIu64 " schedules had %zu faults in writing\n", count, faults);
    assert_true(faults >= count);
}

static int name_last_schedule(void **unused) {
    (void)unused;
    print_message("the last schedule was %" PRIu64 "\n", schedule_in_progress);
    return 0;
}

static void commits_and_opening_take_few_requests(void **unused) {
    (void)unused;
    bucket store = {0};
    bucket_client client;
    bucket_connect(&store, &client);
    batten_writer *writer;
    assert_ok(open_writer(&client, false, &writer));
    for (int64_t id = 0; id < 1000; id++) {
        store.requests = 0;
        assert_ok(append_id(writer, id, false));
        assert_true(store.requests <= 3);
    }
    assert_ok(batten_writer_close(writer, &test_error));

    store.requests = 0;
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .filesystem = &client.filesystem};
    batten_follower *follower;
    int64_t first;
    batten_array *rows;
    assert_ok(batten_follower_open(FOLDER, &options, -1, &follower, &test_error));
    assert_ok(batten_follower_next(follower, NULL, 0, &first, &rows, &test_error));
    assert_values(rows, "{id:999}");
    assert_true(store.requests <= 6);
    batten_array_release(rows);
    batten_follower_close(follower);
    bucket_free(&store);
}

static void a_store_must_honour_the_condition(void **unused) {
    (void)unused;
    bucket store = {.ignores_conditions = true};
    bucket_client client;
    bucket_connect(&store, &client);
    batten_writer *writer;
    assert_fails(open_writer(&client, false, &writer), BATTEN_UNSUPPORTED, "one object twice");
    client.filesystem.create_object = NULL;
    assert_fails(open_writer(&client, false, &writer), BATTEN_UNSUPPORTED, "only if the name is");
    assert_int_equal(bucket_count(&store, ""), 0);
    bucket_free(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(no_schedule_loses_or_doubles_a_commit, name_last_schedule),
        cmocka_unit_test(commits_and_opening_take_few_requests),
        cmocka_unit_test(a_store_must_honour_the_condition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
