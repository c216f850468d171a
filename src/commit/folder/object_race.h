/* The race for a log object's name, over a network that loses, repeats and delays requests.
 *
 * An answer other than success proves nothing. A reply may be lost after the store has acted, and a
 * client's own retry then hears that the object exists. Only the object itself tells who won. */
#ifndef BT_COMMIT_FOLDER_OBJECT_RACE_H
#define BT_COMMIT_FOLDER_OBJECT_RACE_H

#include "commit/folder/log_object.h"

/* Creates the object, or finds that another writer's has its name. After a failure, the object may
 * exist or may yet appear. */
batten_status bt_race_for(const bt_log *log, const bt_log_object *object, bool *has_won,
                          batten_error *err);

/* Makes the log's probe exist. BATTEN_UNSUPPORTED unless the store then refuses to create it again,
 * since two writers could otherwise both win a race. */
batten_status bt_race_check_store(const bt_log *log, batten_error *err);

/* Waits for a random time. Its bound is `unit` microseconds, doubled `round` times, or a second. */
batten_status bt_back_off(int64_t unit, int round, batten_error *err);

#endif
