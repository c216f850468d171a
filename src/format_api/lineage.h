/* The terms (terms.h) and the history (history.h) of a file, as its reader gives them.
 *
 * A batch that a writer appended states its terms. One of a whole file, or from Batten 0.1, states
 * none, so that equal rows give equal bytes. Its term is derived from the schema, its checksums and
 * the term before it. Another library's batch has no checksums, and so no term. */
#ifndef BT_FORMAT_API_LINEAGE_H
#define BT_FORMAT_API_LINEAGE_H

#include "format_api/history.h"
#include "format_api/reader.h"

/* Starts as {0}. */
typedef struct bt_lineage {
    bt_terms terms;
    bt_vec commits; /* An int64_t for each batch; 0 where it does not state its terms. */
} bt_lineage;

/* Takes time for each batch. Free `out` after a failure too. */
batten_status bt_lineage_read(const bt_reader *reader, bt_lineage *out, batten_error *err);
void bt_lineage_free(bt_lineage *lineage);

/* The term of one row, which is in range. This is quick if the row's batch states its terms, and
 * else as slow as bt_lineage_read(). */
batten_status bt_reader_term_at(const bt_reader *reader, int64_t row, uint64_t *out,
                                batten_error *err);

/* Appends the file's history, which may be empty. */
batten_status bt_reader_history(const bt_reader *reader, bt_vec *out, batten_error *err);

#endif
