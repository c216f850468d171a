#include "writer/foreign_metadata.h"

#include "codec/json.h"
#include "type/names.h"

/* With one of these out of date, its library would skip a new column, or refuse the file. */
static bool restates_all_columns(batten_bytes key) {
    static const char *const keys[] = {"org.apache.spark.sql.parquet.row.metadata",
                                       "parquet.avro.schema", "avro.schema", "huggingface"};
    for (size_t i = 0; i < BT_COUNT_OF(keys); i++) {
        if (bt_bytes_equal(key, bt_text(keys[i]))) return true;
    }
    return false;
}

/* Widening keeps the columns in their places, and adds new ones after them. */
static batten_status find_retyped(const batten_schema *narrow, const batten_schema *wider,
                                  bt_names *out, batten_error *err) {
    for (size_t i = 0; i < narrow->child_count; i++) {
        batten_bytes name = bt_text(narrow->children[i]->name);
        if (!bt_schema_same_type(narrow->children[i], wider->children[i]) &&
            bt_names_find(out, name) == BT_NO_NAME) {
            BT_TRY(bt_names_add(out, name, err));
        }
    }
    return BATTEN_OK;
}

/* pandas casts a column to the dtype that is noted for it, unless that is "object". The rest of its
 * note, such as the index, still holds. Leaves `out` empty if it is not pandas' JSON. */
static batten_status revise_for_pandas(batten_bytes text, const bt_names *retyped, bt_vec *out,
                                       batten_error *err) {
    bt_json *note;
    if (bt_json_parse(text, &note, NULL) == BATTEN_NO_MEMORY) return bt_no_memory(err);
    const bt_json *columns = bt_json_get(note, "columns");
    bt_vec edits = {0};
    for (const bt_json *column = bt_json_first(columns); column;
         column = bt_json_next(columns, column)) {
        const bt_json *name = bt_json_get(column, "field_name");
        if (!name || bt_names_find(retyped, bt_json_text(name)) == BT_NO_NAME) continue;
        bt_json_edit edit = {BT_JSON_REPLACE, bt_json_get(column, "numpy_type"),
                             bt_text("\"object\"")};
        bt_vec_append(&edits, &edit, sizeof edit);
    }
    size_t count = BT_VEC_COUNT(&edits, bt_json_edit);
    if (count > 0) bt_json_print_edited(note, BT_VEC_ITEMS(&edits, bt_json_edit), count, out);
    batten_status status = bt_vec_check(&edits, err);
    bt_vec_free(&edits);
    bt_free(note);
    return status;
}

batten_status bt_foreign_metadata_revise(const batten_schema *narrow, const batten_schema *wider,
                                         batten_schema **out, batten_error *err) {
    *out = NULL;
    if (wider->metadata_count == 0 || bt_schema_same_type(narrow, wider)) {
        *out = bt_retain(wider);
        return BATTEN_OK;
    }
    batten_key_value *kept = bt_alloc_zeroed(wider->metadata_count, sizeof *kept);
    if (!kept) return bt_no_memory(err);
    batten_schema plan = *wider;
    plan.metadata = kept;
    plan.metadata_count = 0;
    bt_names retyped = {0};
    bt_vec for_pandas = {0};
    batten_status status;
    BT_TRY_OR_DONE(find_retyped(narrow, wider, &retyped, err));
    const batten_bytes *note = bt_names_count(&retyped) ? bt_schema_lookup(wider, "pandas") : NULL;
    if (note) BT_TRY_OR_DONE(revise_for_pandas(*note, &retyped, &for_pandas, err));
    BT_TRY_OR_DONE(bt_vec_check(&for_pandas, err));
    for (size_t i = 0; i < wider->metadata_count; i++) {
        batten_key_value pair = wider->metadata[i];
        if (for_pandas.size > 0 && bt_bytes_equal(pair.key, bt_text("pandas")))
            pair.value = bt_vec_bytes(&for_pandas);
        if (!restates_all_columns(pair.key)) kept[plan.metadata_count++] = pair;
    }
    status = bt_schema_new(&plan, out, err);
done:
    bt_vec_free(&for_pandas);
    bt_names_free(&retyped);
    bt_free(kept);
    return status;
}
