/* Gathering a report. */
#ifndef BT_MAINTAIN_REPORT_H
#define BT_MAINTAIN_REPORT_H

#include "base/vec.h"
#include "batten/maintain.h"

/* Shared; ends with bt_release(). */
typedef struct bt_report {
    batten_report totals;
    bt_vec findings;
    bt_arena text;
    batten_error worst;  /* The first damage; or, while there is none, the first other fault. */
    bool is_of_recovery; /* Its findings then do not advise one. */
} bt_report;

batten_status bt_report_new(bt_report **out, batten_error *err);

/* A finding about a whole file, to narrow down. */
static inline batten_finding bt_finding_in(batten_finding_kind kind, const char *path) {
    return (batten_finding){kind,       path,         .batch = -1, .first_row = -1,
                            .rows = -1, .offset = -1, .size = -1};
}

/* Adds the finding, with its path and these words as its message. */
batten_status bt_report_add(bt_report *report, batten_finding finding, batten_error *err,
                            const char *format, ...) BT_PRINTF(4, 5);
/* Adds damage that a failure describes. Any failure that stored bytes did not cause is passed on.
 */
batten_status bt_report_fault(bt_report *report, batten_finding finding, const batten_error *fault,
                              batten_error *err);

/* Gives the report to `*out` if `is_wanted` and `out` is not NULL, and otherwise releases it. */
void bt_report_finish(bt_report *report, bool is_wanted, batten_report **out);

#endif
