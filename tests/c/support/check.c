#include "support/check.h"

#include <stdlib.h>
#include <string.h>

_Thread_local batten_error test_error;

void check_status(batten_status got, batten_status wanted, const char *words, const char *file,
                  int line) {
    const char *message = got == BATTEN_OK ? "" : test_error.message;
    if (got == wanted && strstr(message, words)) return;
    print_error("wanted status %d and \"%s\", got %d and \"%s\"\n", wanted, words, got, message);
    _fail(file, line);
}

uint64_t test_setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t test_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 32) * 0x9E3779B97F4A7C15U;
    return mixed ^ mixed >> 29;
}
