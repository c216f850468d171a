/* Storing 8- and 16-bit integers so that a reader can use them where they lie.
 *
 * Parquet widens them to 32 bits, so their plain encoding is no C array. But if entry i of the
 * dictionary is the integer with the bits i, for every i, then each value is its own index. One
 * bit-packed run of those indices, 8 or 16 bits wide, is then the array itself:
 *
 *     dictionary page   0, 1, 2, ... 255                  (for int8: 0, ... 127, -128, ... -1)
 *     data page         levels | bit width | run header | the array | zeros, to fill a group of 8
 *
 * To other readers this is an ordinary dictionary-encoded chunk. */
#ifndef BT_PARQUET_WRITE_IDENTITY_H
#define BT_PARQUET_WRITE_IDENTITY_H

#include "parquet/write/chunk.h"

/* Whether the values of an estimated chunk are such integers, are enough to pay for the dictionary,
 * and would not compress fourfold. */
batten_status bt_pqw_suits_identity(const bt_pqw_chunk *chunk, bt_pqw_rows rows, bool *out,
                                    batten_error *err);

/* Appends the body of the dictionary page, and returns its number of entries. */
size_t bt_pqw_put_identity(const bt_pqw_column *column, bt_vec *out);

/* Appends what comes between the levels and `count` values of `width` bytes. Lends the zeros that
 * must follow the values. */
batten_bytes bt_pqw_begin_identity_run(size_t count, size_t width, bt_vec *out);

#endif
