/* Terms say which rows are the same rows, however they are cut into batches.
 *
 * The idea is that of Raft's log. Each opening of a writer draws a random number, its term, and
 * each row records the term under which it was stored. An edit that moves or changes rows gives a
 * new term to all rows from the first one affected (history.h). Merging batches keeps their terms.
 *
 * So if two snapshots have the same term at the same row, they have the same rows up to there.
 * Different terms prove nothing: the same rows may have been stored twice. */
#ifndef BT_FORMAT_API_TERMS_H
#define BT_FORMAT_API_TERMS_H

#include "array/array.h"

/* The key under which a batch stores its terms, in either format. */
#define BT_TERMS_KEY "batten:terms"

/* A term is positive and fits an int64_t. This stands for a row whose term is unknown. */
enum { BT_NO_TERM = 0 };

batten_status bt_term_draw(uint64_t *out, batten_error *err);
/* A term made from a hash of content. */
uint64_t bt_term_of_hash(uint64_t hash);

typedef struct bt_term_run {
    int64_t start; /* It reaches to the next run's start. The last run has no end. */
    uint64_t term;
} bt_term_run;

/* The terms of a file's or a folder's rows. Starts as {0}; check and free its vec. */
typedef struct bt_terms {
    bt_vec runs; /* Of bt_term_run, ascending. */
} bt_terms;

/* Gives `term` to all rows from `start` on. */
void bt_terms_set_from(bt_terms *terms, int64_t start, uint64_t term);
uint64_t bt_terms_at(const bt_terms *terms, int64_t row);

/* Appends, as JSON numbers with a comma before each, the start and the term of each run that holds
 * some of `rows`. */
void bt_terms_print(const bt_terms *terms, bt_span rows, bt_vec *out);

/* What a batch stores is the JSON array [commits, start, term, start, term, ...]. `commits` counts
 * the commits that were merged into it, and the first start is the batch's own first row. */
void bt_batch_terms_print(const bt_terms *terms, bt_span rows, int64_t commits, bt_vec *out);
/* Adds the batch's runs to `terms`. Text that is malformed, or that was written for other rows,
 * adds none and gives 0 commits, which costs only the proof that rows are the same. */
batten_status bt_batch_terms_parse(batten_bytes text, bt_span rows, bt_terms *terms,
                                   int64_t *commits, batten_error *err);

#endif
