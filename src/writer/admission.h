/* Deciding, in the caller's thread, whether the rows of a call may wait in the queue.
 *
 * A call that has returned must not fail later for what its rows hold. So they are fitted here
 * first, as a rehearsal of what the committer will do with them, to the schema that it will have by
 * then. That has three outcomes:
 *
 *   they do not fit     the call fails, and nothing has changed
 *   they are "staged"   copied, to be pushed when the call ends
 *   they cannot wait    they are too large, or only the stored rows can tell whether they fit */
#ifndef BT_WRITER_ADMISSION_H
#define BT_WRITER_ADMISSION_H

#include "writer/queue.h"

/* Starts as {0}, and stays where it is. */
typedef struct bt_admission {
    bt_settings settings; /* Borrows from the committer's, and does not warn: the committer will. */
    batten_schema *schema; /* Of the accepted rows; NULL while none is known. */
    bt_census census;      /* Knows only what needs no reading. */
    bool needs_store;      /* It was asked something else. */
    bool may_gather;
    bt_checker *checker;  /* For `schema`, made when it is first needed. */
    size_t checked_paths; /* How many the census knew then. */

    /* The open call. */
    bt_fit fit;
    bt_vec staged; /* Of bt_queue_item. */
    uint64_t staged_size;
} bt_admission;

/* Starts afresh from what the committer holds. No rows may be waiting, and the committer must be
 * the caller's. */
void bt_admission_follow(bt_admission *admission, const bt_committer *committer);
void bt_admission_free(bt_admission *admission);

/* The quick way for a whole call of records: see bt_queue_gather(). */
bool bt_admission_gather(bt_admission *admission, bt_queue *queue, batten_builder *records);

/* The last accepted row, or NULL if it is to be read from the store. */
batten_status bt_admission_last(bt_admission *admission, bt_queue *queue, batten_array **out,
                                batten_error *err);

/* These set `*is_staged` to false if the rows cannot wait. The builder keeps its records. */
batten_status bt_admission_stage_records(bt_admission *admission, const batten_builder *records,
                                         bool *is_staged, batten_error *err);
batten_status bt_admission_stage_rows(bt_admission *admission, const batten_array *rows,
                                      bool *is_staged, batten_error *err);

/* Each of these three ends the open call. */

/* Pushes its rows. If the queue has stopped, `*is_accepted` is false and the call stays open. */
batten_status bt_admission_accept(bt_admission *admission, bt_queue *queue, bool *is_accepted,
                                  batten_error *err);
/* Adds its rows to the committer's open commit instead. */
batten_status bt_admission_hand_over(bt_admission *admission, bt_committer *committer,
                                     batten_error *err);
void bt_admission_drop(bt_admission *admission);

#endif
