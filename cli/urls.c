#include "urls.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "console.h"

const batten_filesystem *(*url_locator)(const char **operands, size_t count);

static const batten_filesystem *url_filesystem;

/* The size of what comes before "://", as in "s3" or "simplecache::s3"; 0 if it is no URL. */
static size_t scheme_size(const char *path) {
    size_t size = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789+:");
    return size > 1 && strncmp(path + size - 1, "://", 3) == 0 ? size - 1 : 0;
}

const batten_filesystem *filesystem_of(const char *path) {
    return scheme_size(path) > 0 ? url_filesystem : NULL;
}

/* The interpreter that has the package, or NULL if this executable did not come with one. */
static const char *find_python(void) {
    const char *named = getenv("BATTEN_PYTHON");
    if (named && *named) return named;
#ifdef BATTEN_IN_PYTHON_PACKAGE
    static text beside; /* As in a virtual environment. */
    char self[PATH_MAX] = {0};
#ifdef __APPLE__
    bool is_found = _NSGetExecutablePath(self, &(uint32_t){sizeof self}) == 0;
#else
    bool is_found = readlink("/proc/self/exe", self, sizeof self - 1) > 0;
#endif
    const char *slash = is_found ? strrchr(self, '/') : NULL;
    if (slash) text_format(&beside, "%.*s/python3", (int)(slash - self), self);
    return slash && access(string_of(&beside), X_OK) == 0 ? string_of(&beside) : "python3";
#else
    return NULL;
#endif
}

/* Returns only if that cannot be done. */
static void hand_over_to_python(char **words) {
    const char *python = find_python();
    if (!python) return;
    size_t count = 0;
    while (words[count]) count++;
    /* -P keeps the working directory's files from standing in for modules. */
    const char *start[] = {python, "-P", "-m", "batten"};
    const char **line = allocate(COUNT_OF(start) + count, sizeof *line);
    memcpy((void *)line, (const void *)start, sizeof start);
    memcpy((void *)(line + COUNT_OF(start)), (const void *)(words + 1), count * sizeof *words);
    (void)execvp(python, (char *const *)line);
    free((void *)line);
}

void locate_urls(const arguments *given, char **words) {
    const char *url = NULL;
    for (size_t i = 0; i < given->operand_count && !url; i++) {
        if (scheme_size(given->operands[i]) > 0) url = given->operands[i];
    }
    if (!url) return;
    if (url_locator) {
        url_filesystem = url_locator(given->operands, given->operand_count);
        return;
    }
    hand_over_to_python(words);
    /* As a path, it would make a local folder that is named after its scheme. */
    usage_error("paths must be local; only the Python package takes %.*s:// URLs",
                (int)scheme_size(url), url);
}
