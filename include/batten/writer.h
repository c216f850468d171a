/* Writing: append to a file or folder in atomic commits, or write a whole file at once.
 *
 * When a commit returns BATTEN_OK its rows are durable, and after a crash at any instant the file
 * opens as it lies. When it returns anything else nothing was committed and the writer is still
 * usable, with one exception: after a failed sync the commit's fate is unknown, and the writer
 * refuses all work. Close it, open the file again, and look at its length before retrying.
 *
 * Under `flush_every` a commit only checks and copies its rows, and a thread of the library's makes
 * them durable. A crash leaves a prefix of those commits, and never part of one. At most 64 MiB
 * wait, and then the caller does. A commit that is larger, retypes stored values or has a key is
 * durable when it returns, with all before it. If the thread fails, every later call returns that
 * failure, and batten_writer_durable_rows() tells what is stored.
 *
 * Threads may share a writer, but no call may overlap batten_writer_close() or
 * batten_writer_abandon(). */
#ifndef BATTEN_WRITER_H
#define BATTEN_WRITER_H

#include "batten/encoding.h"
#include "batten/filesystem.h"
#include "batten/filter.h"
#include "batten/table.h"

typedef struct batten_writer batten_writer;
typedef struct batten_builder batten_builder;

/* Whether small commits are merged into large batches as a log grows, and at close. Each commit is
 * as durable either way. */
typedef enum batten_merging {
    BATTEN_MERGE_DEFAULT = 0, /* Only with `flush_every`. */
    BATTEN_MERGE_ALWAYS,
    BATTEN_MERGE_NEVER
} batten_merging;

typedef struct batten_writer_options {
    size_t struct_size;
    /* With a schema, nothing widens and floats round to the declared width. Without one, the
     * schema is inferred and widens without loss, and a new file appears at the first commit. */
    const batten_schema *schema;
    const batten_key_value *metadata;
    size_t metadata_count;
    batten_format format; /* By default the path's ending decides; a new folder is Parquet. */
    batten_compression compression;
    uint32_t encodings; /* Any batten_encoding values, or-ed together. */
    int threads;        /* By default, every core that the process may use. */
    int64_t batch_rows; /* The most rows in a batch. */
    /* Skips every sync. A killed process loses nothing; a power cut may lose the whole file. */
    bool no_sync;
    /* Whole-file writes only: fail with EEXIST rather than replace a file. */
    bool no_overwrite;
    const batten_filesystem *filesystem;
    /* Told, once each, of things that work here but may trouble other readers. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
    /* The path is then a folder, which gets a level of `name=value` folders for each of these
     * columns, and files of the other columns. A folder with a manifest remembers them. A
     * whole-file write needs such a folder, or else a new or empty one (EEXIST), which gets no
     * manifest. */
    const char *const *partition_by;
    size_t partition_count;
    batten_merging merge;
    /* Rows are durable within this many seconds of their append. With 0, when it returns. */
    double flush_every;
    /* Whole-file writes of a folder only: BATTEN_STALE, and no change, if its rows, columns or
     * metadata have changed since this version. Merging and compaction do not count. */
    bool has_if_version;
    int64_t if_version;
    batten_access optimize_for;
    /* Codecs, levels, Bloom filters and more, by column. A Parquet file that is resumed, edited or
     * compacted keeps its Bloom filters without them, and its sort order wherever that holds. */
    const batten_column_options *column_options;
    size_t column_option_count;
} batten_writer_options;

/* Creates or resumes the file at `path`, or the folder if one exists there or the path ends in
 * '/'. A file takes one writer at a time (BATTEN_LOCKED); a folder takes any number. A forked
 * child cannot use its parent's writer. */
BATTEN_API batten_status batten_writer_open(const char *path, const batten_writer_options *options,
                                            batten_writer **out, batten_error *err);

/* As batten_writer_open(), but for a whole file: it appears at batten_writer_close(), by an atomic
 * rename that replaces what was there, or never if batten_writer_abandon() comes first. */
BATTEN_API batten_status batten_writer_open_whole(const char *path,
                                                  const batten_writer_options *options,
                                                  batten_writer **out, batten_error *err);

/* Commits the builder's records, and leaves the builder empty whatever the outcome. */
BATTEN_API batten_status batten_writer_append(batten_writer *writer, batten_builder *records,
                                              batten_error *err);
/* As batten_writer_append() under `flush_every`, for a caller that must not wait for a lock, the
 * disk or room in the queue. Where it might, or has anything to report, it returns false and leaves
 * the records for batten_writer_append(). Reuse one builder, which then keeps its keys. */
BATTEN_API bool batten_writer_try_append(batten_writer *writer, batten_builder *records);
/* Commits the rows of a struct array. */
BATTEN_API batten_status batten_writer_append_array(batten_writer *writer, const batten_array *rows,
                                                    batten_error *err);
/* Commits all of `rows` at once, in bounded memory, and releases it, on failure too. */
BATTEN_API batten_status batten_writer_extend(batten_writer *writer, struct ArrowArrayStream *rows,
                                              batten_error *err);

/* Between begin and commit, appends and extends join one atomic commit, in bounded memory. If one
 * of them fails, all are rolled back. Arrays may be kept until the commit ends; the memory that a
 * builder borrows is free again when its append returns. */
