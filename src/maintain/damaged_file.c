#include "maintain/damaged_file.h"

#include <inttypes.h>

#include "commit/folder/load.h"
#include "format_api/fault.h"
#include "format_api/find_value.h"
#include "ipc/inspect.h"
#include "ipc/salvage.h"
#include "parquet/salvage/salvage.h"

enum { DETECTION_SIZE = 512 };

static const bt_read_options *read_options(const bt_examination *exam) {
    return &exam->inventory->files->access.options;
}

static batten_finding damage_to(const bt_damaged_file *damaged) {
    return bt_finding_in(BATTEN_FINDING_DAMAGE, damaged->fragment->location.path);
}

/* Damage that costs all of the file's rows. */
static batten_finding loss_of(const bt_examination *exam, const bt_damaged_file *damaged) {
    batten_finding finding = damage_to(damaged);
    finding.first_row = exam->next_row;
    if (damaged->fragment->part) finding.rows = damaged->fragment->part->rows;
    return finding;
}

static batten_status salvage_parquet(const bt_examination *exam, bt_damaged_file *damaged,
                                     bt_reader **out, batten_error *err) {
    bt_parquet_salvage_input input = {damaged->file, exam->sibling, exam->options->schema,
                                      *read_options(exam)};
    bt_parquet_salvage_report outcome;
    batten_file_info info;
    BT_TRY(bt_file_info(damaged->file, &info, err));
    BT_TRY(bt_parquet_salvage(&input, &bt_arrow_schema_codec, out, &outcome, err));
    if (!outcome.reason) return BATTEN_OK;
    bt_gap gap = {{outcome.kept_end, BT_MAX(info.size, outcome.kept_end) - outcome.kept_end},
                  (*out)->batch_count};
    bt_copy(gap.reason, outcome.reason, BT_MIN(strlen(outcome.reason), sizeof gap.reason - 1));
    bt_vec_append(&damaged->gaps, &gap, sizeof gap);
    return bt_vec_check(&damaged->gaps, err);
}

/* Replaces the file's reader with one that needs no footer, and leaves it on failure. */
static batten_status salvage(const bt_examination *exam, bt_damaged_file *damaged,
                             batten_error *err) {
    uint8_t start[DETECTION_SIZE];
    size_t size;
    batten_format format;
    BT_TRY(bt_file_read_some(damaged->file, 0, start, sizeof start, &size, err));
    BT_TRY(bt_format_detect((batten_bytes){start, size}, &format, err));
    bt_reader *reader = NULL;
    batten_status status =
        format == BATTEN_FORMAT_PARQUET
            ? salvage_parquet(exam, damaged, &reader, err)
            : bt_ipc_salvage(damaged->file, read_options(exam), &reader, &damaged->gaps, err);
    if (status != BATTEN_OK) {
        bt_release(reader);
        damaged->gaps.size = 0;
        return bt_in_file(status, damaged->file->path, err);
    }
    bt_release(damaged->reader);
    damaged->reader = reader;
    damaged->format = format;
    damaged->is_salvaged = true;
    return BATTEN_OK;
}

/* For a file that does not open, for the reason in `fault`. */
static batten_status open_broken(const bt_examination *exam, bt_damaged_file *damaged,
                                 const batten_error *fault, batten_error *err) {
    if (!bt_is_fault(fault->status)) return bt_pass_on(fault->status, fault, err);
    batten_error refusal;
    batten_status status = salvage(exam, damaged, &refusal);
    if (status == BATTEN_OK) {
        /* If a stream has damaged messages, the findings for those gaps say more than this fault
         * does. */
        bool is_explained = damaged->format == BATTEN_FORMAT_ARROW_STREAM && damaged->gaps.size > 0;
        return is_explained ? BATTEN_OK
                            : bt_report_fault(exam->report, damage_to(damaged), fault, err);
    }
    bool needs_schema = status == BATTEN_INVALID;
    bool asks_for_it = needs_schema && exam->is_recovery && !exam->inventory->is_folder &&
                       fault->status == BATTEN_CORRUPT;
    if (asks_for_it || !(needs_schema || bt_is_fault(status)))
        return bt_pass_on(status, &refusal, err);
    return bt_report_fault(exam->report, loss_of(exam, damaged), fault, err);
}

batten_status bt_check_parquet_footer(const bt_snapshot *snapshot, bt_blame *blame,
                                      batten_error *err) {
    *blame = BT_BLAME_OTHER;
    if (snapshot->is_live) return BATTEN_OK; /* Its footer has a checksum. */
    const bt_reader *listed = snapshot->reader;
    bt_parquet_salvage_input input = {.file = listed->source->file, .options = listed->options};
    bt_parquet_salvage_report outcome;
    bt_reader *found = NULL;
    batten_status status =
        bt_parquet_salvage(&input, &bt_arrow_schema_codec, &found, &outcome, err);
    if (status == BATTEN_OK && !batten_schema_equals(found->schema, listed->schema)) {
        *blame = outcome.misses_edit ? BT_BLAME_EDIT_RECORD : BT_BLAME_FOOTER;
        status =
            outcome.misses_edit
                ? bt_corrupt(err,
                             "the record of an edit is damaged, though the footer has that edit")
                : bt_corrupt(err, "the footer's schema differs from the one at the file's start");
    }
    bt_release(found);
    return status == BATTEN_INVALID ? BATTEN_OK : status;
}

