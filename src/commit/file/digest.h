/* Digests of a file's rows, made from its stored checksums without reading the values. Serialized
 * handles hold these digests, so what goes into them is part of that format. */
#ifndef BT_COMMIT_FILE_DIGEST_H
#define BT_COMMIT_FILE_DIGEST_H

#include "commit/file/snapshot.h"
#include "format_api/terms.h"

/* Adds two numbers to a digest. */
uint64_t bt_digest_mix(uint64_t digest, uint64_t first, uint64_t second);
/* Covers the fields' names, types and metadata, but not the file's own metadata. */
batten_status bt_digest_schema(const batten_schema *schema, uint64_t *out, batten_error *err);
/* Covers the schema and the batches that hold `rows`, so it stays the same after an append. Where
 * those batches have no checksums it covers the state of the whole file, and does not. */
batten_status bt_digest_rows(const bt_snapshot *snapshot, bt_span rows, uint64_t *out,
                             batten_error *err);

/* The terms of all rows, as bt_lineage_read() gives them. Rows that another library wrote have none
 * there, and here get one made from their digest. It holds until the file next changes, so a writer
 * takes it before that. Free `out->runs` after a failure too. */
batten_status bt_snapshot_terms(const bt_snapshot *snapshot, bt_terms *out, batten_error *err);

/* Looks up single rows' terms. Starts as {snapshot}; free `terms.runs` at the end. */
typedef struct bt_term_finder {
    const bt_snapshot *snapshot;
    bt_terms terms; /* Read once, at the first row whose batch does not state its terms. */
} bt_term_finder;

/* `row` is in range. */
batten_status bt_find_term(bt_term_finder *finder, int64_t row, uint64_t *out, batten_error *err);

#endif
