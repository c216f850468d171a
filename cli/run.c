#include <stdlib.h>

#include "batten/config.h"
#include "commands.h"
#include "console.h"
#include "files.h"
#include "urls.h"

static bool is_one_of(const char *word, const char *one, const char *other) {
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

void run_command_line(int count, char **words) {
    console_start();
    if (count < 2) usage_error("give a command, such as info, head or append");
    if (is_one_of(words[1], "--help", "-h")) {
        print_overview();
    } else if (is_one_of(words[1], "--version", "-V")) {
        print("batten ");
        print(batten_version());
        print("\n");
    } else {
        const arguments *given = parse_arguments(words + 1, (size_t)count - 1);
        /* For the calls that take no number of threads, such as those for JSON. */
        batten_config limits = {sizeof limits, .threads = reading_options(given).threads};
        check(batten_configure(&limits, &last_error));
        locate_urls(given, words);
        finish(given->command->run(given));
    }
    finish(EXIT_SUCCESS);
}
