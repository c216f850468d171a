/* Read-only files in memory, behind Batten's table of file operations.
 *
 * A path's last name alone finds its file. Any other path whose last name has no dot is a folder
 * that holds every file. But while some names are absolute paths, the shelf shows only those files,
 * in their true folders. A mapping is a copy of exactly its size, so that AddressSanitizer sees a
 * read just past it. */
#ifndef TESTS_FUZZ_SHELF_H
#define TESTS_FUZZ_SHELF_H

#include "batten/dataset.h"

/* Lends `content` to the shelf, in place of any file of that name. `name` must last. */
void shelf_put(const char *name, batten_bytes content);
void shelf_remove(const char *name);
/* Empty if there is no such file. */
batten_bytes shelf_content(const char *name);
/* Adds the files of that subfolder of $BATTEN_FUZZ_FILES. Only the first call counts. */
void shelf_stock(const char *set);
/* Each stocks the set "samples", and opens or reads one of its files. */
batten_dataset *shelf_open(const char *name);
batten_array *shelf_rows(const char *name);
/* Makes it a finding to ask for a path that is not within `folder`. */
void shelf_confine(const char *folder);

/* Files that map, files that are read, or remote files, according to `choice`. */
const batten_filesystem *shelf_filesystem(size_t choice);

#endif
