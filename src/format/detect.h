/* Telling a file's format from its name or its first bytes. All of Batten asks here, through these
 * calls or through the batten_file_type ones. */
#ifndef BT_FORMAT_DETECT_H
#define BT_FORMAT_DETECT_H

#include "batten/input.h"

/* The format that a path's ending suggests, or BATTEN_FORMAT_AUTO. */
batten_format bt_format_from_path(const char *path);
/* Whether a path's ending is that of a well-known data format other than Parquet and Arrow. */
bool bt_names_another_format(const char *path);
/* Tells the format from a file's first bytes (give up to 512). For anything else, the error says
 * what the file seems to be, and batten_error_is_other_format() whether that is a sound file. */
batten_status bt_format_detect(batten_bytes start, batten_format *out, batten_error *err);
/* Whether a file that starts so is meant to be Parquet or Arrow, readable or not: it may be
 * encrypted, cut short, or a Git LFS pointer to one that was not fetched. */
bool bt_format_is_claimed(batten_bytes start);

#endif
