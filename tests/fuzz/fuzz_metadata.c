/* An input is a metadata key and two values, with a form feed after each. One value goes to a table
 * and the other to a wider one, and then every change is made that Batten revises metadata for. A
 * value that was JSON must still be JSON afterwards. */
#include "format_api/history.h"
#include "metadata/document.h"
#include "metadata/foreign.h"
#include "support/exercise.h"
#include "support/shelf.h"

enum { NOTED_COLUMNS = 2 };

/* Some libraries use the table's metadata, and others a column's. */
static batten_array *with_note(const batten_array *rows, const char *key, batten_bytes note) {
    size_t count = rows->schema->child_count;
    batten_schema **columns = bt_alloc_zeroed(count, sizeof *columns), *schema;
    batten_array *noted;
    REQUIRE(columns);
    for (size_t i = 0; i < count; i++) {
        columns[i] = bt_retain(rows->schema->children[i]);
        if (i < NOTED_COLUMNS) REQUIRE(!bt_metadata_set(&columns[i], key, &note, NULL));
    }
    REQUIRE(!bt_schema_with_children(rows->schema, columns, count, &schema, NULL));
    REQUIRE(!bt_metadata_set(&schema, key, &note, NULL));
    REQUIRE(!bt_array_relabel(rows, schema, &noted, NULL));
    bt_release(schema);
    bt_schemas_free(columns, count);
    return noted;
}

static bool is_json_or_absent(const batten_schema *schema, const char *key) {
    bt_document note = bt_document_open(schema, key);
    bool result = note.root || !bt_schema_lookup(schema, key);
    bt_document_free(&note);
    return result;
}

static void revise(const batten_array *before, const batten_array *after, const char *key) {
    const batten_schema *was = before->schema, *is = after->schema;
    bool were_json = is_json_or_absent(was, key) && is_json_or_absent(is, key);
    bt_vec warning = {0};
    batten_schema *retyped, *narrowed, *revised[7] = {0};
    REQUIRE(!bt_schema_with_children(was, is->children, is->child_count, &retyped, NULL));
    (void)succeeds(bt_foreign_metadata_revise(was, retyped, &revised[0], &fuzz_error));
    REQUIRE(!bt_schema_with_children(is, is->children + 1, 2, &narrowed, NULL));
    (void)succeeds(bt_foreign_metadata_revise(is, narrowed, &revised[6], &fuzz_error));
    (void)succeeds(bt_foreign_metadata_adopt(retyped, is, &revised[1], &fuzz_error));
    (void)succeeds(bt_foreign_metadata_keep_rows(is, 3, 2, 2, -2, &revised[2], &fuzz_error));
    (void)succeeds(bt_foreign_metadata_keep_rows(is, 3, 0, 2, 0, &revised[3], &fuzz_error));
    bt_addition addition = {was, before, .rows_before = after->length, .warning = &warning};
    (void)succeeds(bt_foreign_metadata_combine(is, &addition, &revised[4], &fuzz_error));
    addition.rows = NULL;
    (void)succeeds(bt_foreign_metadata_combine(is, &addition, &revised[5], &fuzz_error));
    for (size_t i = 0; i < BT_COUNT_OF(revised); i++) {
        REQUIRE(!revised[i] || !were_json || is_json_or_absent(revised[i], key));
        bt_release(revised[i]);
    }
    bt_release(retyped);
    bt_release(narrowed);
    bt_vec_free(&warning);
}

static void repair(batten_array *rows) {
    batten_table *table, *repaired;
    char *warning;
    REQUIRE(succeeds(batten_table_new(rows->schema, &rows, 1, &table, &fuzz_error)));
    if (succeeds(batten_table_repair_metadata(table, &repaired, &warning, &fuzz_error))) {
        exercise_table(repaired);
        batten_free(warning);
    }
    batten_table_release(table);
}

/* Batten's own keys: the terms of a batch's rows, and the history of a file's edits. */
static void follow_history(batten_bytes history, batten_bytes batch_terms) {
    bt_span rows = {0, 3};
    bt_terms terms = {0};
    bt_vec dropped = {0}, longer = {0};
    int64_t commits;
    REQUIRE(!bt_batch_terms_parse(batch_terms, rows, &terms, &commits, NULL));
    for (int64_t count = 1; count <= rows.count; count++) {
        bt_position position = {count, bt_terms_at(&terms, count - 1)};
        REQUIRE(!bt_history_follow(history, &position, &dropped, NULL));
        REQUIRE(position.rows >= 0 && position.rows <= count);
    }
    bt_vec_append(&longer, history.data, history.size);
    bt_history_entry removal = {1, &terms, rows.count, &(bt_span){1, 1}, 1};
    REQUIRE(!bt_history_add(&longer, &removal, NULL));
    bt_vec_free(&longer);
    bt_vec_free(&dropped);
    bt_vec_free(&terms.runs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static batten_array *samples[2];
    if (!samples[0]) samples[0] = shelf_rows("narrow.arrow");
    if (!samples[1]) samples[1] = shelf_rows("wide.arrow");
    batten_bytes rest = {data, size};
    char *key = copy_text(take_until(&rest, '\f'));
    batten_bytes first = take_until(&rest, '\f'), second = take_until(&rest, '\f');
    if (strcmp(key, BT_HISTORY_KEY) == 0) {
        follow_history(first, second);
    } else {
        batten_array *narrow = with_note(samples[0], key, first);
        batten_array *wide = with_note(samples[1], key, second);
        revise(narrow, wide, key);
        repair(narrow);
        bt_release(narrow);
        bt_release(wide);
    }
    bt_free(key);
    return 0;
}
