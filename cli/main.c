/* The `batten` executable. It adapts the library's public API, and holds no logic of formats. */
#include "commands.h"

int main(int count, char **words) {
    run_command_line(count, words);
}
