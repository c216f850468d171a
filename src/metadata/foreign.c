#include "metadata/foreign.h"

#include "batten/table.h"
#include "metadata/awkward.h"
#include "metadata/categories.h"
#include "metadata/document.h"
#include "metadata/extensions.h"
#include "metadata/geoparquet.h"
#include "metadata/hugging_face.h"
#include "metadata/pandas.h"

/* Each is a copy of the whole schema. With one out of date, its library would skip a new column or
 * refuse the file, and without it the library reads the file's own schema. */
static batten_status remove_schema_copies(batten_schema **schema, batten_error *err) {
    static const char *const keys[] = {"org.apache.spark.sql.parquet.row.metadata",
                                       "parquet.avro.schema", "avro.schema"};
    for (size_t i = 0; i < BT_COUNT_OF(keys); i++)
        BT_TRY(bt_metadata_set(schema, keys[i], NULL, err));
    return BATTEN_OK;
}

static batten_status finish(batten_status status, batten_schema **out) {
    if (status != BATTEN_OK) {
        bt_release(*out);
        *out = NULL;
    }
    return status;
}

/* pandas, Awkward and Hugging Face take no notice of what they have noted for an absent column. */
batten_status bt_foreign_metadata_select(const batten_schema *before, const batten_schema *after,
                                         batten_schema **out, batten_error *err) {
    *out = bt_retain(after);
    if (after->metadata_count == 0 || bt_schema_same_type(before, after)) return BATTEN_OK;
    batten_status status = remove_schema_copies(out, err);
    if (status == BATTEN_OK) status = bt_geoparquet_revise(out, err);
    return finish(status, out);
}

batten_status bt_foreign_metadata_revise(const batten_schema *before, const batten_schema *after,
                                         batten_schema **out, batten_error *err) {
    BT_TRY(bt_foreign_metadata_select(before, after, out, err));
    if (bt_schema_same_type(before, after)) return BATTEN_OK;
    batten_status status = bt_pandas_revise(before, out, err);
    if (status == BATTEN_OK) status = bt_awkward_revise(before, out, err);
    if (status == BATTEN_OK) status = bt_hugging_face_revise(before, out, err);
    return finish(status, out);
}

batten_status bt_foreign_metadata_adopt(const batten_schema *schema, const batten_schema *added,
                                        batten_schema **out, batten_error *err) {
    *out = bt_retain(schema);
    batten_status status = bt_geoparquet_combine(out, &(bt_addition){added, .rows_before = 1}, err);
    if (status == BATTEN_OK) status = bt_pandas_adopt(out, added, err);
    if (status == BATTEN_OK) status = bt_awkward_adopt(out, added, err);
    if (status == BATTEN_OK) status = bt_hugging_face_adopt(out, added, err);
    return finish(status, out);
}

batten_status bt_foreign_metadata_combine(const batten_schema *schema, const bt_addition *addition,
                                          batten_schema **out, batten_error *err) {
    *out = bt_retain(schema);
    batten_status status = bt_geoparquet_combine(out, addition, err);
    if (status == BATTEN_OK) status = bt_pandas_combine(out, addition, err);
    if (status == BATTEN_OK) status = bt_awkward_combine(out, addition, err);
    if (status == BATTEN_OK) status = bt_hugging_face_combine(out, addition, err);
    if (status == BATTEN_OK) status = bt_categories_combine(out, addition, err);
    if (status == BATTEN_OK) status = bt_extensions_combine(*out, addition, err);
    if (status == BATTEN_OK) status = bt_vec_check(addition->warning, err);
    return finish(status, out);
}

static bool same_metadata(const batten_schema *a, const batten_schema *b) {
    if (a == b) return true;
    bool is_same = a->metadata_count == b->metadata_count;
    for (size_t i = 0; is_same && i < a->metadata_count; i++) {
        is_same = bt_bytes_equal(a->metadata[i].key, b->metadata[i].key) &&
                  bt_bytes_equal(a->metadata[i].value, b->metadata[i].value);
    }
    for (size_t i = 0; is_same && i < a->child_count; i++)
        is_same = same_metadata(a->children[i], b->children[i]);
    return is_same;
}

bool bt_same_type_and_metadata(const batten_schema *a, const batten_schema *b) {
    return bt_schema_same_type(a, b) && same_metadata(a, b);
}

bool bt_foreign_metadata_differs(const batten_schema *a, const batten_schema *b) {
    return bt_schema_lookup(a, BT_GEOPARQUET_KEY) || bt_schema_lookup(b, BT_GEOPARQUET_KEY) ||
           !bt_metadata_same(a, b, BT_AWKWARD_TREE_KEY) ||
           !bt_metadata_same(a, b, BT_HUGGING_FACE_KEY);
}

batten_status bt_foreign_metadata_keep_rows(const batten_schema *schema, int64_t total,
                                            int64_t start, int64_t count, int64_t step,
                                            batten_schema **out, batten_error *err) {
    *out = bt_retain(schema);
    return finish(bt_pandas_keep_rows(out, total, start, count, step, err), out);
}

batten_status bt_foreign_metadata_remove_rows(const batten_schema *schema, batten_schema **out,
                                              batten_error *err) {
    *out = bt_retain(schema);
    return finish(bt_hugging_face_remove_fingerprint(out, err), out);
}

/* Replaces `*schema` with one that is true of the table's values, whoever wrote them. */
static batten_status check_against_values(const batten_table *table, batten_schema **schema,
                                          bt_vec *warning, batten_error *err) {
    BT_TRY(bt_pandas_revise(batten_table_schema(table), schema, err));
    bt_range_index range;
    bool has_range;
    BT_TRY(bt_pandas_range(*schema, &range, &has_range, err));
    if (has_range && range.length != batten_table_num_rows(table)) {
        bt_warning_add(warning, "pandas' index was stored as a range, which these rows do not "
                                "follow, so they are numbered from 0");
    }
    bt_addition chunk = {batten_table_schema(table), .is_rereading = true, .warning = warning};
    for (size_t i = 0; (chunk.rows = batten_table_chunk(table, i)); i++)
        BT_TRY(bt_categories_combine(schema, &chunk, err));
    return bt_vec_check(warning, err);
}

batten_status batten_table_repair_metadata(const batten_table *table, batten_table **out,
                                           char **warning, batten_error *err) {
    *out = NULL;
    *warning = NULL;
    if (batten_table_schema(table)->type != BATTEN_TYPE_STRUCT)
        return bt_fail(err, BATTEN_INVALID, "the table must have rows of named columns");
    size_t count = batten_table_num_chunks(table);
    batten_schema *checked = bt_retain(batten_table_schema(table)), *schema = NULL;
    batten_array **chunks = bt_alloc_zeroed(count, sizeof *chunks);
    bt_vec said = {0};
    batten_status status;
    BT_TRY_OR_DONE(chunks ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(check_against_values(table, &checked, &said, err));
    BT_TRY_OR_DONE(bt_categories_schema(checked, &schema, err));
    for (size_t i = 0; i < count; i++) {
        const batten_array *chunk = batten_table_chunk(table, i);
        BT_TRY_OR_DONE(bt_categories_encode(chunk, schema, &chunks[i], err));
    }
    if (said.size > 0) BT_TRY_OR_DONE(bt_vec_to_text(&said, warning, err));
    status = batten_table_new(schema, chunks, count, out, err);
done:
    if (status != BATTEN_OK) {
        bt_free(*warning);
        *warning = NULL;
    }
    bt_vec_free(&said);
    bt_arrays_free(chunks, count);
    bt_release(schema);
    bt_release(checked);
    return status;
}
