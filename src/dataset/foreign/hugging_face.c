#include "dataset/foreign/hugging_face.h"

#include "dataset/names.h"

static batten_status add_saved_files(bt_foreign_table *table, const bt_json *state,
                                     batten_error *err) {
    if (bt_json_count(bt_json_get(state, "_indices_data_files")) > 0)
        return bt_foreign_refuse(table, "a file of indices selects its rows", err);
    const bt_json *files = bt_json_get(state, "_data_files");
    for (const bt_json *file = bt_json_first(files); file; file = bt_json_next(files, file)) {
        const char *name = bt_json_string(bt_json_get(file, "filename"));
        if (!name)
            return bt_corrupt(err, "%s: its state.json lists a file with no name", table->root);
        BT_TRY(bt_foreign_add_file(table, bt_foreign_join(table, "", name), err));
    }
    return BATTEN_OK;
}

batten_status bt_hugging_face_find_saved(bt_foreign_table *table, batten_error *err) {
    bt_json *state;
    BT_TRY(bt_foreign_read_json(table, "state.json", &state, err));
    batten_status status = add_saved_files(table, state, err);
    bt_free(state);
    return status;
}

bool bt_hugging_face_is_cache(const char *name) {
    return bt_bytes_start_with(bt_text(name), bt_text("cache-")) && bt_ends_with(name, ".arrow");
}

batten_status bt_hugging_face_find_uncached(bt_foreign_table *table, batten_error *err) {
    bt_vec paths = {0};
    batten_status status = bt_foreign_list(table, "", false, &paths, err);
    for (size_t i = 0; i < BT_VEC_COUNT(&paths, const char *) && status == BATTEN_OK; i++) {
        const char *path = BT_VEC_ITEMS(&paths, const char *)[i];
        if (bt_ends_with(path, ".arrow") && !bt_hugging_face_is_cache(path))
            status = bt_foreign_add_file(table, path, err);
    }
    bt_vec_free(&paths);
    return status;
}
