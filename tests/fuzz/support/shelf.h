/* Read-only files in memory, behind Batten's table of file operations.
 *
 * A path's last name alone finds its file. Any other path whose last name has no dot is a folder
 * that holds every file. A mapping is a copy of exactly its size, so that AddressSanitizer sees a
 * read just past it. */
#ifndef TESTS_FUZZ_SHELF_H
#define TESTS_FUZZ_SHELF_H

#include "batten/filesystem.h"

/* Lends `content` to the shelf, in place of any file of that name. `name` must last. */
void shelf_put(const char *name, batten_bytes content);
void shelf_remove(const char *name);
/* Adds the files of the folder that $BATTEN_FUZZ_FILES names, once. */
void shelf_stock(void);
/* Makes it a finding to ask for a path that is not within `folder`. */
void shelf_confine(const char *folder);

/* Files that map, files that are read, or remote files, according to `choice`. */
const batten_filesystem *shelf_filesystem(size_t choice);

#endif
