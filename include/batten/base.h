/* What every part of Batten shares: statuses, errors, formats and these conventions.
 *
 * Errors.     A function that can fail returns a batten_status. It takes a caller-owned
 *             batten_error last, which may be NULL and is written only on failure.
 * Ownership.  A handle returned through `**out` is the caller's, and is NULL on failure. A pointer
 *             that a getter returns is lent for as long as its parent lives. Functions that end a
 *             handle (`_release`, `_close`, `_free`) accept NULL.
 * Threads.    Handles that end with `_release` never change, and any thread may use them. The
 *             others serve one thread at a time, unless their header says more.
 * Options.    An options struct starts with its own size, so that it can grow. Zero means the
 *             default in every other member, and so does a NULL struct:
 *                 batten_writer_options options = {.struct_size = sizeof options};
 *             A library that lacks a member which the program set answers BATTEN_UNSUPPORTED.
 * Versions.   Later versions add functions, members of options and values of enums, and change
 *             none. Be ready for a status, a type or a kind that this header does not list.
 */
#ifndef BATTEN_BASE_H
#define BATTEN_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BATTEN_API extern "C" __attribute__((visibility("default")))
#else
#define BATTEN_API __attribute__((visibility("default")))
#endif

#define BATTEN_VERSION "0.2.0"

/* The version of the library in use, which may be later than BATTEN_VERSION. */
BATTEN_API const char *batten_version(void);

typedef enum batten_status {
    BATTEN_OK = 0,
    BATTEN_INVALID,      /* An argument makes no sense. */
    BATTEN_NOT_FOUND,    /* No column has that name, or several do. */
    BATTEN_OUT_OF_RANGE, /* No such row, batch or element. */
    BATTEN_NO_MEMORY,
    BATTEN_IO,          /* The system refused; see `system_errno`. */
    BATTEN_CORRUPT,     /* Stored bytes break their format. */
    BATTEN_UNSUPPORTED, /* Valid, but beyond what Batten or the format can do. */
    BATTEN_SCHEMA,      /* A value or a type does not fit the schema. */
    BATTEN_STALE,       /* A handle's rows were replaced. */
    BATTEN_LOCKED,      /* Another writer holds the file. */
    BATTEN_LIMIT,       /* A stated limit was reached. */
    BATTEN_INTERRUPTED  /* The thread's interrupt check asked to stop. */
} batten_status;

typedef struct batten_error {
    batten_status status;
    int system_errno; /* For BATTEN_IO. Otherwise zero, but see batten_error_is_other_format(). */
    /* Names the file, the column or byte offset, and the cause. It quotes names as they are
     * stored, so escape it before it goes to a terminal. */
    char message[1016];
} batten_error;

/* Lent bytes. `data` may be NULL when `size` is zero. */
typedef struct batten_bytes {
    const uint8_t *data;
    size_t size;
} batten_bytes;

typedef struct batten_key_value {
    batten_bytes key;
    batten_bytes value;
} batten_key_value;

/* Frees text or bytes that a Batten function handed over. */
BATTEN_API void batten_free(void *memory);

typedef enum batten_format {
    BATTEN_FORMAT_AUTO = 0,
    BATTEN_FORMAT_PARQUET,
    BATTEN_FORMAT_ARROW,       /* The Arrow IPC file format. */
    BATTEN_FORMAT_ARROW_STREAM /* The Arrow IPC stream format. */
} batten_format;

typedef enum batten_compression {
    /* In Parquet, tensors and long numeric lists stay plain, so that they can be mapped, and other
     * columns get zstd where it pays. In Arrow files it means none. */
    BATTEN_COMPRESSION_AUTO = 0,
    BATTEN_COMPRESSION_NONE,
    BATTEN_COMPRESSION_ZSTD,
    BATTEN_COMPRESSION_LZ4,
    BATTEN_COMPRESSION_SNAPPY, /* This and the next two are for Parquet only. */
    BATTEN_COMPRESSION_GZIP,
    BATTEN_COMPRESSION_BROTLI
} batten_compression;

/* Structure (offsets, lengths, indices, UTF-8) is checked whatever is chosen here. */
typedef enum batten_checksums {
    BATTEN_CHECKSUMS_AUTO = 0, /* Check everything but views of large arrays. */
    BATTEN_CHECKSUMS_ALWAYS,
    BATTEN_CHECKSUMS_NEVER
} batten_checksums;

/* Makes long calls on this thread ask `should_stop` about every 50 ms, and end with
 * BATTEN_INTERRUPTED once it returns true. Files stay valid. NULL removes the check. */
BATTEN_API void batten_set_interrupt_check(bool (*should_stop)(void *context), void *context);

#endif
