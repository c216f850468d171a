/* Passes. One remembers only its next batch, and starts a prefetcher there whenever it has none:
 * at first, after a failure, and in a forked child. */
#include "loader/prefetch.h"

struct batten_pass {
    const batten_loader *loader;
    batten_loader_state state;
    int64_t next, step;
    bt_prefetcher *prefetcher;
};

batten_status batten_loader_start(const batten_loader *loader, const batten_loader_state *state,
                                  int64_t worker, int64_t workers, batten_pass **out,
                                  batten_error *err) {
    *out = NULL;
    BT_TRY(batten_loader_check_state(loader, state, err));
    if (worker < 0 || worker >= workers || workers > INT32_MAX)
        return bt_fail(err, BATTEN_INVALID, "a worker's number must be below the count of workers");
    *out = bt_alloc(sizeof **out);
    if (!*out) return bt_no_memory(err);
    **out = (batten_pass){bt_retain(loader), *state, worker, workers};
    return BATTEN_OK;
}

static void stop_prefetching(batten_pass *pass) {
    bt_prefetcher_stop(pass->prefetcher);
    pass->prefetcher = NULL;
}

batten_status batten_pass_next(batten_pass *pass, batten_minibatch_column *columns, int64_t *rows,
                               batten_error *err) {
    *rows = 0;
    if (pass->prefetcher && bt_prefetcher_is_inherited(pass->prefetcher)) stop_prefetching(pass);
    if (!pass->prefetcher) {
        bt_gatherer *gatherer;
        BT_TRY(bt_gatherer_new(pass->loader, &pass->state, pass->next, pass->step, &gatherer, err));
        BT_TRY(bt_prefetcher_start(gatherer, &pass->prefetcher, err));
    }
    bt_batch *batch;
    batten_status status = bt_prefetcher_next(pass->prefetcher, &batch, err);
    if (status != BATTEN_OK && status != BATTEN_INTERRUPTED) stop_prefetching(pass);
    if (!batch) return status;
    *rows = batch->rows;
    bt_copy(columns, batch->columns, batch->column_count * sizeof *columns);
    batch->column_count = 0; /* They are the caller's now. */
    bt_release(batch);
    pass->next += pass->step;
    return BATTEN_OK;
}

void batten_pass_close(batten_pass *pass) {
    if (!pass) return;
    stop_prefetching(pass);
    bt_release(pass->loader);
    bt_free(pass);
}
