/* The stage: parts that are written, but that no commit lists yet. No reader sees them. */
#ifndef BT_COMMIT_FOLDER_STAGE_H
#define BT_COMMIT_FOLDER_STAGE_H

#include "commit/folder/part.h"
#include "type/schema.h"

typedef struct bt_staged_part {
    bt_part description; /* Its `file` and `version` come with the commit. Owns its `bounds`. */
    char *partition;     /* As in "a=1/b=x/"; or "". */
    batten_format format;
    batten_schema *schema;      /* That of its file. Retained. */
    const bt_part *predecessor; /* The first part that it replaces, retained; or NULL. */
    char *path;     /* Where it waits. NULL once it is no longer the stage's to remove. */
    bt_file *spool; /* Its bytes, for a log that uploads them, maybe more than once; or NULL. */
    size_t serial;  /* How many were staged before it. */
} bt_staged_part;

/* Starts as {0}. */
typedef struct bt_stage {
    bt_vec parts;
    bt_file *lock; /* For a log that needs one to keep others from sweeping these parts away. */
    bt_part_name upload_name; /* The version and token under which they are uploaded. */
} bt_stage;

static inline size_t bt_stage_count(const bt_stage *stage) {
    return BT_VEC_COUNT(&stage->parts, bt_staged_part);
}

/* Lent until the stage next grows. */
static inline bt_staged_part *bt_stage_part(const bt_stage *stage, size_t index) {
    BT_ASSERT(index < bt_stage_count(stage));
    return BT_VEC_ITEMS(&stage->parts, bt_staged_part) + index;
}

/* Adds a part that has no file yet. */
batten_status bt_stage_add(bt_stage *stage, batten_bytes partition, batten_format format,
                           const bt_part *predecessor, batten_error *err);
/* Opens a finished part for reading. */
batten_status bt_staged_part_open(const bt_staged_part *part, const batten_filesystem *filesystem,
                                  bt_file **out, batten_error *err);
/* Removes the files of the parts that were not committed, and empties the stage. */
void bt_stage_discard(bt_stage *stage, const batten_filesystem *filesystem);
/* Empties it, and changes nothing on disk. */
void bt_stage_free(bt_stage *stage);

#endif
