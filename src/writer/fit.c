#include "writer/fit.h"

#include "array/check_views.h"
#include "format_api/annotation.h"
#include "metadata/categories.h"
#include "state/check.h"
#include "writer/storage_schema.h"
#include "writer/store/metadata.h"

/* Takes `schema` over. */
static void set_schema(bt_fit *fit, batten_schema *schema) {
    bt_release(fit->schema);
    fit->schema = schema;
}

void bt_fit_reset(bt_fit *fit, const batten_schema *schema, int64_t stored_rows) {
    set_schema(fit, bt_retain(schema));
    fit->stored_rows = stored_rows;
    fit->added_rows = 0;
}

batten_status bt_fit_schema(bt_fit *fit, const batten_schema *schema, batten_error *err) {
    if (fit->schema) return BATTEN_OK;
    return bt_storage_schema_of_new_file(fit->settings, schema, &fit->schema, err);
}

bt_finish_options bt_fit_finish_options(const bt_fit *fit, bool may_borrow) {
    return (bt_finish_options){fit->schema, fit->settings->declared != NULL, may_borrow,
                               fit->census};
}

static batten_status widen(bt_fit *fit, const batten_array *rows, batten_error *err) {
    const batten_schema *current = fit->schema;
    if (!current) return bt_fit_schema(fit, rows->schema, err);
    BT_TRY(bt_check_annotations_agree(current, rows->schema, err));
    if (fit->settings->declared || rows->schema == current) return BATTEN_OK;
    batten_schema *wider = NULL, *revised = NULL, *shaped;
    batten_status status;
    BT_TRY_OR_DONE(bt_schema_widen_for(current, fit->census, rows, &wider, err));
    BT_TRY_OR_DONE(bt_check_annotations_agree(current, wider, err));
    BT_TRY_OR_DONE(bt_foreign_metadata_revise(current, wider, &revised, err));
    BT_TRY_OR_DONE(bt_storage_schema(fit->settings, revised, &shaped, err));
    set_schema(fit, shaped);
done:
    bt_release(revised);
    bt_release(wider);
    return status;
}

/* A declared schema is also how `convert` and `recover` copy whatever a file holds, so it gets only
 * a warning. */
static batten_status check_states(const bt_fit *fit, const batten_schema *before,
                                  const batten_array *rows, bool are_built, batten_error *err) {
    batten_error failure;
    if (!fit->settings->declared) {
        BT_TRY(bt_check_state_types(before, fit->schema, err));
    } else if (fit->stored_rows + fit->added_rows == 0 &&
               bt_check_state_types(NULL, fit->schema, &failure) != BATTEN_OK) {
        bt_warn(fit->settings, "%s", failure.message);
    }
    return bt_check_states_are_marked(fit->schema, rows, are_built, err);
}

static bool is_stored_as_given(const bt_fit *fit, const batten_array *rows) {
    return fit->settings->purpose == BT_WRITE_WHOLE &&
           bt_schema_same_type(rows->schema, fit->schema);
}

/* Keeps the schema's metadata true once `rows` have joined it. */
static batten_status describe(bt_fit *fit, const batten_array *rows, bool are_built,
                              batten_error *err) {
    bt_addition addition = {
        are_built ? NULL : rows->schema, rows, fit->stored_rows + fit->added_rows,
        .follows_commit = fit->stored_rows > 0, .keeps_types = is_stored_as_given(fit, rows)};
    batten_schema *described;
    BT_TRY(bt_describe_with(fit->settings, fit->schema, addition, &described, err));
    set_schema(fit, described);
    fit->added_rows += rows->length;
    return BATTEN_OK;
}

static batten_status cast(bt_fit *fit, const batten_array *rows, bool are_built, batten_array **out,
                          batten_error *err) {
    bool is_declared = fit->settings->declared != NULL;
    batten_array *converted;
    BT_TRY(bt_array_cast(rows, fit->schema, is_declared ? BT_ROUND_FLOATS : BT_EXACT, &converted,
                         err));
    batten_status status = BATTEN_OK;
    if (!is_declared) BT_TRY_OR_DONE(bt_census_add(fit->census, converted, err));
    /* Each batch gets all the categories, so that any library sees their order in any part. */
    if (bt_has_categories(fit->schema) && (are_built || !is_stored_as_given(fit, rows))) {
        status = bt_categories_encode(converted, fit->schema, out, err);
    } else {
        *out = bt_retain(converted);
    }
done:
    bt_release(converted);
    return status;
}

batten_status bt_fit_rows(bt_fit *fit, const batten_array *rows, bool are_built, batten_array **out,
                          batten_error *err) {
    *out = NULL;
    if (rows->schema->type != BATTEN_TYPE_STRUCT || rows->null_count > 0)
        return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named columns");
    if (rows->length == 0 && (fit->schema || rows->schema->child_count == 0)) return BATTEN_OK;
    /* Damage that went unnoticed must not get a fresh checksum in the new file. */
    BT_TRY(bt_array_check_views(rows, err));
    batten_array *noted = NULL;
    if (!are_built && bt_lacks_category_note(rows->schema)) {
        BT_TRY(bt_note_categories(rows, &noted, err));
        rows = noted;
    }
    batten_schema *before = bt_retain(fit->schema);
    batten_status status = widen(fit, rows, err);
    if (status == BATTEN_OK) status = check_states(fit, before, rows, are_built, err);
    bt_release(before);
    if (status == BATTEN_OK) status = describe(fit, rows, are_built, err);
    if (status == BATTEN_OK) status = cast(fit, rows, are_built, out, err);
    bt_release(noted);
    return status;
}

bool bt_keeps_value_types(const batten_schema *narrow, const batten_schema *wider) {
    if (narrow == wider || narrow->type == BATTEN_TYPE_NULL) return true;
    bool is_container = narrow->type == BATTEN_TYPE_STRUCT || narrow->type == BATTEN_TYPE_MAP ||
                        bt_is_list(narrow->type);
    if (!is_container) return bt_schema_same_type(narrow, wider);
    if (narrow->type != wider->type || narrow->fixed_size != wider->fixed_size ||
        narrow->child_count > wider->child_count || bt_class_of(narrow) != bt_class_of(wider)) {
        return false;
    }
    for (size_t i = 0; i < narrow->child_count; i++) {
        const batten_schema *before = narrow->children[i], *after = wider->children[i];
        if (strcmp(before->name, after->name) != 0 || !bt_keeps_value_types(before, after))
            return false;
    }
    return true;
}
