/* What convert and recover cannot carry from a source file to their target, besides rows. */
#ifndef BT_MAINTAIN_LOSSES_H
#define BT_MAINTAIN_LOSSES_H

#include "format_api/reader.h"
#include "maintain/report.h"

/* Adds a note for each kind of loss that the reader's file suffers when its rows are written under
 * `schema`. Metadata that is too damaged to read is passed over. */
batten_status bt_report_losses(bt_report *report, const bt_reader *reader,
                               const batten_schema *schema, batten_error *err);

#endif
