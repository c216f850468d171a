/* An input is text. As JSON Lines it must give the same records however it is cut into chunks. As a
 * document it must print as text that parses, and then prints the same. */
#include "codec/json.h"
#include "support/exercise.h"

static int keep(void *text, const void *bytes, size_t size) {
    bt_vec_append(text, bytes, size);
    return 0;
}

/* Prints the records into `out`, and returns the status that ended them. */
static batten_status reprint(batten_bytes text, size_t chunk_size, bt_vec *out) {
    batten_json_reader *reader;
    REQUIRE(succeeds(batten_json_reader_new(NULL, &reader, &fuzz_error)));
    while (text.size > 0) {
        size_t size = BT_MIN(chunk_size, text.size);
        const uint8_t *chunk = bt_bytes_take(&text, size);
        REQUIRE(succeeds(batten_json_reader_feed(reader, chunk, size, &fuzz_error)));
    }
    batten_json_reader_end_input(reader);
    batten_schema *schema = NULL;
    batten_status status;
    for (batten_array *rows;;) {
        status = batten_json_reader_next(reader, schema, &rows, &fuzz_error);
        if (!succeeds_on("JSON input", status) || !rows) break;
        batten_schema_release(schema);
        schema = batten_schema_retain(batten_array_schema(rows));
        REQUIRE(succeeds(batten_json_write_rows(rows, keep, out, &fuzz_error)));
        exercise_array(rows);
    }
    batten_schema_release(schema);
    batten_json_reader_free(reader);
    return status;
}

static bool reprint_document(batten_bytes text, bt_vec *out) {
    bt_json *root;
    if (!succeeds(bt_json_parse(text, &root, &fuzz_error))) return false;
    bt_json_print(root, out);
    bt_free(root);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    batten_bytes text = {data, size};
    bt_vec first = {0}, second = {0};
    REQUIRE(reprint(text, SIZE_MAX, &first) == reprint(text, 1 + size % 19, &second));
    REQUIRE(bt_bytes_equal(bt_vec_bytes(&first), bt_vec_bytes(&second)));

    first.size = second.size = 0;
    if (reprint_document(text, &first)) {
        REQUIRE(reprint_document(bt_vec_bytes(&first), &second));
        REQUIRE(bt_bytes_equal(bt_vec_bytes(&first), bt_vec_bytes(&second)));
    }
    bt_vec_free(&first);
    bt_vec_free(&second);
    return 0;
}
