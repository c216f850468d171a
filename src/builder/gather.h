/* Gathering the records of many small calls on one tape, to be finished together later.
 *
 * Finishing one record costs some allocations for each field, and a logger cannot afford that at
 * every step. Yet it must hear at once if a record does not fit. So a "checker" is compiled from a
 * schema, and compares each node with its field while the node is copied.
 *
 * 1. A checker passes only records that finishing would store under its very schema, unchanged. So
 *    finishing a gathering can fail only for lack of memory.
 * 2. It knows the common cases and refuses the rest, so a refusal says nothing about a record. The
 *    caller then finishes that record by itself.
 * 3. A gathering owns copies of all its values. */
#ifndef BT_BUILDER_GATHER_H
#define BT_BUILDER_GATHER_H

#include "builder/builder.h"

/* Both are shared objects, and end with bt_release(). */
typedef struct bt_checker bt_checker;
typedef struct bt_gathering bt_gathering;

/* `census` is that of the rows that have `schema`, and is used during this call only. */
batten_status bt_checker_new(const batten_schema *schema, bool is_declared, bt_census *census,
                             bt_checker **out, batten_error *err);

/* A checker serves one gathering at a time: the one that was last made for it. NULL on failure. */
bt_gathering *bt_gathering_new(bt_checker *checker);
/* Moves all the builder's records into the gathering, or returns false and leaves them. */
bool bt_gathering_add(bt_gathering *gathering, batten_builder *records);

int64_t bt_gathering_rows(const bt_gathering *gathering);
/* The bytes that it takes now, or will take as columns if that is more. */
uint64_t bt_gathering_size(const bt_gathering *gathering);
/* Whether it is large enough to be finished at a low cost for each value. */
bool bt_gathering_is_full(const bt_gathering *gathering);

/* These make a struct array of the checker's schema, and change nothing. Once no more is added to
 * the gathering, any thread may call them. */
batten_status bt_gathering_finish(const bt_gathering *gathering, batten_array **out,
                                  batten_error *err);
batten_status bt_gathering_last(const bt_gathering *gathering, batten_array **out,
                                batten_error *err);

#endif
