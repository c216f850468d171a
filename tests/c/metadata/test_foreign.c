/* Other libraries' metadata when memory runs out, and when it is not what they would write. The
 * Python tests check its meaning against the libraries themselves. */
#include "metadata/document.h"
#include "metadata/foreign.h"
#include "support/values.h"

static const char *const KEYS[] = {"pandas", "geo", "awkward_array_metadata", "ak:parameters",
                                   "huggingface"};
static const char *const SOUND[] = {
    ("{\"index_columns\": [{\"kind\": \"range\", \"name\": \"i\", \"start\": 5, \"stop\": 7, "
     "\"step\": 1}], \"columns\": [{\"field_name\": \"n\", \"numpy_type\": \"Int64\"}]}"),
    "{\"columns\": {\"e\": {\"bbox\": [0, 0, 1, 1], \"geometry_types\": [\"Point\"]}}}",
    "{\"n\": {}, \"e\": {}}",
    "[{\"optiontype_fields\": []}, {\"record_is_scalar\": true}, {\"UnmaskedArray\": {}}]",
    ("{\"fingerprint\": \"f\", \"info\": {\"features\": {\"n\": {}, "
     "\"e\": {\"_type\": \"ClassLabel\", \"names\": [\"a\"]}}}}"),
};

static void set(batten_schema **schema, const char *key, const char *value) {
    batten_bytes text = bt_text(value);
    assert_ok(bt_metadata_set(schema, key, &text, &test_error));
}

/* Rows whose first column is an enum. With no `note`, each key gets a sound one. */
static batten_array *noted_rows(const char *values, const char *categories, const char *note) {
    batten_array *plain = array_of(values, NULL), *rows;
    batten_schema *columns[] = {bt_retain(plain->schema->children[0]), plain->schema->children[1]};
    set(&columns[0], "_PL_ENUM_VALUES2", categories);
    set(&columns[0], "awkward:node", note ? note : "{\"node_parameters\": {\"unit\": \"m\"}}");
    batten_schema *schema;
    assert_ok(bt_schema_with_children(plain->schema, columns, 2, &schema, &test_error));
    for (size_t i = 0; i < BT_COUNT_OF(KEYS); i++) set(&schema, KEYS[i], note ? note : SOUND[i]);
    assert_ok(bt_array_relabel(plain, schema, &rows, &test_error));
    bt_release(schema);
    bt_release(columns[0]);
    bt_release(plain);
    return rows;
}

/* Takes a narrow array and a wider one. */
static batten_status make_every_repair(void *context) {
    batten_array **rows = context;
    batten_error *err = &test_error;
    batten_schema *revised = NULL, *combined = NULL, *sliced = NULL, *adopted = NULL,
                  *appended = NULL;
    batten_table *table = NULL, *repaired = NULL, *detached = NULL;
    char *said = NULL;
    bt_vec warning = {0};
    bt_addition addition = {rows[0]->schema, rows[0], .rows_before = 2, .warning = &warning};
    batten_status status;
    BT_TRY_OR_DONE(bt_foreign_metadata_revise(rows[0]->schema, rows[1]->schema, &revised, err));
    BT_TRY_OR_DONE(bt_foreign_metadata_combine(revised, &addition, &combined, err));
    addition.schema = NULL; /* As for rows that were built from records. */
    BT_TRY_OR_DONE(bt_foreign_metadata_combine(combined, &addition, &appended, err));
    BT_TRY_OR_DONE(bt_foreign_metadata_adopt(revised, rows[1]->schema, &adopted, err));
    BT_TRY_OR_DONE(bt_foreign_metadata_keep_rows(revised, 2, 1, 2, -1, &sliced, err));
    BT_TRY_OR_DONE(batten_table_new(rows[1]->schema, &rows[1], 1, &table, err));
    BT_TRY_OR_DONE(batten_table_repair_metadata(table, &repaired, &said, err));
    status = batten_table_detach(repaired, 0, &detached, err);
done:
    batten_free(said);
    bt_vec_free(&warning);
    bt_release(detached);
    bt_release(repaired);
    bt_release(table);
    bt_release(sliced);
    bt_release(adopted);
    bt_release(appended);
    bt_release(combined);
    bt_release(revised);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    batten_array *rows[] = {noted_rows("{e:'c',n:1}", "1;a1;b1;c", NULL),
                            noted_rows("{e:'b',n:0.5},{e:'a',n:null}", "1;a1;b", NULL)};
    fail_each_allocation(make_every_repair, rows);
    bt_release(rows[0]);
    bt_release(rows[1]);
}

static void odd_metadata_is_no_failure(void **state) {
    (void)state;
    static const char *const notes[] = {
        "",
        "7",
        "[true, {\"optiontype_fields\": 1}]",
        "{\"columns\": [1, []], \"index_columns\": {\"range\": 1}, \"info\": {\"features\": [1]}}",
        "{\"columns\": {\"e\": 1, \"n\": [1]}, \"n\": {\"subfield_metadata\": 3}}",
        "{\"columns\": {\"e\": {\"bbox\": {\"0\": 1}, \"covering\": {\"bbox\": [1]}}}}",
        ("{\"index_columns\": [{\"kind\": \"range\", \"start\": -9223372036854775807, "
         "\"stop\": 9223372036854775807, \"step\": -1}]}"),
    };
    static const char *const categories[] = {"", ";", "99;a", "-1;a", "1;a1;a1"};
    for (size_t i = 0; i < BT_COUNT_OF(notes); i++) {
        const char *list = categories[i % BT_COUNT_OF(categories)];
        batten_array *rows[] = {noted_rows("{e:'a',n:1}", list, notes[i]),
                                noted_rows("{e:'a',n:0.5},{e:null,n:1}", list, notes[i])};
        assert_ok(make_every_repair(rows));
        bt_release(rows[0]);
        bt_release(rows[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(odd_metadata_is_no_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
