/* The Parquet writer. It turns Arrow arrays into row groups, and keeps the footer that lists them.
 * It knows nothing of files or commits: its bytes go to a sink (format_api/encoder.h).
 *
 * An encoder always continues a footer. For a new file, schema.c first makes the footer that the
 * file would have with no rows. column.c then plans each leaf column from the parsed footer, so
 * that Batten's files and other libraries' are written by the same code.
 *
 * A batch of arrays becomes one row group (row_group.c), in these steps:
 *
 *   1. Prepare each column chunk (prepare.c), with the columns in parallel. paginate.c divides it
 *      into pages, by sizes that it estimates from offsets. Then the chunk gets its encoding and
 *      its codec. A dictionary needs the whole chunk, so dictionary_encoding.c runs here.
 *      for_takes.c makes these choices in its own way for a file that is laid out for takes.
 *   2. Finish each page (page.c), with the pages in parallel. shred.c finds its levels and values.
 *      plain.c copies the values, and statistics.c and encodings.c work from that copy. The page
 *      is then compressed, and gets its CRC.
 *   3. Write the pages in order, from the calling thread (output.c). pipeline.c overlaps this with
 *      step 2, so that only a few pages are in memory at a time.
 *   4. Make its Bloom filters (bloom.c), check its sort order (sorting.c), describe the row group
 *      (entry.c), and write its signpost.
 *
 * carry.h explains how an edit reuses column chunks that are already stored.
 *
 * These words are Batten's own:
 *
 *   slice        Consecutive values of one array. A page is made from a list of slices.
 *   mappable     Of a chunk of tensors or long lists of numbers: it is plain, uncompressed and
 *                aligned, so that a reader can use a row straight from a mapping of the file.
 *   categorical  An Arrow dictionary of strings or bytes. Its entries are stored as they are given.
 *   entry        A row group's RowGroup struct in the footer. (A dictionary has entries too.)
 *   signpost     A record between pages, from which a lost footer is rebuilt (parquet/signpost.h).
 *   whole file   One that is written once and then finished, unlike a log that is appended to.
 *
 * Invariants:
 *
 *   1. The same rows and options give the same bytes, whatever the number of threads.
 *   2. Statistics, dictionaries and CRCs come from a copy of the values, and that copy is what is
 *      written. So they hold even if another thread changes the values (io/staged_write.h).
 *   3. A chunk has one encoding for its values: it is never part dictionary and part plain.
 *   4. Every page begins a row, except where one row is too large for a page. That chunk then has
 *      no page index.
 *   5. In a log, a row group is complete once it is written, its page indexes included. In a whole
 *      file the page indexes wait for the end, where they lie together, unless there are Bloom
 *      filters. */
#ifndef BT_PARQUET_WRITE_ENCODER_H
#define BT_PARQUET_WRITE_ENCODER_H

#include "format_api/encoder.h"
#include "format_api/reader.h"
#include "format_api/schema_codec.h"

/* Some readers stop at this many row groups. */
enum { BT_PARQUET_PORTABLE_ROW_GROUPS = 32767 };

batten_status bt_parquet_encoder_new(const batten_schema *schema, const bt_encode_options *options,
                                     const bt_schema_codec *codec, bt_encoder **out,
                                     batten_error *err);

/* An encoder that continues the reader's file in the file's own physical layout, with its row
 * groups as entries and the rest of its footer kept. BATTEN_UNSUPPORTED says why it cannot. */
batten_status bt_parquet_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                        bt_encoder **out, batten_error *err);

/* As bt_encoder_for_edit(). The columns that do not change keep the source's physical layout. */
batten_status bt_parquet_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                          const bt_encode_options *options, bool is_in_place,
                                          const bt_schema_codec *codec, bt_encoder **out,
                                          batten_error *err);

#endif
