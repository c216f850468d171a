#include "commit/folder/stage.h"

batten_status bt_stage_add(bt_stage *stage, batten_bytes partition, batten_format format,
                           const bt_part *predecessor, batten_error *err) {
    bt_staged_part part = {.format = format, .serial = bt_stage_count(stage)};
    bt_vec text = {0};
    bt_vec_append(&text, partition.data, partition.size);
    BT_TRY(bt_vec_to_text(&text, &part.partition, err));
    if (!bt_vec_reserve(&stage->parts, sizeof part + 1)) {
        bt_free(part.partition);
        return bt_no_memory(err);
    }
    part.predecessor = bt_retain(predecessor);
    bt_vec_append(&stage->parts, &part, sizeof part);
    return BATTEN_OK;
}

batten_status bt_staged_part_open(const bt_staged_part *part, const batten_filesystem *filesystem,
                                  bt_file **out, batten_error *err) {
    *out = bt_retain(part->spool);
    return *out ? BATTEN_OK : bt_file_open(filesystem, part->path, BATTEN_OPEN_READ, out, err);
}

void bt_stage_discard(bt_stage *stage, const batten_filesystem *filesystem) {
    for (size_t i = 0; i < bt_stage_count(stage); i++) {
        const char *path = bt_stage_part(stage, i)->path;
        if (path) (void)bt_path_remove(filesystem, path, NULL);
    }
    bt_stage_free(stage);
}

void bt_stage_free(bt_stage *stage) {
    for (size_t i = 0; i < bt_stage_count(stage); i++) {
        bt_staged_part *part = bt_stage_part(stage, i);
        bt_free((char *)part->description.bounds);
        bt_free(part->partition);
        bt_free(part->path);
        bt_release(part->spool);
        bt_release(part->schema);
        bt_release(part->predecessor);
    }
    bt_vec_free(&stage->parts);
    bt_release(stage->lock);
    *stage = (bt_stage){0};
}