BATTEN_API batten_status batten_writer_begin(batten_writer *writer, batten_error *err);
BATTEN_API batten_status batten_writer_commit(batten_writer *writer, batten_error *err);
BATTEN_API void batten_writer_rollback(batten_writer *writer);

/* As batten_writer_begin(), for a commit that adds nothing if the folder has seen `key`, which is
 * UTF-8 of at most 4,096 bytes. That makes a retry safe, from any process. Keys outlive compaction,
 * deleting and keep_last; a whole-file write forgets them all, and truncating forgets those of the
 * commits that it removes whole. On a single file it is BATTEN_UNSUPPORTED. */
BATTEN_API batten_status batten_writer_begin_with_key(batten_writer *writer, batten_bytes key,
                                                      batten_error *err);
/* Whether the latest commit with a key added rows. */
BATTEN_API bool batten_writer_key_was_new(const batten_writer *writer);

/* Changes the option `batch_rows`, between two commits. */
BATTEN_API batten_status batten_writer_set_batch_rows(batten_writer *writer, int64_t rows,
                                                      batten_error *err);

/* Atomically keeps the first `keep` rows. More than there are is BATTEN_OUT_OF_RANGE. */
BATTEN_API batten_status batten_writer_truncate(batten_writer *writer, int64_t keep,
                                                batten_error *err);

/* The edits below are each one atomic commit that keeps the order of rows. In a Parquet file they
 * write only what changes, and in a folder they replace only the parts that change. An Arrow file
 * is rewritten. `options` may be NULL. */
typedef struct batten_edit_options {
    size_t struct_size;
    /* Folders only: BATTEN_STALE, and no change, if the folder's rows, columns or metadata have
     * changed since this version. */
    bool has_if_version;
    int64_t if_version;
} batten_edit_options;

/* Adds the columns of `columns`, which has a row for each stored row, and releases it, on failure
 * too. A name that exists, or another length, is BATTEN_SCHEMA. */
BATTEN_API batten_status batten_writer_add_columns(batten_writer *writer,
                                                   struct ArrowArrayStream *columns,
                                                   const batten_edit_options *options,
                                                   batten_error *err);
/* A name that no column has is BATTEN_SCHEMA, and so is dropping every column. */
BATTEN_API batten_status batten_writer_drop_columns(batten_writer *writer, const char *const *names,
                                                    size_t count,
                                                    const batten_edit_options *options,
                                                    batten_error *err);
/* Removes the rows that pass the filter, which must have a condition, and counts them in `*deleted`
 * unless that is NULL. */
BATTEN_API batten_status batten_writer_delete(batten_writer *writer, const batten_filter *filter,
                                              const batten_edit_options *options, int64_t *deleted,
                                              batten_error *err);
/* Removes all but the last `count` rows, which are then numbered from 0. */
BATTEN_API batten_status batten_writer_keep_last(batten_writer *writer, int64_t count,
                                                 const batten_edit_options *options,
                                                 batten_error *err);
/* Sets these keys of the metadata, and leaves the others. A value whose data is NULL removes its
 * key. */
BATTEN_API batten_status batten_writer_update_metadata(batten_writer *writer,
                                                       const batten_key_value *pairs, size_t count,
                                                       batten_error *err);

/* Waits until the rows that were accepted before this call are durable. Edits and closing do so
 * too. */
BATTEN_API batten_status batten_writer_flush(batten_writer *writer, batten_error *err);
/* Makes the accepted rows durable and ends the thread, so that later commits are durable when they
 * return. It does not wait for the writer's lock, which suits a program that is about to exit. */
BATTEN_API batten_status batten_writer_stop_thread(batten_writer *writer, batten_error *err);

/* Each call takes the writer's lock by itself. Hold it to keep other threads' rows out of an open
 * commit, or while using batten_writer_schema(). As with flockfile(), its holder may take it again.
 */
BATTEN_API batten_status batten_writer_lock(batten_writer *writer, batten_error *err);
BATTEN_API void batten_writer_unlock(batten_writer *writer);

/* The last accepted row, as a struct array of length 1; NULL if there is none. In a folder where
 * none of this writer's rows wait, it is the last that any writer has committed. */
BATTEN_API batten_status batten_writer_last(batten_writer *writer, batten_array **out,
                                            batten_error *err);
/* The committed rows that are durable. Without `flush_every`, all are. */
BATTEN_API int64_t batten_writer_durable_rows(const batten_writer *writer);
/* The committed rows, with those that wait under `flush_every`. */
BATTEN_API int64_t batten_writer_num_rows(const batten_writer *writer);
/* Lent until the next call on the writer; NULL while no schema is known. */
BATTEN_API const batten_schema *batten_writer_schema(const batten_writer *writer);

/* Rolls back an unfinished commit, leaves an ordinary file, and ends the writer even on failure.
 * A failed close loses no commit. */
BATTEN_API batten_status batten_writer_close(batten_writer *writer, batten_error *err);
/* The same, but the writer stays until batten_writer_close() or batten_writer_abandon(), and
 * refuses all work. So other threads may still be using it. */
BATTEN_API batten_status batten_writer_finish(batten_writer *writer, batten_error *err);
/* Ends the writer and writes nothing more, as a crash would. */
BATTEN_API void batten_writer_abandon(batten_writer *writer);

/* Writes `rows` as a whole file, and releases it, on failure too. */
BATTEN_API batten_status batten_write(const char *path, struct ArrowArrayStream *rows,
                                      const batten_writer_options *options, batten_error *err);

#endif
