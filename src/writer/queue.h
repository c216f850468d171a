/* The rows that wait under `flush_every`, and the thread that commits them.
 *
 * The queue is a list of "items" in the order of the calls. An item is an array of rows, or a
 * gathering of records (builder/gather.h). Only the last gathering is "open" and takes more. The
 * thread does the first of these that is due, and otherwise sleeps:
 *
 *   commit    all items, when the oldest has waited its time, many bytes wait, or a caller waits
 *   convert   one closed gathering to an array, which is smaller and leaves less for the commit
 *   upkeep    one step of merging or reclaiming
 *
 * 1. The mutex is never held across I/O, a conversion or a callback, so adding waits for none.
 * 2. The items of one call join the list together, and a commit takes the whole list. So what is
 *    stored is always a prefix of the calls.
 * 3. The first failure ends the thread's work for good, since later rows would leave a gap.
 * 4. The committer is the thread's, except between bt_queue_pause() and bt_queue_resume().
 * 5. The thread calls back into the program only through its filesystem. Warnings wait for a
 *    caller, and items own their memory. */
#ifndef BT_WRITER_QUEUE_H
#define BT_WRITER_QUEUE_H

#include "builder/gather.h"
#include "writer/committer.h"

#define BT_QUEUE_LIMIT (64 * BT_MIB)

typedef struct bt_queue bt_queue;

typedef struct bt_queue_item {
    bt_gathering *records; /* Either this is set, */
    batten_array *rows;    /* or this. */
    bool are_built;        /* As bt_fit_rows() takes it. */
    int64_t length;
    uint64_t size;
} bt_queue_item;

/* About how much memory rows take while they wait. */
uint64_t bt_queued_size(const batten_array *rows);
/* Adds a vec of items, which are all arrays, to the committer's open commit. */
batten_status bt_queue_items_add(const bt_vec *items, bt_committer *committer, batten_error *err);
/* Releases what a vec of items holds, and frees it. */
void bt_queue_items_free(bt_vec *items);

/* Starts the thread. The committer must stay where it is until the queue has stopped. */
batten_status bt_queue_start(bt_committer *committer, bt_queue **out, batten_error *err);
/* Commits what waits, unless told to drop it, and ends the thread. The queue then takes no more,
 * but all calls stay valid. */
void bt_queue_stop(bt_queue *queue, bool drops_rows);
/* For a queue that has stopped. Accepts NULL. */
void bt_queue_free(bt_queue *queue);

/* One thread at a time may call these five. */

/* Adds the records to the open gathering. Returns false, and leaves them, if the checker refuses
 * them, there is no room, or the queue has something to report. A new checker may follow only a
 * push or a pause. */
bool bt_queue_gather(bt_queue *queue, bt_checker *checker, batten_builder *records);
/* Waits for room, and then moves the items of one call out of `items`, unless the queue has
 * stopped. */
batten_status bt_queue_push(bt_queue *queue, bt_vec *items, batten_error *err);
/* Waits until all rows are durable, and lends the committer to the caller. */
batten_status bt_queue_pause(bt_queue *queue, batten_error *err);
void bt_queue_resume(bt_queue *queue);
/* The last row that waits, in the type that it came with; NULL if none does. */
batten_status bt_queue_last(bt_queue *queue, batten_array **out, batten_error *err);

/* Any thread may call the rest. */

/* Waits until the rows that were added before this call are durable. */
batten_status bt_queue_flush(bt_queue *queue, batten_error *err);
/* Whether the thread has learnt, since the last pause, that another writer changed the schema. */
bool bt_queue_is_outdated(const bt_queue *queue);
/* The thread's failure, if it had one. */
batten_status bt_queue_check(bt_queue *queue, batten_error *err);
/* Passes the warnings that wait on to the writer's `warn` callback. */
void bt_queue_pass_warnings_on(bt_queue *queue);

/* These two take no lock, so a forked child may call them too. */
int64_t bt_queue_accepted_rows(const bt_queue *queue);
int64_t bt_queue_durable_rows(const bt_queue *queue);

#endif
