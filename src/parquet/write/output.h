/* Gathering a row group's bytes into few calls of the sink. */
#ifndef BT_PARQUET_WRITE_OUTPUT_H
#define BT_PARQUET_WRITE_OUTPUT_H

#include "io/sink.h"
#include "parquet/write/page.h"

/* Starts as {0} but for `sink`. */
typedef struct bt_pqw_output {
    bt_sink *sink;
    int threads;     /* For copying the values of a large page while they are written. */
    bt_vec copied;   /* Append to it freely: it goes out after all that was added before. */
    bt_vec borrowed; /* Buffers that are written from where they lie, between copied bytes. */
    uint64_t borrowed_size;
    bt_vec ranges;
} bt_pqw_output;

/* The file offset of the next byte. */
static inline uint64_t bt_pqw_output_position(const bt_pqw_output *output) {
    return output->sink->position + output->copied.size + output->borrowed_size;
}

/* Adds a finished page with its header, and sets where it lies. `payload` may be used again as soon
 * as this returns. */
batten_status bt_pqw_output_page(bt_pqw_output *output, const bt_pqw_chunk *chunk,
                                 bt_pqw_page *page, bt_pqw_payload *payload, batten_error *err);
batten_status bt_pqw_output_flush(bt_pqw_output *output, batten_error *err);
void bt_pqw_output_free(bt_pqw_output *output);

#endif
