/* Giving a manifest to the hive partitions that a whole write made, so that they can be appended
 * to. Other programs' partitions are refused: Batten would not remove their files after merging
 * them, and other libraries would then read those rows twice. */
#ifndef BT_WRITER_FOLDER_ADOPT_H
#define BT_WRITER_FOLDER_ADOPT_H

#include "commit/folder/log.h"
#include "writer/store/settings.h"

/* Creates the log, with one commit that lists all the folder's files, if they are Batten's and have
 * the settings' keys. Otherwise it changes nothing, and `log->exists` stays false. */
batten_status bt_folder_adopt(const bt_settings *settings, bt_log *log, batten_error *err);

#endif
