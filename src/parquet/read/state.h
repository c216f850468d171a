/* The inside of a Parquet reader, and the operations that its table lists.
 *
 * A read goes down these files:
 *   read.c       one job for each column chunk, spread over threads
 *   job.c        which pages a job needs (directory.c), and which are known already (cache.c)
 *   decode.c     pages (page.c, claims.c) to a strip: levels.c, then fixed.c or strings.c, then
 * leaf.c strip.c      the wanted rows of those strips, end to end assemble.c   the columns' strips
 * as one Arrow array */
#ifndef BT_PARQUET_READ_STATE_H
#define BT_PARQUET_READ_STATE_H

#include <stdatomic.h>

#include "parquet/metadata.h"
#include "parquet/read/quirks.h"

typedef struct bt_pq_reader {
    bt_reader base;
    bt_pq_metadata metadata;
    bt_pq_quirks quirks;
    /* One for each column chunk, built when part of the chunk is first read. */
    _Atomic(struct bt_pq_directory *) *directories;
} bt_pq_reader;

/* The field that `path` leads to through structs, or NULL. */
const bt_pq_field *bt_pq_field_at(const bt_pq_reader *reader, bt_field_path path);

batten_status bt_pq_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                         batten_error *err);
batten_status bt_pq_read_elements(const bt_reader *base, int64_t batch, int64_t row,
                                  bt_field_path list, const int64_t *outer, size_t outer_count,
                                  bt_span elements, batten_array **out, batten_error *err);
batten_status bt_pq_zones(const bt_reader *base, int64_t batch, bt_field_path field, bool by_page,
                          bt_zones *out, batten_error *err);
batten_status bt_pq_may_contain(const bt_reader *base, int64_t batch, bt_field_path field,
                                const batten_array *values, bool *out, batten_error *err);
batten_status bt_pq_describe(const bt_reader *base, int64_t batch, bool with_pages,
                             batten_builder *out, batten_error *err);

#endif
