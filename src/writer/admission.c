#include "writer/admission.h"

#include "array/detach.h"
#include "batten/builder.h"
#include "format/format.h"
#include "metadata/categories.h"
#include "metadata/hugging_face.h"
#include "state/check.h"
#include "writer/partition/split.h"

/* A bt_value_search that gives up, since the answer lies in the stored rows. */
static batten_status give_up(void *context, const bt_path *path, bool *found, batten_error *err) {
    (void)path;
    *found = false;
    ((bt_admission *)context)->needs_store = true;
    return bt_fail(err, BATTEN_NOT_FOUND, "the stored rows must be read");
}

/* Whether the format stores some field in another unit, which does not hold all its values. */
static bool is_rescaled(const bt_settings *settings, const batten_schema *field) {
    if (settings->format != BATTEN_FORMAT_PARQUET) return false;
    bool found = field->type == BATTEN_TYPE_DATE64 ||
                 (field->type == BATTEN_TYPE_TIMESTAMP && field->unit == BATTEN_SECONDS);
    for (size_t i = 0; !found && i < field->child_count; i++)
        found = is_rescaled(settings, field->children[i]);
    return found;
}

static void set_schema(bt_admission *admission, const batten_schema *schema) {
    batten_schema *before = admission->schema;
    admission->schema = bt_retain(schema);
    bt_release(before);
    bt_release(admission->checker);
    admission->checker = NULL;
    /* A checker cannot tell whether a value makes a folder's name, is among the categories, can be
     * rescaled, fits a feature of Hugging Face's, or is a state. */
    const bt_settings *settings = &admission->settings;
    admission->may_gather = schema && !settings->partition_by && !bt_has_categories(schema) &&
                            !is_rescaled(settings, schema) &&
                            !bt_hugging_face_limits_values(schema) &&
                            !bt_schema_has_states(schema) && !settings->durability.is_broken;
}

void bt_admission_follow(bt_admission *admission, const bt_committer *committer) {
    admission->settings = committer->settings;
    admission->settings.warn = NULL;
    bt_census_free(&admission->census);
    admission->census = (bt_census){give_up, admission};
    /* If this fails it knows less, and more calls commit at once. */
    (void)bt_census_learn(&admission->census, &committer->census, NULL);
    set_schema(admission, committer->schema);
    admission->fit.settings = &admission->settings;
    admission->fit.census = &admission->census;
    admission->fit.stored_rows = committer->store->rows;
    bt_admission_drop(admission);
}

void bt_admission_free(bt_admission *admission) {
    set_schema(admission, NULL);
    bt_admission_drop(admission);
    bt_census_free(&admission->census);
}

bool bt_admission_gather(bt_admission *admission, bt_queue *queue, batten_builder *records) {
    const bt_settings *settings = &admission->settings;
    if (!admission->may_gather) return false;
    if (!admission->checker) {
        admission->checked_paths = bt_names_count(&admission->census.paths);
        if (bt_checker_new(admission->schema, settings->declared != NULL, &admission->census,
                           &admission->checker, NULL) != BATTEN_OK) {
            return false;
        }
    }
    int64_t count = batten_builder_num_records(records);
    if (!bt_queue_gather(queue, admission->checker, records)) return false;
    admission->fit.stored_rows += count;
    return true;
}

batten_status bt_admission_last(bt_admission *admission, bt_queue *queue, batten_array **out,
                                batten_error *err) {
    *out = NULL;
    /* A commit orders its rows by partition, so which is last shows only afterwards. */
    if (admission->settings.partition_by) return bt_queue_flush(queue, err);
    batten_array *row;
    BT_TRY(bt_queue_last(queue, &row, err));
    if (!row) return BATTEN_OK;
    batten_status status = bt_array_cast(row, admission->schema, BT_ROUND_FLOATS, out, err);
    bt_release(row);
    return status;
}

/* ---- Staging ---- */

/* Fails if the format has no type for some field, or cannot hold a value of a rescaled one. */
static batten_status check_storable(const bt_settings *settings, const batten_schema *schema,
                                    batten_array *rows, batten_error *err) {
    bt_encoder *encoder;
    BT_TRY(bt_encoder_new(settings->format, schema, &settings->encoding, &encoder, err));
    bt_vec written = {0};
    bt_sink sink = bt_sink_to_vec(&written);
    batten_status status = encoder->ops->write_header(encoder, &sink, err);
    if (status == BATTEN_OK && is_rescaled(settings, schema))
        status = encoder->ops->write_batch(encoder, &rows, 1, &sink, err);
    bt_vec_free(&written);
    bt_release(encoder);
    return status;
}

static batten_status ignore_group(void *context, const char *folder, const batten_array *rows,
                                  batten_error *err) {
    (void)context, (void)folder, (void)rows, (void)err;
    return BATTEN_OK;
}

static batten_status check_partitions(const bt_settings *settings, const batten_array *rows,
                                      batten_error *err) {
    bt_split split = {0};
    batten_status status = bt_split_new(settings->partition_by, rows->schema, &split, err);
    if (status == BATTEN_OK)
        status = bt_split_rows(&split, rows, BT_MAX_PARTITIONS, ignore_group, NULL, err);
    bt_split_free(&split);
    return status;
}

