/* The Parquet reader. Start here.
 *
 * Opening a file (open.c) parses its schema, and notes where each column chunk's entry lies in the
 * footer. A read then asks for some fields and some ranges of rows, and gets Arrow arrays.
 *
 * Words. Beside Parquet's row group, column chunk and page, there are four:
 *
 *   chunk read  The work of one read in one column chunk: finding, decoding and joining its rows.
 *   page range  Consecutive data pages of a chunk that one thread decodes together.
 *   decoded     What pages decode to (bt_pq_decoded): an array of the leaf's values, and for each
 *               field from the top down to that leaf its nesting, which is the Arrow validity and
 *               offsets that the repetition and definition levels stand for.
 *   picking     Decoding only the chosen rows of a page (choice.h), for a filter or a take.
 *
 * Steps. read.c takes as many row groups at a time as memory allows, and for them:
 *
 *   1. Plans a chunk read for each wanted column (chunk_plan.c). The chunk's page index
 *      (page_index.c) is our list of its pages and their rows. It comes from the file's offset
 *      index, or else from a walk over the page headers. A whole chunk, or three or more wanted
 *      pages in a row, make one page range, which is not cached. Any other wanted page is a page
 *      range by itself, and may be in the cache already. Pages that are picked from make one
 *      page range, wherever they lie.
 *   2. Prefetches those pages, for all chunks in one round of requests, unless the file is mapped
 *      (chunk_source.c).
 *   3. Runs the chunk reads (chunk_read.c) in parallel (schedule.c). A large one splits its
 *      page ranges so that idle threads can help. Decoding a page range (decode.c) checks and
 *      decompresses each page (page.c), turns its levels into nesting (levels.c, siblings.c), and
 * decodes its values (fixed.c, strings.c, views.c). The wanted rows are then sliced out and joined
 * (decoded.c).
 *   4. Assembles each row group's columns into struct and list arrays (assemble.c).
 *
 * For example, to read row 70,000 of one column, step 1 finds its page and makes a page range of
 * it, step 3 decodes that whole page, caches it and copies the one row out, and step 4 wraps that
 * row in a struct. Reading row 70,001 then finds the page in the cache, and decodes nothing.
 *
 * A filter is driven from above the reader, which first helps it skip rows with statistics.c and
 * bloom.c. Each tested field then takes steps 1 and 2, and match.c gives a verdict for each row.
 * Last comes a read that picks the rows that passed, and finds the tested pages in a memo (memo.h).
 *
 * elements.c reads part of one long list, and decodes only the pages that hold that part.
 *
 * Invariants:
 *
 *   1. A reader serves any number of threads. After opening it only gains page indexes, and every
 *      thread would build the same ones. A decoded page never changes once it is in the cache.
 *   2. The file is untrusted. Memory whose size it states is charged to the read's budget
 *      (budget.c) first, and decoded rows are compared with the page index before they are used.
 *   3. A single uncompressed, plain page of fixed-width values with no nulls is not copied: its
 *      decoded values are a view of the file's mapping. The same holds for a page of 8- or 16-bit
 *      indices into a dictionary whose entry i is found to be i (parquet/write/identity.h).
 *   4. Unless checksums are off, every page's CRC is checked before its values are returned. The
 *      one exception is a view of a large array. Its check waits until it is read whole, or
 *      written to another file (codec/deferred.h). */
#ifndef BT_PARQUET_READ_READER_H
#define BT_PARQUET_READ_READER_H

#include "base/sparse_array.h"
#include "parquet/metadata.h"
#include "parquet/read/quirks.h"

typedef struct bt_pq_reader {
    bt_reader base;
    bt_pq_metadata metadata;
    bt_pq_quirks quirks;
    bt_buffer first_footer; /* Keeps that of the metadata alive. */
    /* An atomic pointer for each column chunk, set when part of that chunk is first read. */
    bt_sparse_array page_indexes;
} bt_pq_reader;

/* The field that `path` leads to, or NULL. */
const bt_pq_field *bt_pq_field_at(const bt_pq_reader *reader, bt_field_path path);

#endif