/* Compares the footer with what lies before it. Where they disagree the footer is blamed, since it
 * alone has no checksum. */
static batten_status check_footer(const bt_examination *exam, bt_damaged_file *damaged,
                                  batten_error *err) {
    if (damaged->format == BATTEN_FORMAT_ARROW_STREAM) return BATTEN_OK;
    batten_error fault;
    bt_blame blame = BT_BLAME_OTHER;
    batten_status status =
        damaged->format == BATTEN_FORMAT_PARQUET
            ? bt_check_parquet_footer(damaged->snapshot, &blame, &fault)
            : bt_ipc_check_footer(damaged->reader, damaged->snapshot->is_live, &fault);
    if (status == BATTEN_OK) return BATTEN_OK;
    BT_TRY(bt_report_fault(exam->report, damage_to(damaged), &fault, err));
    if (blame == BT_BLAME_EDIT_RECORD) return BATTEN_OK;
    const bt_reader *listed = damaged->snapshot->reader;
    status = salvage(exam, damaged, &fault);
    if (status != BATTEN_OK)
        return bt_is_fault(status) ? BATTEN_OK : bt_pass_on(status, &fault, err);
    if (damaged->reader->batch_count >= listed->batch_count ||
        !batten_schema_equals(damaged->reader->schema, listed->schema)) {
        return BATTEN_OK;
    }
    bt_release(damaged->reader);
    damaged->reader = bt_retain(listed);
    damaged->is_salvaged = false;
    damaged->gaps.size = 0;
    return BATTEN_OK;
}

static batten_status check_hash(const bt_examination *exam, bt_damaged_file *damaged,
                                batten_error *err) {
    batten_error fault;
    damaged->is_altered =
        bt_part_check(damaged->fragment->part, damaged->file, &fault) != BATTEN_OK;
    return damaged->is_altered ? bt_report_fault(exam->report, damage_to(damaged), &fault, err)
                               : BATTEN_OK;
}

batten_status bt_damaged_file_give_up(const bt_examination *exam, bt_damaged_file *damaged,
                                      const char *reason, batten_error *err) {
    batten_finding finding = loss_of(exam, damaged);
    if (finding.rows < 0) finding.rows = bt_reader_rows(damaged->reader);
    bt_release(damaged->reader);
    damaged->reader = NULL;
    return bt_report_add(exam->report, finding, err, "%s", reason);
}

typedef struct file_search {
    const bt_reader *reader;
    bt_value_finder finder;
} file_search;

static batten_status search_file(void *context, const bt_path *path, bool *found,
                                 batten_error *err) {
    file_search *search = context;
    return bt_find_value(&search->finder, search->reader, path, found, err);
}

batten_status bt_damaged_file_widen(const bt_damaged_file *damaged, bt_typed_data current,
                                    batten_schema **out, batten_error *err) {
    file_search search = {damaged->reader};
    bt_census census = {search_file, &search};
    batten_status status =
        bt_field_widen(current, (bt_typed_data){damaged->reader->schema, &census}, NULL, out, err);
    bt_census_free(&census);
    bt_value_finder_free(&search.finder);
    return status;
}

/* An intact part may store a type differently from its manifest. But if a part fails its hash and
 * would also widen the schema, the damage is in one of its names or types. */
static batten_status check_schema(const bt_examination *exam, bt_damaged_file *damaged,
                                  batten_error *err) {
    if (!exam->schema || !exam->inventory->is_folder) return BATTEN_OK;
    batten_schema *widened = NULL;
    batten_error fault;
    batten_status status =
        bt_damaged_file_widen(damaged, (bt_typed_data){exam->schema}, &widened, &fault);
    bool fits = status == BATTEN_OK && (widened == exam->schema || !damaged->is_altered);
    batten_schema_release(widened);
    if (fits || (status != BATTEN_OK && status != BATTEN_SCHEMA))
        return bt_pass_on(status, &fault, err);
    if (status == BATTEN_OK) bt_error_set(&fault, BATTEN_SCHEMA, "a name or a type differs");
    bt_error_prefix(&fault, "its schema does not fit the folder's");
    return bt_damaged_file_give_up(exam, damaged, fault.message, err);
}

