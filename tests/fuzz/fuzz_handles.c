/* An input is a serialized handle without its checksum. That is added, and the size of a body that
 * is not compressed is put right. The files that the seeds refer to are on the shelf. */
#include "codec/checksum.h"
#include "support/exercise.h"
#include "support/shelf.h"
#include "wire/wire.h"

enum { AT_KIND = 5, AT_IS_COMPRESSED = 6, AT_PLAIN_SIZE = 8, HEADER_SIZE = 16 };

static void use_dataset(batten_bytes bytes, const batten_filesystem *filesystem) {
    batten_dataset *dataset, *later;
    uint8_t *again;
    size_t size;
    if (!succeeds(batten_dataset_deserialize(bytes, filesystem, &dataset, &fuzz_error))) return;
    exercise_dataset(dataset);
    if (succeeds(batten_dataset_serialize(dataset, &again, &size, &fuzz_error))) batten_free(again);
    if (succeeds(batten_dataset_refresh(dataset, &later, &fuzz_error)))
        batten_dataset_release(later);
    batten_dataset_release(dataset);
}

static void use_piece(batten_bytes bytes, const batten_filesystem *filesystem) {
    batten_piece *piece;
    batten_table *table;
    if (!succeeds(batten_piece_deserialize(bytes, filesystem, &piece, &fuzz_error))) return;
    if (succeeds(batten_piece_read(piece, NULL, &table, &fuzz_error))) exercise_table(table);
    batten_piece_release(piece);
}

static void use_handle(batten_bytes bytes, const batten_filesystem *filesystem) {
    batten_schema *schema;
    batten_table *table;
    batten_column *column;
    switch (bytes.data[AT_KIND]) {
    case BT_HANDLE_DATASET: use_dataset(bytes, filesystem); break;
    case BT_HANDLE_PIECE: use_piece(bytes, filesystem); break;
    case BT_HANDLE_COLUMN:
        if (succeeds(batten_column_deserialize(bytes, filesystem, &column, &fuzz_error))) {
            exercise_column(column);
        }
        break;
    case BT_HANDLE_SCHEMA:
        if (succeeds(batten_schema_deserialize(bytes, &schema, &fuzz_error)))
            exercise_schema(schema);
        break;
    default:
        if (succeeds(batten_table_deserialize(bytes, NULL, NULL, &table, &fuzz_error))) {
            exercise_table(table);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < HEADER_SIZE) return 0;
    uint8_t *sealed = bt_alloc(size + sizeof(uint64_t));
    REQUIRE(sealed);
    memcpy(sealed, data, size);
    if (!sealed[AT_IS_COMPRESSED]) bt_store_u64(sealed + AT_PLAIN_SIZE, size - HEADER_SIZE);
    bt_store_u64(sealed + size, bt_hash(sealed, size, 0));
    shelf_stock("folder");
    fuzz_may_lack_memory = true; /* A handle carries its own limits. */
    use_handle((batten_bytes){sealed, size + sizeof(uint64_t)}, shelf_filesystem(size));
    batten_clear_file_cache();
    bt_free(sealed);
    return 0;
}
