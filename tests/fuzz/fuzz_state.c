/* An input is the trees of a stored state, one a line. They take the places of the trees of a real
 * state, in order. The result is read whole, and then each of its parts alone. */
#include "state/layout.h"
#include "support/exercise.h"
#include "support/shelf.h"

static void copy_with_trees(batten_builder *builder, const batten_array *node,
                            batten_bytes *trees) {
    if (strcmp(node->schema->name, BT_TREE_FIELD) == 0) {
        batten_bytes tree = take_until(trees, '\n');
        batten_builder_string_sized(builder, (const char *)tree.data, tree.size);
    } else if (node->schema->type == BATTEN_TYPE_STRUCT) {
        batten_builder_begin_record(builder);
        for (size_t i = 0; i < node->schema->child_count; i++) {
            const batten_array *child = node->children[i];
            copy_with_trees(batten_builder_key(builder, child->schema->name), child, trees);
        }
        batten_builder_end(builder);
    } else {
        batten_builder_values(builder, node, 0, 1);
    }
}

/* Releases the column. */
static void read_with_parts(batten_column *column) {
    const batten_schema *schema = batten_column_schema(column);
    batten_state *state;
    if (succeeds(batten_column_state(column, 0, &state, &fuzz_error))) exercise_state(state);
    for (size_t i = 0; i < schema->child_count; i++) {
        if (schema->children[i]->type != BATTEN_TYPE_STRUCT) continue;
        batten_column *part;
        REQUIRE(
            succeeds(batten_column_field(column, schema->children[i]->name, &part, &fuzz_error)));
        read_with_parts(part);
    }
    batten_column_release(column);
}

static void read_row(batten_array *row) {
    batten_table *table;
    batten_dataset *dataset;
    batten_column *column;
    REQUIRE(succeeds(batten_table_new(row->schema, &row, 1, &table, &fuzz_error)));
    REQUIRE(succeeds(batten_dataset_from_table(table, &dataset, &fuzz_error)));
    REQUIRE(succeeds(batten_dataset_column(dataset, "state", &column, &fuzz_error)));
    read_with_parts(column);
    batten_dataset_release(dataset);
    batten_table_release(table);
    batten_array_release(row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static batten_array *sample;
    if (!sample) sample = shelf_rows("state.arrow");
    batten_builder *builder;
    batten_array *row;
    REQUIRE(succeeds(batten_builder_new(&builder, &fuzz_error)));
    copy_with_trees(builder, sample, &(batten_bytes){data, size});
    if (succeeds(batten_builder_finish(builder, sample->schema, &row, &fuzz_error))) read_row(row);
    batten_builder_free(builder);
    return 0;
}
