/* Pieces, which are units of parallel work, and handles as bytes for other processes.
 *
 * Serialized bytes carry a version, and every later release reads them. End them with
 * batten_free(). Decoding trusts nothing: damaged bytes are BATTEN_CORRUPT, and a later release's
 * are BATTEN_UNSUPPORTED.
 *
 * A handle holds absolute paths, the options that it was opened with, and a fingerprint of its
 * rows. It survives appends and the writer's close. If its rows were replaced, deserializing still
 * succeeds, and reading gives BATTEN_STALE. The filesystem does not travel: pass it again, or NULL
 * for the local one. A handle of bytes or of a table carries its data. */
#ifndef BATTEN_PIECE_H
#define BATTEN_PIECE_H

#include "batten/column.h"

typedef struct batten_piece batten_piece;

/* Cuts the selected rows into pieces, in row order, that take about `target_bytes` in memory (0 for
 * a useful size). Rows that the filter rules out by their statistics are in no piece. Release each
 * piece, and end the list with batten_free(). */
BATTEN_API batten_status batten_dataset_pieces(const batten_dataset *dataset,
                                               const batten_selection *selection,
                                               uint64_t target_bytes, batten_piece ***out,
                                               size_t *count, batten_error *err);

BATTEN_API batten_piece *batten_piece_retain(const batten_piece *piece);
BATTEN_API void batten_piece_release(const batten_piece *piece);

/* The file or folder that the piece reads. */
BATTEN_API const char *batten_piece_path(const batten_piece *piece);
/* Which of its dataset's rows the piece covers, before any filter. */
BATTEN_API int64_t batten_piece_first_row(const batten_piece *piece);
BATTEN_API int64_t batten_piece_num_rows(const batten_piece *piece);

/* A piece holds no open file, so this is BATTEN_STALE in any process once its rows were replaced.
 * All pieces of one selection give the same types. `selection` may have only columns, and narrows
 * the piece's own. */
BATTEN_API batten_status batten_piece_read(const batten_piece *piece,
                                           const batten_selection *selection, batten_table **out,
                                           batten_error *err);

/* Reading through handles keeps the last few files open, so that their footers are parsed once.
 * This lets go of them, and so of their filesystems and of the space of those that were deleted. */
BATTEN_API void batten_clear_file_cache(void);

BATTEN_API batten_status batten_piece_serialize(const batten_piece *piece, uint8_t **out,
                                                size_t *size, batten_error *err);
BATTEN_API batten_status batten_piece_deserialize(batten_bytes bytes,
                                                  const batten_filesystem *filesystem,
                                                  batten_piece **out, batten_error *err);

/* The same snapshot gives the same bytes, and one with other rows gives others. */
BATTEN_API batten_status batten_dataset_serialize(const batten_dataset *dataset, uint8_t **out,
                                                  size_t *size, batten_error *err);
BATTEN_API batten_status batten_dataset_deserialize(batten_bytes bytes,
                                                    const batten_filesystem *filesystem,
                                                    batten_dataset **out, batten_error *err);

BATTEN_API batten_status batten_column_serialize(const batten_column *column, uint8_t **out,
                                                 size_t *size, batten_error *err);
BATTEN_API batten_status batten_column_deserialize(batten_bytes bytes,
                                                   const batten_filesystem *filesystem,
                                                   batten_column **out, batten_error *err);

BATTEN_API batten_status batten_schema_serialize(const batten_schema *schema, uint8_t **out,
                                                 size_t *size, batten_error *err);
BATTEN_API batten_status batten_schema_deserialize(batten_bytes bytes, batten_schema **out,
                                                   batten_error *err);

/* A table of any schema. It carries its own rows, and none of what they are a view of. */
BATTEN_API batten_status batten_table_serialize(const batten_table *table, uint8_t **out,
                                                size_t *size, batten_error *err);
/* The table is a view of the bytes; `release` is as for batten_dataset_open_bytes(). */
BATTEN_API batten_status batten_table_deserialize(batten_bytes bytes, void (*release)(void *),
                                                  void *context, batten_table **out,
                                                  batten_error *err);

#endif
