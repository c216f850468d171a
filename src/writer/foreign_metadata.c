#include "writer/foreign_metadata.h"

#include <json-c/json.h>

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
static void revise_for_pandas(const char *text, const bt_names *retyped, bt_vec *out) {
    json_object *note = json_tokener_parse(text);
    json_object *columns = json_object_object_get(note, "columns");
    bool is_revised = json_object_is_type(columns, json_type_array);
    for (size_t i = 0; is_revised && i < json_object_array_length(columns); i++) {
        json_object *column = json_object_array_get_idx(columns, i);
        const char *name = json_object_get_string(json_object_object_get(column, "field_name"));
        if (!name || bt_names_find(retyped, bt_text(name)) == BT_NO_NAME) continue;
        json_object *dtype = json_object_object_get(column, "numpy_type");
        is_revised = json_object_set_string(dtype, "object");
    }
    const char *revised = is_revised ? json_object_to_json_string(note) : NULL;
    if (revised) bt_vec_append(out, revised, strlen(revised));
    json_object_put(note);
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
    if (note) revise_for_pandas((const char *)note->data, &retyped, &for_pandas);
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
