#include "builder/builder.h"

#include "builder/finish.h"

static bool is_records(const bt_node *node) {
    if (!bt_node_is_from_array(node)) return node->kind >= BT_NODE_RECORD;
    const batten_array *array = node->source->array;
    return array->schema->type == BATTEN_TYPE_STRUCT && array->null_count == 0;
}

static batten_status collect_rows(const batten_builder *builder, bool needs_records, bt_nodes *rows,
                                  batten_error *err) {
    BT_TRY(batten_builder_check(builder, err));
    if (builder->depth > 0) return bt_fail(err, BATTEN_INVALID, "a record or list was not ended");
    const bt_node *tape = BT_VEC_ITEMS(&builder->tape, bt_node);
    size_t count = BT_VEC_COUNT(&builder->tape, bt_node);
    for (size_t at = 0; at < count; at = (size_t)(bt_node_next(&tape[at]) - tape)) {
        if (needs_records && !is_records(&tape[at])) {
            return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named values");
        }
        bt_nodes_push(rows, &tape[at]);
    }
    return BATTEN_OK;
}

static batten_status finish(const batten_builder *builder, bt_finisher finisher,
                            const batten_schema *schema, bool needs_records, batten_array **out) {
    *out = NULL;
    batten_status status;
    batten_error *err = finisher.err;
    bt_nodes rows = {0};
    batten_schema *unknown = NULL;
    BT_TRY_OR_DONE(collect_rows(builder, needs_records, &rows, err));
    if (!schema && needs_records && bt_nodes_count(&rows) == 0) {
        BT_TRY_OR_DONE(bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_STRUCT}, &unknown, err));
    } else if (!schema) {
        BT_TRY_OR_DONE(bt_field_placeholder("", &unknown, err));
    }
    finisher.field_of_key =
        bt_arena_alloc(&finisher.scratch, bt_names_count(&builder->keys), sizeof(size_t));
    status = finisher.field_of_key
                 ? bt_finish(&finisher, schema ? schema : unknown, &rows, NULL, out)
                 : bt_no_memory(err);
done:
    batten_schema_release(unknown);
    bt_vec_free(&rows.pointers);
    bt_arena_free(&finisher.scratch);
    return status;
}

batten_status bt_builder_preview(const batten_builder *builder, bt_finish_options options,
                                 batten_array **out, batten_error *err) {
    bt_finisher finisher = {builder, options.is_declared && options.schema, options.may_borrow,
                            options.census, .err = err};
    return finish(builder, finisher, options.schema, true, out);
}

uint64_t bt_builder_held_bytes(const batten_builder *builder) {
    return builder->held_bytes;
}

batten_status bt_builder_finish(batten_builder *builder, bt_finish_options options,
                                batten_array **out, batten_error *err) {
    batten_status status = bt_builder_preview(builder, options, out, err);
    batten_builder_clear(builder);
    return status;
}

batten_status batten_builder_finish(batten_builder *builder, const batten_schema *schema,
                                    batten_array **out, batten_error *err) {
    bt_finisher finisher = {builder, schema != NULL, .err = err};
    batten_status status = finish(builder, finisher, schema, false, out);
    batten_builder_clear(builder);
    return status;
}
