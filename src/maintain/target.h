/* What the calls that write share. */
#ifndef BT_MAINTAIN_TARGET_H
#define BT_MAINTAIN_TARGET_H

#include "batten/dataset.h"
#include "batten/writer.h"
#include "maintain/report.h"

/* For reading the source, with every checksum checked. */
batten_dataset_options bt_source_options(const batten_maintain_options *options);
/* The writer's warnings become notes in `notes`' report. */
typedef struct bt_notes {
    bt_report *report;
    const char *path;
} bt_notes;
batten_writer_options bt_target_options(const batten_maintain_options *options, bt_notes *notes);

/* Copies the caller's options. BATTEN_INVALID if writing the target could alter the source. */
batten_status bt_target_check(const char *source, const char *target,
                              const batten_maintain_options *given,
                              batten_maintain_options *options, batten_error *err);

/* A writer of the whole of `notes->path`. `fallback` is the format if nothing else names one. */
batten_status bt_target_open(const batten_maintain_options *options, const batten_schema *schema,
                             batten_format fallback, bt_notes *notes, batten_writer **out,
                             batten_error *err);

/* Sets the report's files, batches and rows to those at `path`. */
batten_status bt_target_count(const char *path, const batten_filesystem *filesystem,
                              batten_report *totals, batten_error *err);

#endif