static batten_status rehearse(bt_admission *admission, const batten_array *rows, bool are_built,
                              bool *may_wait, batten_error *err) {
    const bt_settings *settings = &admission->settings;
    batten_schema *before = bt_retain(admission->fit.schema);
    batten_array *fitted;
    batten_status status;
    BT_TRY_OR_DONE(bt_fit_rows(&admission->fit, rows, are_built, &fitted, err));
    const batten_schema *after = admission->fit.schema;
    /* A stored value may not fit its new type. */
    *may_wait = after && after->child_count > 0 && (!before || bt_keeps_value_types(before, after));
    if (*may_wait && (after != before || is_rescaled(settings, after)))
        BT_TRY_OR_DONE(check_storable(settings, after, fitted, err));
    if (!*may_wait || !settings->partition_by) goto done;
    if (before)
        BT_TRY_OR_DONE(bt_check_keys_keep_types(settings->partition_by, before, after, err));
    status = check_partitions(settings, fitted, err);
done:
    bt_release(fitted);
    bt_release(before);
    return status;
}

/* A few rows may hold on to a large dictionary, whose copy then counts towards their size. */
static batten_status copy_borrowed(const batten_array *rows, uint64_t room, bt_queue_item *item,
                                   batten_error *err) {
    batten_table *table, *detached = NULL;
    uint64_t copied = 0;
    BT_TRY(batten_table_new(rows->schema, (batten_array *const *)&rows, 1, &table, err));
    batten_status status = bt_table_detach(table, room, &detached, &copied, err);
    if (status == BATTEN_OK) item->rows = bt_retain(batten_table_chunk(detached, 0));
    item->size = BT_MAX(item->size, copied);
    batten_table_release(detached);
    batten_table_release(table);
    return status;
}

static batten_status stage(bt_admission *admission, const batten_array *rows, bool are_built,
                           bool *is_staged, batten_error *err) {
    if (rows->length == 0) {
        /* They add nothing, unless it is the schema of a new file. */
        *is_staged = admission->fit.schema && rows->schema->type == BATTEN_TYPE_STRUCT;
        return BATTEN_OK;
    }
    bt_queue_item item = {NULL, NULL, are_built, rows->length, bt_queued_size(rows)};
    if (admission->staged_size + item.size > BT_QUEUE_LIMIT) return BATTEN_OK;
    BT_TRY(rehearse(admission, rows, are_built, is_staged, err));
    if (!*is_staged) return BATTEN_OK;
    if (!bt_vec_reserve(&admission->staged, sizeof item)) return bt_no_memory(err);
    batten_status status = copy_borrowed(rows, BT_QUEUE_LIMIT - admission->staged_size, &item, err);
    *is_staged = status != BATTEN_LIMIT;
    if (status != BATTEN_OK) return *is_staged ? status : BATTEN_OK;
    bt_vec_append(&admission->staged, &item, sizeof item);
    admission->staged_size += item.size;
    return BATTEN_OK;
}

static batten_status unless_store_is_needed(bt_admission *admission, batten_status status,
                                            bool *is_staged) {
    if (!admission->needs_store) return status;
    admission->needs_store = *is_staged = false;
    return BATTEN_OK;
}

batten_status bt_admission_stage_records(bt_admission *admission, const batten_builder *records,
                                         bool *is_staged, batten_error *err) {
    *is_staged = false;
    if (admission->staged_size + bt_builder_held_bytes(records) > BT_QUEUE_LIMIT) return BATTEN_OK;
    batten_array *rows;
    batten_status status =
        bt_builder_preview(records, bt_fit_finish_options(&admission->fit, false), &rows, err);
    if (status == BATTEN_OK) status = stage(admission, rows, true, is_staged, err);
    bt_release(rows);
    return unless_store_is_needed(admission, status, is_staged);
}

batten_status bt_admission_stage_rows(bt_admission *admission, const batten_array *rows,
                                      bool *is_staged, batten_error *err) {
    *is_staged = false;
    batten_status status = stage(admission, rows, false, is_staged, err);
    return unless_store_is_needed(admission, status, is_staged);
}

/* ---- Ending a call ---- */

batten_status bt_admission_accept(bt_admission *admission, bt_queue *queue, bool *is_accepted,
                                  batten_error *err) {
    *is_accepted = admission->staged.size == 0;
    if (*is_accepted) return BATTEN_OK;
    BT_TRY(bt_queue_push(queue, &admission->staged, err));
    *is_accepted = admission->staged.size == 0;
    if (!*is_accepted) return BATTEN_OK;
    bt_fit *fit = &admission->fit;
    if (fit->schema != admission->schema ||
        bt_names_count(&admission->census.paths) != admission->checked_paths) {
        set_schema(admission, fit->schema);
    }
    fit->stored_rows += fit->added_rows;
    bt_admission_drop(admission);
    return BATTEN_OK;
}

batten_status bt_admission_hand_over(bt_admission *admission, bt_committer *committer,
                                     batten_error *err) {
    batten_status status = bt_queue_items_add(&admission->staged, committer, err);
    bt_admission_drop(admission);
    return status;
}

void bt_admission_drop(bt_admission *admission) {
    bt_queue_items_free(&admission->staged);
    admission->staged_size = 0;
    bt_fit_reset(&admission->fit, admission->schema, admission->fit.stored_rows);
}
