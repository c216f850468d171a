/* A job reads some rows of one column chunk. Its steps come in the order declared, and the caller
 * decides which run side by side. Their messages name the column. */
#ifndef BT_PARQUET_READ_JOB_H
#define BT_PARQUET_READ_JOB_H

#include "parquet/read/decode.h"

/* Pages that are decoded to one strip: a single page, which the cache may keep, or a long run. */
typedef struct bt_pq_unit {
    bt_span pages;
    uint64_t cost;  /* About the bytes that decoding touches; 0 if the strip was in the cache. */
    bool is_run;    /* Or part of one. */
    bt_buffer room; /* Its share of the job's, if the job is divided. */
    bool has_begun;
    bt_pq_strip *strip;
    int64_t first_row;
} bt_pq_unit;

typedef struct bt_pq_job {
    bt_pq_access access;
    const bt_row_range *ranges; /* All in the job's row group. */
    size_t range_count;
    bool is_scan;
    bool is_last; /* Of its column in this read, so the next read may well go on from it. */

    bt_pq_directory *directory;
    bt_pq_dictionary *dictionary;
    bool dictionary_is_shared; /* Several threads use it, so none may set or end it. */
    bool is_divided;
    bt_vec units;
    uint64_t cost;
    /* The result: the wanted rows in order, as one strip or more. */
    bt_vec portions;
} bt_pq_job;

static inline bt_pq_unit *bt_pq_job_units(const bt_pq_job *job) {
    return BT_VEC_ITEMS(&job->units, bt_pq_unit);
}

static inline size_t bt_pq_job_unit_count(const bt_pq_job *job) {
    return BT_VEC_COUNT(&job->units, bt_pq_unit);
}

/* About the bytes that planning touches, and wishes for those that it needs. */
uint64_t bt_pq_job_planning_cost(const bt_pq_job *job);
void bt_pq_job_wish_directory(bt_pq_job *job, bt_pq_wishes *wishes);
/* Finds the units, and their cost. */
batten_status bt_pq_job_plan(bt_pq_job *job, batten_error *err);
void bt_pq_job_wish_pages(bt_pq_job *job, bt_pq_wishes *wishes);

/* Whether dividing the job leaves its result in one piece, with no copy. */
bool bt_pq_job_divides_freely(const bt_pq_job *job);
/* Optional. Cuts runs into units of about `cost`, and lets threads decode them side by side. It
 * uses up to `threads` itself. */
batten_status bt_pq_job_divide(bt_pq_job *job, uint64_t cost, int threads, batten_error *err);

batten_status bt_pq_job_decode(bt_pq_job *job, size_t index, batten_error *err);
/* Makes the portions, and lets go of the rest. */
batten_status bt_pq_job_finish(bt_pq_job *job, batten_error *err);

/* Ends a job at any step, or a zeroed one. */
void bt_pq_job_end(bt_pq_job *job);

#endif
