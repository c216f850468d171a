/* Operands that are URLs. Their stores are reached through fsspec, so the executable hands such a
 * command to `python -m batten`, which runs this same code and supplies the filesystem. */
#ifndef CLI_URLS_H
#define CLI_URLS_H

#include "batten/filesystem.h"
#include "commands.h"

/* Set by the Python package. It replaces each operand that is a URL with the path that stands for
 * it, which shows no credentials, and returns the filesystem of those paths. */
extern const batten_filesystem *(*url_locator)(const char **operands, size_t count);

/* Deals with the URLs among the operands, if there are any. `words` are main()'s. */
void locate_urls(const arguments *given, char **words);

/* NULL for a local path. */
const batten_filesystem *filesystem_of(const char *path);

#endif
