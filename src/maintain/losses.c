#include "maintain/losses.h"

#include <inttypes.h>

#include "format_api/annotation.h"
#include "format_api/fault.h"
#include "io/file.h"
#include "ipc/custom_metadata.h"

static batten_finding note_on(const bt_reader *reader) {
    return bt_finding_in(BATTEN_FINDING_NOTE, reader->source->file->path);
}

static batten_status report_footer_metadata(bt_report *report, const bt_reader *reader,
                                            batten_error *err) {
    bt_ipc_pairs pairs = {0};
    batten_error fault;
    batten_status status = bt_ipc_footer_metadata(reader, &pairs, &fault);
    bool has_any = pairs.items.size > 0;
    bt_ipc_pairs_free(&pairs);
    if (status != BATTEN_OK && !bt_is_fault(status)) return bt_pass_on(status, &fault, err);
    if (!has_any) return BATTEN_OK;
    return bt_report_add(report, note_on(reader), err,
                         "the custom metadata of its footer is not copied; the schema's is");
}

static batten_status report_batch_metadata(bt_report *report, const bt_reader *reader,
                                           batten_error *err) {
    int64_t count;
    batten_error fault;
    batten_status status =
        bt_ipc_count_batch_metadata(reader, (bt_span){0, reader->batch_count}, &count, &fault);
    if (status != BATTEN_OK && !bt_is_fault(status)) return bt_pass_on(status, &fault, err);
    if (count == 0) return BATTEN_OK;
    return bt_report_add(report, note_on(reader), err,
                         "the custom metadata of %" PRId64 " of its batches is not copied", count);
}

batten_status bt_report_losses(bt_report *report, const bt_reader *reader,
                               const batten_schema *schema, batten_error *err) {
    BT_TRY(report_footer_metadata(report, reader, err));
    BT_TRY(report_batch_metadata(report, reader, err));
    const batten_schema *field = bt_find_other_annotation(schema, reader->schema);
    if (!field) return BATTEN_OK;
    return bt_report_add(report, note_on(reader), err,
                         "column \"%s\" does not keep its Parquet type, because another file gives "
                         "it a different one",
                         field->name);
}
