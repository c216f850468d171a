/* Maintenance: verify, recover, compact and convert. Each takes a Parquet file, an Arrow file or
 * stream, or a folder of them, and works in bounded memory. */
#ifndef BATTEN_MAINTAIN_H
#define BATTEN_MAINTAIN_H

#include "batten/encoding.h"
#include "batten/filesystem.h"
#include "batten/table.h"

typedef enum batten_finding_kind {
    BATTEN_FINDING_DAMAGE = 0,  /* To committed data. A recovery leaves out the rows named. */
    BATTEN_FINDING_UNCOMMITTED, /* Bytes or files that no commit covers, and no reader uses. */
    BATTEN_FINDING_NOTE         /* Worth knowing, and no fault. */
} batten_finding_kind;

/* Numbers are -1 where they are unknown or do not apply. Later versions may add members. */
typedef struct batten_finding {
    batten_finding_kind kind;
    const char *path;  /* The file; in a folder, the part. */
    int64_t batch;     /* Within that file. */
    int64_t first_row; /* Within the whole source. */
    int64_t rows;
    int64_t offset; /* With `size`, the bytes concerned. */
    int64_t size;
    /* One line that gives the file, the place and the cause. Escape it as a batten_error's. */
    const char *message;
} batten_finding;

/* What a call did. Later versions may add members. */
typedef struct batten_report {
    /* What verify found sound, or what the other calls left in their target. */
    int64_t files, batches, rows;
    /* What the source held, sound or not, as far as that is known. */
    int64_t source_files, source_batches, source_rows;
    /* Sound batches that carry no checksum, so that only their structure was checked. */
    int64_t unchecksummed_batches;
    int64_t damage_count; /* How many findings are BATTEN_FINDING_DAMAGE. */
    size_t finding_count;
} batten_report;

/* Lends a finding, in the source's order; NULL if there is no such one. */
BATTEN_API const batten_finding *batten_report_finding(const batten_report *report, size_t index);
BATTEN_API void batten_report_release(const batten_report *report);

typedef struct batten_maintain_options {
    size_t struct_size;
    int threads;                         /* By default, every core that the process may use. */
    const batten_filesystem *filesystem; /* Of the source. */
    /* Called on the caller's thread as the work advances. The unit is unspecified. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;

    /* For what is written: see batten_writer_options. */
    batten_compression compression;
    int64_t batch_rows;
    bool no_sync;

    /* For recover and convert. */
    batten_format format; /* By default the target's ending decides, or else the source's format. */
    bool overwrite;       /* Otherwise a target that exists is BATTEN_IO, with EEXIST. */
    const batten_filesystem *target_filesystem;

    /* For recover. A Parquet file without its footer needs one of these: its schema, or the path of
     * a whole file that the same program wrote. */
    const batten_schema *schema;
    const char *sibling;

    /* For compact: about how many bytes each of a folder's parts should have. By default 256 MiB.
     */
    int64_t part_bytes;

    /* For what is written: see batten_writer_options. */
    batten_access optimize_for;
    const batten_column_options *column_options;
    size_t column_option_count;
} batten_maintain_options;

/* In all four, `report` may be NULL. */

/* Checks every checksum and all structure, and goes on past damage to find the rest. If there is
 * any, `err` has the first, `*report` is set all the same, and the result is BATTEN_CORRUPT (or
 * BATTEN_UNSUPPORTED or BATTEN_LIMIT, if no batch has a worse fault). What an unfinished commit
 * left behind is reported, and is no damage. A writer may be at work. */
BATTEN_API batten_status batten_verify(const char *path, const batten_maintain_options *options,
                                       batten_report **report, batten_error *err);

/* Copies every whole and sound batch of `source`, which is never altered, to `target`: a file, or a
 * folder if the path ends in '/'. The report's findings say what was lost. It succeeds only with a
 * target that was read back. If damage leaves no row, it is BATTEN_CORRUPT and writes nothing. */
BATTEN_API batten_status batten_recover(const char *source, const char *target,
                                        const batten_maintain_options *options,
                                        batten_report **report, batten_error *err);

/* Merges a file's small batches, or a folder's small parts, into large ones under one schema. A
 * crash at any instant leaves the same rows. A file that has a writer is BATTEN_LOCKED. */
BATTEN_API batten_status batten_compact(const char *path, const batten_maintain_options *options,
                                        batten_report **report, batten_error *err);

/* Copies a snapshot of `source`, which is anything that batten_dataset_open() takes and may have a
 * writer at work, to `target`: a file, or a new folder if the path ends in '/'. The source may also
 * be JSON Lines or a NumPy file, as batten_input_open() reads them. Checksums are
 * checked on the way. The target's rows appear all at once, or not at all. */
BATTEN_API batten_status batten_convert(const char *source, const char *target,
                                        const batten_maintain_options *options,
                                        batten_report **report, batten_error *err);

/* A folder's commits, oldest first, as a table with these columns:
 *
 *     version       the commit's number
 *     time          null for a commit of Batten 0.1
 *     operation     "append", "write", "truncate", "delete", "keep_last", "add_columns",
 *                   "drop_columns", "update_metadata", "merge", "compact", "sweep" or "restore"
 *     rows          how many it added
 *     removed_rows  how many it removed
 *     total_rows    how many the folder then had
 *     key           null if it had none
 *
 * Of the options it uses `filesystem`. */
BATTEN_API batten_status batten_history(const char *folder, const batten_maintain_options *options,
                                        batten_table **out, batten_error *err);

#endif
