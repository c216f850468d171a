#include "maintain/report.h"

#include <stdarg.h>

#include "format_api/fault.h"

static void destroy_report(void *object) {
    bt_report *report = object;
    bt_vec_free(&report->findings);
    bt_arena_free(&report->text);
}

batten_status bt_report_new(bt_report **out, batten_error *err) {
    *out = bt_shared_new(sizeof **out, destroy_report);
    return *out ? BATTEN_OK : bt_no_memory(err);
}

static batten_status add(bt_report *report, batten_finding finding, batten_error words,
                         batten_error *err) {
    (void)bt_in_file(words.status, finding.path, &words);
    char *advice = report->is_of_recovery ? strstr(words.message, "; `batten recover` can") : NULL;
    if (advice) *advice = '\0';
    finding.path = bt_arena_text(&report->text, bt_text(finding.path));
    finding.message = bt_arena_text(&report->text, bt_text(words.message));
    if (!finding.path || !finding.message) return bt_no_memory(err);
    bt_vec_append(&report->findings, &finding, sizeof finding);
    BT_TRY(bt_vec_check(&report->findings, err));
    report->totals.finding_count++;
    if (finding.kind != BATTEN_FINDING_DAMAGE) return BATTEN_OK;
    bool is_worse = words.status == BATTEN_CORRUPT && report->worst.status != BATTEN_CORRUPT;
    if (report->totals.damage_count++ == 0 || is_worse) report->worst = words;
    return BATTEN_OK;
}

batten_status bt_report_add(bt_report *report, batten_finding finding, batten_error *err,
                            const char *format, ...) {
    batten_error words;
    va_list arguments;
    va_start(arguments, format);
    bt_error_vset(&words, BATTEN_CORRUPT, format, arguments);
    va_end(arguments);
    return add(report, finding, words, err);
}

batten_status bt_report_fault(bt_report *report, batten_finding finding, const batten_error *fault,
                              batten_error *err) {
    if (!bt_is_fault(fault->status)) return bt_pass_on(fault->status, fault, err);
    return add(report, finding, *fault, err);
}

void bt_report_finish(bt_report *report, bool is_wanted, batten_report **out) {
    if (out) *out = is_wanted ? bt_retain(report) : NULL;
    bt_release(report);
}

const batten_finding *batten_report_finding(const batten_report *report, size_t index) {
    const bt_vec *findings = &((const bt_report *)report)->findings;
    return index < report->finding_count ? &BT_VEC_ITEMS(findings, batten_finding)[index] : NULL;
}

void batten_report_release(const batten_report *report) {
    bt_release(report);
}