/* A part with other rows than its manifest says is not the one that was committed. */
static batten_status check_rows(const bt_examination *exam, bt_damaged_file *damaged,
                                batten_error *err) {
    const bt_part *part = damaged->fragment->part;
    int64_t rows = bt_reader_rows(damaged->reader);
    bool may_be_short = damaged->is_salvaged || (damaged->is_altered && damaged->reader->is_cut);
    if (!part || rows == part->rows || (rows < part->rows && may_be_short)) return BATTEN_OK;
    batten_error fault;
    bt_error_set(&fault, BATTEN_CORRUPT, "it has %" PRId64 " rows, but its manifest says %" PRId64,
                 rows, part->rows);
    return bt_damaged_file_give_up(exam, damaged, fault.message, err);
}

batten_status bt_damaged_file_open(const bt_examination *exam, const bt_fragment *fragment,
                                   bt_damaged_file *out, batten_error *err) {
    const bt_access *access = &exam->inventory->files->access;
    *out = (bt_damaged_file){.fragment = fragment};
    batten_error fault;
    batten_status status = bt_file_open(access->filesystem, fragment->location.path,
                                        BATTEN_OPEN_READ, &out->file, &fault);
    if (fragment->part && bt_is_missing(status, &fault)) {
        if (exam->inventory->is_manifest_whole) {
            BT_TRY(bt_part_check_listed(access->filesystem, exam->inventory->manifest,
                                        fragment->part, err));
        }
        return bt_report_add(exam->report, loss_of(exam, out), err,
                             "this part, of %" PRId64 " rows, is missing", fragment->part->rows);
    }
    BT_TRY(bt_pass_on(status, &fault, err));
    if (fragment->part) BT_TRY(check_hash(exam, out, err));
    if (bt_snapshot_open(out->file, &access->options, &out->snapshot, &fault) == BATTEN_OK) {
        out->reader = bt_retain(out->snapshot->reader);
        out->format = out->reader->format;
        BT_TRY(check_footer(exam, out, err));
    } else {
        BT_TRY(open_broken(exam, out, &fault, err));
    }
    if (out->reader) BT_TRY(check_rows(exam, out, err));
    return out->reader ? check_schema(exam, out, err) : BATTEN_OK;
}

static batten_finding finding_at(batten_finding_kind kind, const bt_damaged_file *damaged,
                                 bt_extent extent) {
    batten_finding finding = bt_finding_in(kind, damaged->file->path);
    finding.offset = (int64_t)extent.offset;
    finding.size = (int64_t)extent.size;
    return finding;
}

static batten_status check_stream_end(const bt_examination *exam, const bt_damaged_file *damaged,
                                      batten_error *err) {
    bt_ipc_ending ending;
    batten_error fault;
    if (bt_ipc_stream_ending(damaged->reader, &ending, &fault) != BATTEN_OK) {
        return bt_report_fault(exam->report, damage_to(damaged), &fault, err);
    }
    bt_extent rest = ending.rest;
    if (ending.is_battens && !ending.has_marker) {
        return bt_report_add(
            exam->report, finding_at(BATTEN_FINDING_DAMAGE, damaged, rest), err,
            "it is cut short: Batten never leaves a stream without its end marker, "
            "so what was committed after byte %" PRIu64 " is lost",
            rest.offset);
    }
    if (rest.size == 0) return BATTEN_OK;
    if (ending.is_followed) {
        return bt_report_add(exam->report, finding_at(BATTEN_FINDING_NOTE, damaged, rest), err,
                             "another stream starts at byte %" PRIu64 ", and its rows are not read",
                             rest.offset);
    }
    return bt_report_add(exam->report, finding_at(BATTEN_FINDING_UNCOMMITTED, damaged, rest), err,
                         "the %" PRIu64 " bytes from byte %" PRIu64 " on are a torn tail, which %s",
                         rest.size, rest.offset,
                         ending.has_marker ? "was never committed" : "holds no whole batch");
}

batten_status bt_damaged_file_check_end(const bt_examination *exam, const bt_damaged_file *damaged,
                                        batten_error *err) {
    if (!damaged->reader || damaged->is_salvaged) return BATTEN_OK;
    if (damaged->format == BATTEN_FORMAT_ARROW_STREAM) return check_stream_end(exam, damaged, err);
    const bt_snapshot *snapshot = damaged->snapshot;
    uint64_t end = snapshot->tail.data_end;
    if (!snapshot->is_live) return BATTEN_OK;
    bt_extent rest = {end, snapshot->info.size - end};
    return bt_report_add(
        exam->report, finding_at(BATTEN_FINDING_UNCOMMITTED, damaged, rest), err,
        "it was not closed: its writer is busy, or died. No committed row lies after byte %" PRIu64,
        end);
}

void bt_damaged_file_free(bt_damaged_file *damaged) {
    bt_release(damaged->reader);
    bt_release(damaged->snapshot);
    bt_release(damaged->file);
    bt_vec_free(&damaged->gaps);
    *damaged = (bt_damaged_file){0};
}
