/* An input is a loader's options and the state that it resumes from. The state is given as the bits
 * in which it differs from a true one, so that the hashes in it do not hide the rest. Whatever
 * state is accepted must give no row twice, and no more rows than it says are left. */
#include "batten/loader.h"
#include "support/exercise.h"
#include "support/shelf.h"

typedef struct settings {
    uint8_t shuffle, batch_size, rank, world_size, worker, workers, drop_last, consumed;
    uint8_t state[sizeof(batten_loader_state)];
} settings;

static void run_pass(const batten_loader *loader, const batten_loader_state *state,
                     const settings *given) {
    batten_pass *pass;
    if (!succeeds(batten_loader_start(loader, state, given->worker, given->workers, &pass,
                                      &fuzz_error))) {
        return;
    }
    uint64_t seen = 0; /* The sample has fewer than 64 rows, and their ids count from 0. */
    for (int64_t left = state->rows - state->position, rows = 1; rows > 0;) {
        batten_minibatch_column ids;
        REQUIRE(succeeds(batten_pass_next(pass, &ids, &rows, &fuzz_error)));
        left -= rows;
        REQUIRE(left >= 0);
        for (int64_t i = 0; i < rows; i++) {
            uint64_t bit = UINT64_C(1) << ((const int64_t *)ids.tensor.data)[i];
            REQUIRE(!(seen & bit));
            seen |= bit;
        }
        if (rows > 0) batten_minibatch_columns_release(&ids, 1);
    }
    batten_pass_close(pass);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static batten_dataset *sample;
    if (!sample) sample = shelf_open("types.parquet");
    settings given = {0};
    bt_copy(&given, data, BT_MIN(size, sizeof given));
    batten_loader_options options = {.struct_size = sizeof options,
                                     .batch_size = given.batch_size,
                                     .rank = given.rank,
                                     .world_size = given.world_size,
                                     .shuffle = (batten_shuffle)(given.shuffle % 4),
                                     .drop_last = given.drop_last % 2};
    batten_selection ids = {sizeof ids, &(batten_field_path){(const char *[]){"id"}, 1}, 1};
    batten_loader *loader;
    if (!succeeds(batten_loader_new(sample, &ids, &options, &loader, &fuzz_error))) return 0;
    batten_loader_state state = batten_loader_first_state(loader);
    for (size_t i = 0; i < sizeof state; i++) ((uint8_t *)&state)[i] ^= given.state[i];
    (void)succeeds(batten_loader_advance(loader, &state, given.consumed, &fuzz_error));
    run_pass(loader, &state, &given);
    batten_loader_release(loader);
    return 0;
}
