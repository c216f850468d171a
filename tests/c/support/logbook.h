/* A training log on a simulated disk, beside a model of what it must hold. */
#ifndef TESTS_SUPPORT_LOGBOOK_H
#define TESTS_SUPPORT_LOGBOOK_H

#include "batten/batten.h"
#include "support/disk.h"

enum { LOGBOOK_MAX_ROWS = 512, LOGBOOK_LAYOUTS = 5 };

typedef struct test_layout {
    const char *path;
    batten_format format;
} test_layout;

extern const test_layout logbook_layouts[LOGBOOK_LAYOUTS];

/* Each row's values follow from its id. */
typedef struct log_rows {
    int64_t ids[LOGBOOK_MAX_ROWS];
    int64_t count;
    bool has_twin; /* Whether it has the column that STEP_CHANGE_COLUMNS adds and drops. */
} log_rows;

typedef enum log_step {
    STEP_APPEND,
    STEP_APPEND_LARGE, /* Makes the file grow. */
    STEP_WIDEN,
    STEP_EXTEND,           /* One commit of several batches, which grows in its middle. */
    STEP_EXTEND_AND_WIDEN, /* The same, and it widens in its middle. */
    STEP_ROLL_BACK,
    STEP_TRUNCATE,
    STEP_KEEP_LAST,
    STEP_DELETE,
    STEP_CHANGE_COLUMNS,
    STEP_UPDATE_METADATA,
    STEP_COMPACT,
    STEP_CLOSE,
    STEP_ABANDON,
    STEP_COUNT
} log_step;

typedef struct logbook {
    test_disk *disk;
    test_layout layout;
    batten_writer *writer;
    log_rows acknowledged;
    log_rows in_flight; /* What the step at hand would leave. */
    int64_t next_number;
    bool no_sync;
    bool merges;
} logbook;

/* Opens the writer if need be, and takes the step. On success the model follows. */
batten_status logbook_take(logbook *log, log_step step);

/* Makes the log one that merges, and appends rows until its next commits set off a merge. */
void logbook_fill_a_tier(logbook *log);

/* Ends the writer as a crash would, and moves the model to whichever state the disk shows. */
void logbook_crash_and_recheck(logbook *log);

/* Asserts invariants 2 and 3 of `disk`, the log's own or an image of it, and returns its rows. */
const log_rows *logbook_check(const logbook *log, test_disk *disk);
/* The same for a reader that ignores the footer of an Arrow file. */
void logbook_check_embedded_stream(const logbook *log, const test_disk *disk);

#endif
