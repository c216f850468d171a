#include "dataset/foreign/hudi.h"

#include "dataset/names.h"

static batten_bytes leading_digits(const char *text) {
    return (batten_bytes){(const uint8_t *)text, strspn(text, "0123456789")};
}

/* Hudi archives the start of its timeline, and only once all of that is committed or undone. */
static bool is_committed(const bt_vec *timeline, const char *instant) {
    batten_bytes wanted = leading_digits(instant);
    bool has_commit = false, is_archived = true;
    for (size_t i = 0; i < BT_VEC_COUNT(timeline, const char *) && wanted.size > 0; i++) {
        const char *name = bt_path_name(BT_VEC_ITEMS(timeline, const char *)[i]);
        if (leading_digits(name).size == 0) continue;
        is_archived &= strncmp(instant, name, wanted.size) < 0;
        if (!bt_ends_with(name, ".commit") && !bt_ends_with(name, ".deltacommit")) continue;
        if (bt_bytes_equal(leading_digits(name), wanted)) return true;
        has_commit = true;
    }
    return has_commit && is_archived;
}

static batten_status check_timeline(const bt_foreign_table *table, const bt_vec *timeline,
                                    batten_error *err) {
    for (size_t i = 0; i < BT_VEC_COUNT(timeline, const char *); i++) {
        if (bt_ends_with(BT_VEC_ITEMS(timeline, const char *)[i], ".replacecommit"))
            return bt_foreign_refuse(table, "some of its files were replaced", err);
    }
    return BATTEN_OK;
}

/* The paths are sorted, so the files of one group are neighbours. */
static batten_status add_base_files(bt_foreign_table *table, const bt_vec *paths,
                                    const bt_vec *timeline, batten_error *err) {
    const char *before = "";
    for (size_t i = 0; i < BT_VEC_COUNT(paths, const char *); i++) {
        const char *path = BT_VEC_ITEMS(paths, const char *)[i], *name = bt_path_name(path);
        if (name[0] == '.' && strstr(name, ".log."))
            return bt_foreign_refuse(table, "log files hold changes to its rows", err);
        if (bt_is_hidden(name, false) || bt_is_side_file(name)) continue;
        const char *token = strchr(name, '_');
        if (!token || !is_committed(timeline, strrchr(name, '_') + 1))
            return bt_foreign_refuse(table, "not all of its files were committed", err);
        if (strncmp(path, before, (size_t)(token + 1 - path)) == 0)
            return bt_foreign_refuse(table, "it keeps earlier versions of some rows", err);
        BT_TRY(bt_foreign_add_file(table, path, err));
        before = path;
    }
    return BATTEN_OK;
}

batten_status bt_hudi_find_files(bt_foreign_table *table, batten_error *err) {
    bt_vec timeline = {0}, paths = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_foreign_list(table, ".hoodie", false, &timeline, err));
    BT_TRY_OR_DONE(bt_foreign_list(table, ".hoodie/timeline", false, &timeline, err));
    BT_TRY_OR_DONE(check_timeline(table, &timeline, err));
    BT_TRY_OR_DONE(bt_foreign_list(table, "", true, &paths, err));
    status = add_base_files(table, &paths, &timeline, err);
done:
    bt_vec_free(&paths);
    bt_vec_free(&timeline);
    return status;
}
