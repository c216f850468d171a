#include "array/dictionary.h"

#include "array/take.h"

batten_status bt_dictionary_values(const bt_dictionary_merger *merger, const batten_schema *schema,
                                   batten_array **out, batten_error *err) {
    return bt_array_take(schema, BT_VEC_ITEMS(&merger->entries, bt_run),
                         BT_VEC_COUNT(&merger->entries, bt_run), out, err);
}

batten_status bt_array_decode(const batten_array *array, batten_array **out, batten_error *err) {
    BT_ASSERT(bt_is_encoded(array->schema));
    *out = NULL;
    bt_run *runs = bt_alloc_zeroed((size_t)array->length, sizeof *runs);
    if (!runs) return bt_no_memory(err);
    const batten_array *values = array->children[array->schema->child_count - 1];
    bool has_runs = array->schema->type == BATTEN_TYPE_RUN_END;
    for (int64_t i = 0; i < array->length; i++) {
        runs[i].count = 1;
        if (bt_array_is_null(array, i)) continue;
        runs[i].array = values;
        runs[i].start = has_runs ? bt_array_run_at(array, i) : bt_array_integer_at(array, i);
    }
    batten_status status = bt_array_take(values->schema, runs, (size_t)array->length, out, err);
    bt_free(runs);
    return status;
}
