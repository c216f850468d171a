/* The objects of an object log (object_log.h): their names and their content.
 *
 * Object n ends with entry n, and repeats some entries before that one. An entry is a commit's
 * line, with further members that chain it to the entry before. */
#ifndef BT_COMMIT_FOLDER_LOG_OBJECT_H
#define BT_COMMIT_FOLDER_LOG_OBJECT_H

#include "commit/folder/log.h"

/* The members that place an entry in its log. */
typedef struct bt_link {
    int64_t number;
    int64_t offset;        /* The bytes of all lines before it, the manifest's included. */
    uint64_t id, previous; /* Random. The first entry's `previous` is 0. */
    int64_t manifest_size; /* Of the _MANIFEST.jsonl that the log continues; 0 if there is none. */
} bt_link;

/* Starts as BT_NO_LOG_OBJECT. To end it, free its text. */
typedef struct bt_log_object {
    int64_t number;
    bt_vec text;
    bt_link first, last; /* Set by bt_log_object_parse(). */
} bt_log_object;

#define BT_NO_LOG_OBJECT ((bt_log_object){.number = -1})

/* Relative to the folder. */
typedef struct bt_log_object_name {
    char text[48];
} bt_log_object_name;

bt_log_object_name bt_log_object_name_of(int64_t number);

/* Sets `*number` to the newest object's, or to -1. `*has_log` is true even before the first, once a
 * writer has started the log. */
batten_status bt_log_object_find_newest(const bt_log *log, int64_t *number, bool *has_log,
                                        batten_error *err);

/* Replaces `*out` with that object, or with BT_NO_LOG_OBJECT if it is missing. */
batten_status bt_log_object_get(const bt_log *log, int64_t number, bt_log_object *out,
                                batten_error *err);
/* Checks its first and last entries, and reads their links. Replaying checks those between. */
batten_status bt_log_object_parse(bt_log_object *object, batten_error *err);

static inline uint64_t bt_log_object_end(const bt_log_object *object) {
    return (uint64_t)object->first.offset + object->text.size;
}

/* Appends the commit as an entry. */
batten_status bt_log_entry_print(const bt_commit *commit, const bt_link *link, bt_vec *out,
                                 batten_error *err);

#endif
