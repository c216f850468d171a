/* Following a dataset's paths as rows are committed, by looking again and again. */
#include <math.h>

#include "array/take.h"
#include "base/interrupt.h"
#include "dataset/follow/changes.h"
#include "dataset/read/query.h"

#define FOLLOW_BUDGET (4 * BT_MIB)

/* In microseconds. The pause grows while nothing happens. */
enum { SHORTEST_PAUSE = 500, LONGEST_PAUSE = 50000 };
/* The same where each look is a request, which a store counts and charges for. */
enum { SHORTEST_REMOTE_PAUSE = 50000, LONGEST_REMOTE_PAUSE = 2000000 };

struct batten_follower {
    batten_dataset *dataset; /* The latest snapshot; one of no files until the path exists. */
    int64_t next_row;
    int64_t due, pause; /* When to look next, and how long to wait after that. */
};

/* Takes `dataset` over, on failure too. */
static batten_status new_follower(batten_dataset *dataset, int64_t start, batten_follower **out,
                                  batten_error *err) {
    *out = bt_alloc(sizeof **out);
    if (!*out) {
        bt_release(dataset);
        return bt_no_memory(err);
    }
    **out = (batten_follower){dataset, start < 0 ? BT_MAX(start + dataset->rows, 0) : start};
    return BATTEN_OK;
}

batten_status batten_dataset_follow(const batten_dataset *dataset, int64_t start,
                                    batten_follower **out, batten_error *err) {
    return new_follower(bt_retain(dataset), start, out, err);
}

/* A path may be missing for a while, and another program's new file is at first empty. */
static bool is_worth_waiting(const batten_dataset *dataset, batten_status status,
                             const batten_error *failure) {
    batten_file_info info;
    if (bt_is_missing(status, failure)) return true;
    return status == BATTEN_CORRUPT &&
           bt_path_info(dataset->access.filesystem, dataset->origins->path, &info, NULL, NULL) ==
               BATTEN_OK &&
           !info.is_folder && info.size == 0;
}

/* Moves on to the latest snapshot, and steps back if rows that were handed out have changed. */
static batten_status look_again(batten_follower *follower, batten_error *err) {
    batten_dataset *earlier = follower->dataset, *later = NULL;
    batten_error failure;
    int64_t position = follower->next_row;
    batten_status status = batten_dataset_refresh(earlier, &later, &failure);
    if (status == BATTEN_OK && later != earlier && position <= earlier->rows) {
        status = bt_carry_position(earlier, later, &position, &failure);
    }
    if (status != BATTEN_OK) {
        bt_release(later);
        if (is_worth_waiting(earlier, status, &failure)) return BATTEN_OK;
        if (err) *err = failure;
        return status;
    }
    follower->next_row = position;
    follower->dataset = later;
    bt_release(earlier);
    return BATTEN_OK;
}

batten_status batten_follower_open(const char *path, const batten_dataset_options *options,
                                   int64_t start, batten_follower **out, batten_error *err) {
    *out = NULL;
    bt_access access;
    bt_location origin = {0};
    batten_follower first = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_access_new(options, &access, err));
    BT_TRY_OR_DONE(bt_location_of(&access, path, &origin, err));
    BT_TRY_OR_DONE(bt_dataset_new(BT_DATASET_FOUND, &access, &origin, 1, &first.dataset, err));
    BT_TRY_OR_DONE(look_again(&first, err));
    status = new_follower(bt_retain(first.dataset), start, out, err);
done:
    bt_release(first.dataset);
    bt_free((char *)origin.path);
    bt_release(access.filesystem);
    return status;
}

/* Reads some of the rows that the follower's snapshot has from `next_row` on. */
static batten_status read_some(const batten_follower *follower, const batten_selection *selection,
                               batten_array **out, batten_error *err) {
    const batten_dataset *dataset = follower->dataset;
    bt_query *query = NULL;
    BT_TRY(bt_query_start(dataset, &query, err));
    bt_cursor cursor =
        bt_cursor_over(query, (bt_span){follower->next_row, dataset->rows - follower->next_row});
    bt_array_list arrays = {0};
    bt_morsel morsel;
    batten_status status;
    BT_TRY_OR_DONE(bt_fields_of_selection(dataset->schema, selection, &query->kept, err));
    BT_TRY_OR_DONE(bt_cursor_next(&cursor, FOLLOW_BUDGET, &morsel, err));
    BT_TRY_OR_DONE(bt_read_spans(dataset, &query->kept, &morsel.rows, 1, true, &arrays, err));
    status = bt_array_concat(query->kept.schema, arrays.items, arrays.count, out, err);
    if (status == BATTEN_LIMIT) {
        /* The merged dictionary would overflow its indices, so hand out the first array alone. */
        *out = batten_array_retain(arrays.items[0]);
        status = BATTEN_OK;
    }
done:
    bt_array_list_free(&arrays);
    bt_cursor_free(&cursor);
    bt_release(query);
    return bt_in_dataset(status, dataset, err);
}

/* Sets `*out` if there are rows to hand out now. */
static batten_status look_for_rows(batten_follower *follower, const batten_selection *selection,
                                   batten_array **out, batten_error *err) {
    /* An edit can remove rows just before they are read. */
    enum { ATTEMPTS = 8 };
    batten_status status = BATTEN_OK;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (status == BATTEN_STALE || follower->next_row >= follower->dataset->rows) {
            BT_TRY(look_again(follower, err));
        }
        if (follower->next_row >= follower->dataset->rows) return BATTEN_OK;
        status = read_some(follower, selection, out, err);
        if (status != BATTEN_STALE) break;
    }
    return status;
}

batten_status batten_follower_next(batten_follower *follower, const batten_selection *selection,
                                   double timeout_seconds, int64_t *first_row, batten_array **out,
                                   batten_error *err) {
    *out = NULL;
    const batten_filesystem *filesystem = follower->dataset->access.filesystem;
    bool is_remote = filesystem && bt_is_remote(filesystem);
    int64_t now = bt_now_microseconds();
    /* A remote follower keeps its pace from one call to the next, for as long as it is idle. */
    if (!is_remote || follower->pause == 0) {
        follower->due = now;
        follower->pause = is_remote ? SHORTEST_REMOTE_PAUSE : SHORTEST_PAUSE;
    }
    int64_t deadline = timeout_seconds >= 0 && timeout_seconds < 1e12
                           ? now + (int64_t)ceil(timeout_seconds * 1e6)
                           : INT64_MAX;
    for (;; now = bt_now_microseconds()) {
        if (now < follower->due && now < deadline) {
            BT_TRY(bt_pause(BT_MIN(BT_MIN(follower->due, deadline) - now, LONGEST_PAUSE), err));
            continue;
        }
        BT_TRY(look_for_rows(follower, selection, out, err));
        *first_row = follower->next_row;
        if (*out) {
            follower->next_row += (*out)->length;
            follower->pause = 0;
            return BATTEN_OK;
        }
        /* Listing a large folder is slow, and must not fill a core. */
        int64_t spent = bt_now_microseconds() - now;
        follower->due = now + BT_MAX(follower->pause, 5 * spent);
        follower->pause =
            BT_MIN(2 * follower->pause, is_remote ? LONGEST_REMOTE_PAUSE : LONGEST_PAUSE);
        if (now >= deadline) return BATTEN_OK;
    }
}

void batten_follower_close(batten_follower *follower) {
    if (!follower) return;
    bt_release(follower->dataset);
    bt_free(follower);
}
