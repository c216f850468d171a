/* A folder's files as objects, which are fetched and stored whole and appear atomically. An object
 * store does that itself. On a disk it takes a temporary and a rename.
 *
 * Each `file` is relative to the log's folder. */
#ifndef BT_COMMIT_FOLDER_OBJECTS_H
#define BT_COMMIT_FOLDER_OBJECTS_H

#include "commit/folder/log.h"

/* Fills `out`, which is empty, with the object's bytes. A missing object is no failure. */
batten_status bt_object_get(const bt_log *log, const char *file, bt_vec *out, bool *exists,
                            batten_error *err);

/* Each stores an object durably, in place of any other of its name. */
batten_status bt_object_put(const bt_log *log, const char *file, batten_bytes content,
                            batten_error *err);
batten_status bt_object_put_file(const bt_log *log, const char *file, const bt_file *content,
                                 batten_error *err);

/* Stores an object only if its name is free, and else fails with EEXIST. No failure proves that the
 * object was not stored, or that it will not be. */
batten_status bt_object_create(const bt_log *log, const char *file, batten_bytes content,
                               batten_error *err);

#endif
